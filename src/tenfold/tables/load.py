"""From a file, or a bundled table's name, to features, target and groups."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from tenfold.core.errors import InputError, listing
from tenfold.core.summary import Note
from tenfold.tables.account import account_of, first_few
from tenfold.tables.bundled import TARGET
from tenfold.tables.cells import cell_text, one_spelling
from tenfold.tables.columns import Columns
from tenfold.tables.dates import holds_dates
from tenfold.tables.reading import Reading
from tenfold.tables.source import is_bundled
from tenfold.tables.unusable import about_categories, about_left_out, about_order, why_unusable

__all__ = ["LoadedTable", "Reading", "load_columns", "load_table"]

_CODE = re.compile("[A-Z]{2,5}")


@dataclass(frozen=True)
class LoadedTable:
    """Rows are indexed by their number in the file, as a spreadsheet shows it.

    A column of `X` holds numbers, truth values, dates, or text as objects. `reading` has the
    decimal mark that the file showed.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    times: pd.DataFrame | None
    weights: pd.Series | None
    notes: Sequence[Note]
    strata: pd.Series | None
    origin: str
    reading: Reading
    # The cells of its columns of dates, as the file has them.
    written_dates: pd.DataFrame

    @cached_property
    def account(self) -> Mapping[str, str]:
        """How the table was read: a few words under each heading."""
        return account_of(self)


def load_table(source: str, reading: Reading) -> LoadedTable:
    columns = Columns(source, reading)
    names = list(columns.frame.columns)
    if len(names) == 1:
        raise InputError(
            f"The table in {columns.source} has one column; "
            "separate columns by commas, semicolons or tabs."
        )
    if not (target := reading.target or (TARGET if is_bundled(source) else None)):
        raise InputError(f"Name the column to predict with --target: {listing(names)}.")
    target = columns.find(target)
    groups, weights = (name and columns.find(name) for name in (reading.groups, reading.weights))
    wanted, dropped = columns.find_all(reading.features), columns.find_all(reading.drop)
    if target in (*wanted, *columns.time, groups, weights):
        raise InputError(
            f"The target {target!r} cannot also be a feature, the groups, the time or the weights."
        )
    y = _labelled(columns, target)
    names = wanted or [name for name in names if name not in (target, groups, weights)]
    X = _features(columns, [name for name in names if name not in dropped], y, bool(wanted))
    table = _loaded(columns, X, y)
    times = [] if table.times is None else [column for _, column in table.times.items()]
    for column in (table.groups, table.weights, *times):
        if column is not None and len(rows := column.index[column.isna()]):
            raise InputError(
                f"Column {column.name!r} has no value in row {first_few(map(str, rows))}; fill it "
                "in or remove the row, or name a mark that is a value in --not-na."
            )
    return table


def load_columns(
    source: str, names: Sequence[str], by: str | None, reading: Reading
) -> LoadedTable:
    """Just these columns, with their gaps, as `X`; and the column `by` as text in `y`."""
    columns = Columns(source, replace(reading, categorical=[*reading.categorical, by or ""]))
    if not (found := columns.find_all(names)):
        raise InputError(f"Name a column with --column: {listing(columns.frame.columns)}.")
    values = [columns.values(name) for name in found]
    # True and predicted labels must be spelled alike.
    if texts := [at for at, column in enumerate(values) if column.dtype == object]:
        spelled = one_spelling(pd.concat([values[at] for at in texts], keys=texts))
        for at in texts:
            values[at] = spelled.loc[at].rename(found[at])
    sides = columns.codes(by)
    X = pd.concat(values, axis=1)
    return _loaded(columns, X, pd.Series() if sides is None else sides)


def _labelled(columns: Columns, target: str) -> pd.Series:
    """The target. Rows that have none are taken out of `columns`, before the rest is typed."""
    y = columns.values(target)
    if not (n_unlabelled := int(y.isna().sum())):
        return y
    if _may_be_a_code(columns, target, y):
        raise InputError(
            f"In column {target!r}, 'NA' may be a class or a gap; give --not-na NA or --na NA."
        )
    if n_unlabelled == len(y):
        raise InputError(f"There are no rows with a value of {target!r} in {columns.source}.")
    words = f"Left out {n_unlabelled:,} of {len(y):,} rows, which have no {target}."
    columns.notes.append(Note("rows-left-out", words))
    columns.frame = columns.frame[y.notna()]
    return columns.values(target)


def _may_be_a_code(columns: Columns, target: str, y: pd.Series) -> bool:
    """North America beside EU and APAC, or Namibia among countries."""
    if y.dtype != object or "NA" in columns.reading.missing:
        return False
    labels = set(y.dropna().unique())
    are_codes = labels - {"YES", "NO", "TRUE", "FALSE"} and all(map(_CODE.fullmatch, labels))
    return bool(are_codes) and "NA" in map(cell_text, columns.frame[target][y.isna()].unique())


def _features(
    columns: Columns, names: Sequence[str], y: pd.Series, are_asked_for: bool
) -> pd.DataFrame:
    features, reasons = {}, {}
    for name in names:
        is_time = name in columns.time and not are_asked_for
        values = columns.feature(name, is_time)
        # Later dates lie beyond all that a model has seen; the hour or the month comes again.
        if is_time and holds_dates(values):
            continue
        if are_asked_for or name in columns.categorical or not (why := why_unusable(values, y)):
            features[name] = values
        elif not is_time:
            reasons[name] = why
    if not features:
        raise InputError(
            f"There is no column left to learn from in {columns.source}; name some with --features."
        )
    guessed = {
        n: v for n, v in {str(y.name): y, **features}.items() if n not in columns.categorical
    }
    columns.notes += [*about_left_out(reasons), *about_categories(guessed)]
    columns.notes += [] if columns.time else about_order(features)
    return pd.DataFrame(features)


def _loaded(columns: Columns, X: pd.DataFrame, y: pd.Series) -> LoadedTable:
    reading = columns.reading
    return LoadedTable(
        X,
        y,
        groups=columns.codes(reading.groups),
        times=columns.times(),
        weights=columns.values(columns.find(reading.weights)) if reading.weights else None,
        notes=columns.notes,
        strata=columns.codes(reading.strata),
        origin=f"{Path(columns.source).name} ({', '.join(columns.form)})",
        reading=reading,
        written_dates=columns.frame[list(X.select_dtypes("datetime"))],
    )
