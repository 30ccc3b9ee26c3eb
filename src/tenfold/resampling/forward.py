"""Splits that train on the past and test on what follows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.core.text import counted

# A number of distinct time stamps, or a length of time.
Span = int | pd.Timedelta | pd.DateOffset

_BY_CALENDAR = re.compile(r"(\d{1,3}) *(week|month|year)s?")
_DAY, _ANY_DATE = pd.Timedelta(days=1), pd.Timestamp(0)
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
    unit = "row" if n_stamps == data.n_rows else "time stamp"
    given = {"horizon": horizon, "gap": gap}
    horizon, gap = _span("horizon", horizon, data, 1), _span("gap", gap, data, 0)
    words = "".join(
        f", {name} {counted(span, unit) if isinstance(span, int) else _as_given(given[name])}"
        for name, span in (("horizon", horizon), ("gap", gap))
        if span
    )
    tested = max(1, 2 * n_stamps // 3)
    n_longer = 0
    if horizon is None:
        count = count or min(_SPLITS, tested)
        horizon = max(1, n_stamps // (count + 1) if even else tested // count)
        n_longer = 0 if even or tested < count else tested % count

    windows: list[tuple[int, int, int]] = []
    end = n_stamps
    while len(windows) < (count or _MOST_SPLITS_BY_DEFAULT):
        start = _first_within(data, end, horizon, is_gap=False)
        start -= len(windows) < n_longer
        cut = _first_within(data, max(0, start), gap or 0, is_gap=True)
        if not count and windows and (cut < 1 or start < n_stamps - tested):
            break
        if cut < 1:
            raise InputError(
                f"{counted(n_stamps, unit)} are too few for {counted(count or 1, 'forward split')}"
                f"{words}: "
                "nothing is left to train on."
            )
        windows.append((cut, start, end))
        end = start
    description = counted(len(windows), "forward split")
    if data.times is None:
        description += " in row order"
    else:
        description += f" in time order over the last {np.mean(times >= end):.0%} of the rows"
    if data.groups is not None:
        words += ", trained without the groups tested"
    return ForwardSplit(times, windows[::-1]), description + words


def _as_given(length: Any) -> str:
    return str(length).removesuffix(" 00:00:00")


def _first_within(data: Dataset, end: int, span: Span, is_gap: bool) -> int:
    """The first time stamp of the span that ends before the stamp at `end`."""
    if isinstance(span, int):
        return end - span
    if is_gap:
        return int(data.dates.searchsorted(data.dates[end] - span))
    # Counted from the next day, a month before the 30th of April is the 31st of March.
    before = data.dates[end - 1] + _DAY - span - _DAY
    return min(end - 1, int(data.dates.searchsorted(before, side="right")))


def _span(name: str, given: Any, data: Dataset, least: int) -> Span | None:
    if given is None:
        return None
    if isinstance(given, str) and given.strip().isdecimal():
        given = int(given)
    if (
        isinstance(given, Integral)
        and not isinstance(given, np.timedelta64)
        and int(given) >= least
    ):
        return int(given)
    if (length := _length(given)) is None or not _ANY_DATE + length > _ANY_DATE:
        raise InputError(
            f"{name} must be a number of time stamps, {least} or more, or a length of time such "
            f"as '12 hours', '7 days' or '3 months', not {given!r}."
        )
    if not isinstance(data.dates, pd.DatetimeIndex):
        raise InputError(f"{name} is a length of time, so time must be one column of dates.")
    return length


def _length(given: Any) -> pd.Timedelta | pd.DateOffset | None:
    if isinstance(given, pd.DateOffset):
        return given
    if isinstance(given, str) and (match := _BY_CALENDAR.fullmatch(given.strip().lower())):
        return pd.DateOffset(**{f"{match[2]}s": int(match[1])})  # type: ignore[arg-type]
    # pandas would read a bare number as nanoseconds.
    has_unit = isinstance(given, str) and re.search("[a-zA-Z:]", given)
    with suppress(ValueError):
        if has_unit or isinstance(given, timedelta | np.timedelta64):
            return pd.Timedelta(given)
    return None
