"""The data of a bootstrap, checked: its columns, and how their rows hang together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Ints, Mask, count_rows, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError, unknown
from tenfold.core.summary import Note
from tenfold.tasks.inputs import encode, per_row
from tenfold.tasks.times import in_time_order

_MISSING = ("error", "drop", "keep")
_MOST_COLUMNS_IN_A_LIST = 3


@dataclass(frozen=True)
class Samples:
    """Independent samples lie end to end, and `groups` and `strata` have a code for each row.

    If `is_timed`, the groups are time stamps, in order. `sides` has each stratum's sample.
    """

    columns: Sequence[Any]
    is_paired: bool
    n_rows: int
    groups: Ints | None
    strata: Ints | None
    sides: Ints | None
    is_timed: bool
    notes: Sequence[Note]


def as_columns(data: Any) -> list[Any]:
    """A tuple holds columns, as does a short list of arrays. Anything else is one."""
    is_short_list = isinstance(data, list) and 0 < len(data) <= _MOST_COLUMNS_IN_A_LIST
    if is_short_list and all(len(getattr(part, "shape", ())) for part in data):
        data = tuple(data)
    is_several = isinstance(data, tuple) and len(data) > 0 and all(map(_is_column, data))
    return [_as_column(column) for column in (data if is_several else [data])]


def checked_samples(
    columns: Sequence[Any], is_paired: bool, missing: str, structure: Mapping[str, Any]
) -> Samples:
    """`structure` has the user's `groups`, `strata` and `time`."""
    if missing not in _MISSING:
        raise unknown("choice of missing", missing, _MISSING)
    sizes = [count_rows(column) for column in columns]
    if is_paired and len(set(sizes)) > 1:
        raise InputError(
            f"Paired columns must have one length, but they have {' and '.join(map(str, sizes))} "
            "rows; for independent samples, pass paired=False."
        )
    gaps = [
        np.zeros(size, dtype=bool) if missing == "keep" else _gaps(one)
        for one, size in zip(columns, sizes, strict=True)
    ]
    gaps = [np.any(gaps, axis=0)] * len(gaps) if is_paired else gaps
    is_kept, notes = ~(gaps[0] if is_paired else np.concatenate(gaps)), []
    if n_missing := np.count_nonzero(~is_kept):
        words = f"{n_missing:,} of {len(is_kept):,} rows"
        if missing == "error":
            raise InputError(
                f"{words} have a missing value; pass missing='drop' to leave them out."
            )
        notes.append(Note("rows-left-out", f"Left out {words}, which have a missing value."))
        columns = [
            take_rows(one, np.flatnonzero(~gap)) for one, gap in zip(columns, gaps, strict=True)
        ]
    kept_sizes = [count_rows(column) for column in columns]
    if min(kept_sizes) < 2:
        cause = "with no missing value" if n_missing else "in each sample" * (not is_paired)
        raise InputError(
            f"A bootstrap needs two or more rows{cause and ' '}{cause}, not {min(kept_sizes)}."
        )

    given = {
        name: _for_rows(name, values, sizes if not is_paired else sizes[:1], is_kept)
        for name, values in structure.items()
        if values is not None
    }
    n_rows = int(is_kept.sum())
    groups, strata = (
        encode(name, per_row(name, given[name], n_rows))[1] if name in given else None
        for name in ("groups", "strata")
    )
    if "time" in given:
        if groups is not None:
            raise InputError("Give groups or time, not both; rows of one time are drawn together.")
        groups = in_time_order(Dataset(np.empty((n_rows, 0)), None, None), given["time"])[0].times
    if groups is not None and strata is not None and _spans(groups, strata):
        if "time" not in given:
            raise InputError(
                "Rows of one group are drawn together, so they must be in one stratum."
            )
        groups = encode("time", strata * n_rows + groups)[1]
    # Groups with rows in several samples tie those together, and are drawn for all at once.
    sides = None
    if not is_paired:
        samples = np.repeat(np.arange(len(columns)), kept_sizes)
        if groups is None or not _spans(groups, samples):
            keys, strata = encode("strata", samples * n_rows + (0 if strata is None else strata))
            sides = keys // n_rows
    return Samples(columns, is_paired, n_rows, groups, strata, sides, "time" in given, notes)


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _as_column(column: Any) -> Any:
    if isinstance(column, np.ma.MaskedArray) and column.ndim:
        column = np.where(np.ma.getmaskarray(column), np.nan, column.data)
    if len(getattr(column, "shape", ())) and not isinstance(column, pd.Index):
        return column.toarray() if hasattr(column, "toarray") else column
    if not _is_column(column) or isinstance(column, Mapping | set | np.ndarray):
        raise InputError(
            f"The data must be an array, a list or a frame, not {type(column).__name__}."
        )
    rows = list(column)
    try:
        values = np.array(rows)
    except ValueError as error:
        raise InputError(
            "The data's rows differ in length; give several samples as a tuple."
        ) from error
    return values if values.dtype.kind in "biuf" else np.array(rows, dtype=object)


def _gaps(column: Any) -> Mask:
    is_missing = np.asarray(pd.isna(column if hasattr(column, "iloc") else np.asarray(column)))
    return np.asarray(is_missing.any(axis=tuple(range(1, is_missing.ndim))))


def _for_rows(name: str, given: Any, sizes: Sequence[int], is_kept: Mask) -> Any:
    """Independent samples may each have their own, in a tuple."""
    if not _is_column(given):
        raise InputError(f"{name} must have a value for each row, but it is {given!r}.")
    parts = as_columns(given)
    if (lengths := [count_rows(part) for part in parts]) not in (sizes, [sum(sizes)]):
        shown = (" and ".join(map(str, counts)) for counts in (sizes, lengths))
        raise InputError("The data has {} rows but {name} has {}.".format(*shown, name=name))
    if name != "time" and any(np.ndim(part) != 1 for part in parts):
        raise InputError(f"{name} must be one column.")
    whole = parts[0]
    if len(parts) > 1:
        frames = [pd.DataFrame(part) for part in parts]
        whole = pd.concat([frame.set_axis(range(frame.shape[1]), axis=1) for frame in frames])
    return whole if is_kept.all() else take_rows(whole, np.flatnonzero(is_kept))


def _spans(groups: Ints, codes: Ints) -> bool:
    of_group = np.empty(groups.max() + 1, dtype=np.intp)
    of_group[groups] = codes
    return bool((of_group[groups] != codes).any())
