"""From a file, or a bundled table's name, to features, target and groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tenfold.core.errors import InputError, listing, unknown
from tenfold.core.summary import Note
from tenfold.tables.bundled import BUNDLED, TARGET, read_bundled
from tenfold.tables.cells import as_text, holds_dates, one_spelling, typed
from tenfold.tables.delimited import read_delimited

# In fewer rows, a real measurement can be distinct and in order by chance.
_FEWEST_ROWS_TO_JUDGE = 20
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
_MOST_FOOTER_ROWS = 10


@dataclass(frozen=True)
class Reading:
    """How to read a table. Columns are named as the user typed them."""

    target: str | None = None
    groups: str | None = None
    weights: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None


@dataclass(frozen=True)
class LoadedTable:
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    weights: pd.Series | None
    notes: Sequence[Note]


def load_table(source: str, reading: Reading) -> LoadedTable:
    frame, decimal, default_target = _read(source, reading)
    if not (target := reading.target or default_target):
        raise InputError(f"Name the column to predict with --target: {listing(frame.columns)}.")
    target = _find(target, frame)
    groups, weights = (name and _find(name, frame) for name in (reading.groups, reading.weights))
    wanted, dropped, categorical = (
        [_find(name, frame) for name in _split(names, frame)]
        for names in (reading.features, reading.drop, reading.categorical)
    )
    if target in (*wanted, groups, weights):
        raise InputError(
            f"The target {target!r} cannot also be a feature, the groups or the weights."
        )

    def column(name: str) -> pd.Series:
        if name in categorical:
            return as_text(frame[name], reading.missing)
        return typed(frame[name], decimal, reading.missing)

    frame, notes = _without_footer(frame)
    y = column(target)
    if n_unlabelled := int(y.isna().sum()):
        notes.append(
            Note(
                "rows-left-out",
                f"Left out {n_unlabelled:,} of {len(y):,} rows, which have no {target}.",
            )
        )
    if n_unlabelled == len(y):
        raise InputError(f"{source} has no rows with a value of {target!r}.")
    labelled, y = y.notna(), y.dropna()
    if y.dtype.kind == "f" and (y.abs() < 2**53).all() and (y % 1 == 0).all():
        y = y.astype("int64")

    names = wanted or [name for name in frame.columns if name not in (target, groups, weights)]
    features = {name: column(name)[labelled] for name in names if name not in dropped}
    for name, values in list(features.items()):
        if not wanted and name not in categorical and (reason := _why_unusable(values)):
            del features[name]
            notes.append(Note("column-left-out", f"Left out column {name!r}, which {reason}."))
    if not features:
        raise InputError(f"{source} has no column left to learn from; name some with --features.")
    by_group = one_spelling(as_text(frame[groups], reading.missing))[labelled] if groups else None
    by_weight = column(weights)[labelled] if weights else None
    return LoadedTable(pd.DataFrame(features), y, by_group, by_weight, notes)


def _read(source: str, reading: Reading) -> tuple[pd.DataFrame, str | None, str | None]:
    if reading.decimal not in (None, ".", ","):
        raise unknown("decimal mark", reading.decimal, ".,")
    path = Path(source)
    if source in BUNDLED and not path.is_file():
        return read_bundled(source), None, TARGET
    if not path.exists():
        raise InputError(f"There is no file {source!r}, nor is it one of {listing(BUNDLED)}.")
    return *read_delimited(path, reading.missing, reading.decimal), None


def _without_footer(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """Drop totals and remarks under the table, which start with text found in no other row."""
    notes: list[Note] = []
    while len(frame) > 1 and len(notes) < _MOST_FOOTER_ROWS:
        first, *others = frame.iloc[-1]
        if not isinstance(first, str) or (frame.iloc[:, 0] == first).sum() > 1:
            break
        if not (first.strip(" :").lower() in _TOTALS or pd.isna(others).all()):
            break
        notes.append(Note("rows-left-out", f"Left out the row {first!r} under the table."))
        frame = frame.iloc[:-1]
    return frame, notes


def _split(given: Sequence[str], frame: pd.DataFrame) -> list[str]:
    """Names from repeated options and comma-separated lists. A name may hold a comma itself."""
    lists = ([text] if text in frame.columns else text.split(",") for text in given)
    return [name for names in lists for name in names if name.strip()]


def _find(name: str, frame: pd.DataFrame) -> str:
    if name in frame.columns:
        return name
    alike = [other for other in frame.columns if other.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        raise unknown("column", name, frame.columns)
    return alike[0]


def _why_unusable(values: pd.Series) -> str | None:
    if values.isna().all():
        return "is empty"
    if holds_dates(values):
        return "holds dates"
    if len(values) < _FEWEST_ROWS_TO_JUDGE or values.hasnans or not values.is_unique:
        return None
    if values.dtype == object:
        return "is different in every row, like an identifier"
    # In a file sorted by its target, a counter would give the target away.
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    if (values % 1 == 0).all() and (in_order or values.max() - values.min() < len(values)):
        return "numbers the rows"
    return None
