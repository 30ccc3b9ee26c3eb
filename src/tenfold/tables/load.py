"""From a file, or a bundled table's name, to features, target and groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tenfold.core.errors import InputError, listing, unknown
from tenfold.core.summary import Note
from tenfold.tables.bundled import BUNDLED, TARGET, read_bundled
from tenfold.tables.cells import as_text, one_spelling, typed
from tenfold.tables.delimited import read_delimited
from tenfold.tables.left_out import why_unusable, without_footer


@dataclass(frozen=True)
class Reading:
    """How to read a table. Columns are named as the user typed them."""

    target: str | None = None
    groups: str | None = None
    strata: str | None = None
    time: Sequence[str] = ()
    weights: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None


@dataclass(frozen=True)
class LoadedTable:
    """Rows are indexed by their number in the file, as a spreadsheet shows it."""

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    times: pd.DataFrame | None
    weights: pd.Series | None
    notes: Sequence[Note]
    strata: pd.Series | None

    @property
    def account(self) -> Mapping[str, str]:
        """How the table was read: a sentence under each heading."""
        return {"Rows": f"{len(self.X):,}", "Columns": listing(self.X.columns)}


def load_table(source: str, reading: Reading) -> LoadedTable:
    frame, decimal, default_target = _read(source, reading)
    if not (target := reading.target or default_target):
        raise InputError(f"Name the column to predict with --target: {listing(frame.columns)}.")
    target = _find(target, frame)
    groups, weights = (name and _find(name, frame) for name in (reading.groups, reading.weights))
    wanted, dropped, categorical, time = (
        [_find(name, frame) for name in _split(names, frame)]
        for names in (reading.features, reading.drop, reading.categorical, reading.time)
    )
    if target in (*wanted, *time, groups, weights):
        raise InputError(
            f"The target {target!r} cannot also be a feature, the groups, the time or the weights."
        )

    def column(name: str) -> pd.Series:
        return _column(frame, name, decimal, reading)

    frame, notes = without_footer(frame)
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
        if not wanted and name not in categorical and (reason := why_unusable(values)):
            del features[name]
            if name not in time:
                notes.append(Note("column-left-out", f"Left out column {name!r}, which {reason}."))
    if not features:
        raise InputError(f"{source} has no column left to learn from; name some with --features.")
    by_weight = column(weights)[labelled] if weights else None
    by_group, by_stratum, by_time = _structure(frame, decimal, reading, labelled)
    return LoadedTable(pd.DataFrame(features), y, by_group, by_time, by_weight, notes, by_stratum)


def load_columns(
    source: str, names: Sequence[str], by: str | None, reading: Reading
) -> LoadedTable:
    """Just these columns, with their gaps, as `X`; and the column `by` as text in `y`."""
    frame, decimal, _ = _read(
        source, replace(reading, categorical=[*reading.categorical, by or ""])
    )
    frame, notes = without_footer(frame)
    if frame.empty:
        raise InputError(f"{source} has no rows under its header.")
    found = [_find(name, frame) for name in _split(names, frame)]
    columns = [_column(frame, name, decimal, reading) for name in found]
    # True and predicted labels must be spelled alike.
    if texts := [at for at, column in enumerate(columns) if column.dtype == object]:
        spelled = one_spelling(pd.concat([columns[at] for at in texts], keys=texts))
        for at in texts:
            columns[at] = spelled.loc[at].rename(found[at])
    if not columns:
        raise InputError(f"Name a column with --column: {listing(frame.columns)}.")
    sides = _codes(frame, by, reading) if by else pd.Series()
    groups, strata, times = _structure(frame, decimal, reading, pd.Series(True, frame.index))
    return LoadedTable(pd.concat(columns, axis=1), sides, groups, times, None, notes, strata)


def _structure(
    frame: pd.DataFrame, decimal: str | None, reading: Reading, rows: pd.Series
) -> tuple[pd.Series | None, pd.Series | None, pd.DataFrame | None]:
    """The groups, the strata and the time of some rows."""
    groups, strata = (
        _codes(frame, name, reading)[rows] if name else None
        for name in (reading.groups, reading.strata)
    )
    names = [_find(name, frame) for name in _split(reading.time, frame)]
    times = {name: _column(frame, name, decimal, reading)[rows] for name in names}
    return groups, strata, pd.DataFrame(times) if times else None


def _codes(frame: pd.DataFrame, name: str, reading: Reading) -> pd.Series:
    return one_spelling(as_text(frame[_find(name, frame)], reading.missing))


def _column(frame: pd.DataFrame, name: str, decimal: str | None, reading: Reading) -> pd.Series:
    if any(_find(other, frame) == name for other in _split(reading.categorical, frame)):
        return as_text(frame[name], reading.missing)
    return typed(frame[name], decimal, reading.missing)


def _read(source: str, reading: Reading) -> tuple[pd.DataFrame, str | None, str | None]:
    if reading.decimal not in (None, ".", ","):
        raise unknown("decimal mark", reading.decimal, ".,")
    path = Path(source)
    if source in BUNDLED and not path.is_file():
        frame = read_bundled(source)
        return frame.set_axis(frame.index + 1), None, TARGET
    if not path.exists():
        raise InputError(f"There is no file {source!r}, nor is it one of {listing(BUNDLED)}.")
    named = [*reading.categorical, reading.groups or "", reading.strata or ""]
    verbatim = {name.strip().casefold() for text in named for name in (text, *text.split(","))}
    return *read_delimited(path, reading.missing, reading.decimal, verbatim), None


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
