"""Splits that train on the past and test on what follows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError

# A number of distinct time stamps, or a length of time.
Span = int | pd.Timedelta

_SPLITS = 10
_MOST_SPLITS_BY_DEFAULT = 200


@dataclass(frozen=True)
class ForwardSplit:
    """Each window is (end of training, start of test, end of test), among the time stamps."""

    times: Ints
    windows: list[tuple[int, int, int]]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self.windows)

    def split(self, X: Any, y: Any, groups: Ints | None = None) -> Iterator[tuple[Ints, Ints]]:
        order = np.argsort(self.times, kind="stable")
        for cut, start, end in np.searchsorted(self.times[order], self.windows):
            train, test = order[:cut], order[start:end]
            if groups is not None:
                train = train[~np.isin(groups[train], groups[test])]
                if not len(train):
                    raise InputError(
                        "Every group before a test period also has rows in it, so nothing is left "
                        "to train on; to predict the same groups' future, give time without groups."
                    )
            yield train, test


def forward_splits(
    data: Dataset, count: int | None, horizon: Any, gap: Any, even: bool
) -> tuple[ForwardSplit, str]:
    """Test periods that end with the table, and their description.

    With no horizon they share the last two thirds of the time stamps: the first fits of a longer
    stretch would say little about the last. If `even`, the first training period is a like share.
    """
    times = np.arange(data.n_rows) if data.times is None else data.times
    n_stamps = int(times.max()) + 1
    units = "rows" if n_stamps == data.n_rows else "time stamps"
    horizon, gap = _span("horizon", horizon, data, 1), _span("gap", gap, data, 0)
    words = "".join(
        f", {name} {span if isinstance(span, int) else str(span).removesuffix(' 00:00:00')}"
        + (f" {units if span > 1 else units[:-1]}" if isinstance(span, int) else "")
        for name, span in (("horizon", horizon), ("gap", gap))
        if span
    )
    tested = max(1, 2 * n_stamps // 3)
    if horizon is None:
        count = count or min(_SPLITS, tested)
        horizon = max(1, n_stamps // (count + 1) if even else tested // count)

    windows: list[tuple[int, int, int]] = []
    end = n_stamps
    while len(windows) < (count or _MOST_SPLITS_BY_DEFAULT):
        start = _first_within(data, end, horizon, is_gap=False)
        cut = _first_within(data, start, gap or 0, is_gap=True)
        if not count and windows and (cut < 1 or start < n_stamps - tested):
            break
        if cut < 1:
            raise InputError(
                f"{n_stamps:,} {units} are too few for {_counted(count or 1)}{words}: "
                "nothing is left to train on."
            )
        windows.append((cut, start, end))
        end = start
    order = "row" if data.times is None else "time"
    description = f"{_counted(len(windows))} in {order} order{words}"
    return ForwardSplit(times, windows[::-1]), description


def _counted(count: int) -> str:
    return f"{count} forward split{'s' * (count > 1)}"


def _first_within(data: Dataset, end: int, span: Span, is_gap: bool) -> int:
    """The first time stamp of the span that ends before the stamp at `end`."""
    if isinstance(span, int):
        return end - span
    assert data.dates is not None
    if is_gap:
        return int(data.dates.searchsorted(data.dates[end] - span))
    return int(data.dates.searchsorted(data.dates[end - 1] - span, side="right"))


def _span(name: str, given: Any, data: Dataset, least: int) -> Span | None:
    if given is None:
        return None
    if isinstance(given, str) and given.strip().isdecimal():
        given = int(given)
    is_length = isinstance(given, str | timedelta | np.timedelta64)
    if isinstance(given, Integral) and not is_length and int(given) >= least:
        return int(given)
    try:
        length = pd.Timedelta(given) if is_length and not _is_number(given) else None
    except ValueError:
        length = None
    if length is None or not length.total_seconds() > 0:
        raise InputError(
            f"{name} must be a number of time stamps, {least} or more, or a length of time such "
            f"as '7 days', not {given!r}."
        )
    if data.dates is None:
        raise InputError(f"{name} is a length of time, so time must be one column of dates.")
    return length


def _is_number(given: Any) -> bool:
    """pandas would read it as nanoseconds."""
    return isinstance(given, str) and not any(map(str.isalpha, given)) and ":" not in given
