"""Columns that would distort a score, and those that may not be what they seem."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from tenfold.core.errors import listing
from tenfold.core.summary import Note
from tenfold.tables.account import first_few, short
from tenfold.tables.cells import only, some_cells
from tenfold.tables.numbers import is_number
from tenfold.tables.totals import FEWEST_ROWS_TO_JUDGE

# "column 1" is our name for a first column with no heading, which is how frames save their index.
_IDENTIFIER = re.compile(
    r"(?i:column 1|unnamed: 0|__index_level_0__|index|row|(?:.*[\W_])?id)|.*[a-z]I[Dd]|[A-Z]ID"
)
# A few records that were entered twice do not make an identifier a measurement.
_NEARLY_ALL = 0.9
_TIES_TO_JUDGE = 9


def why_unusable(column: pd.Series, y: pd.Series) -> str | None:
    """In a table that was ever sorted by its target, whatever counts the rows gives it away."""
    values = column.dropna() if column.hasnans else column
    if values.empty:
        return "is empty"
    if 2 * len(values) < len(column):
        return None
    is_long = len(values) >= FEWEST_ROWS_TO_JUDGE
    if values.dtype.kind == "M":
        is_leak = is_long and _is_in_order(values) and _is_sorted_by(y)
        return "rises or falls with the rows of a file sorted by its target" if is_leak else None
    if values.dtype == object:
        is_key = is_long and values.nunique() > _NEARLY_ALL * len(values)
        return "differs in all or nearly all rows, like an identifier" if is_key else None
    return "numbers the rows" if _is_counter(values, len(column), is_long) else None


def about_left_out(reasons: Mapping[str, str]) -> Iterator[Note]:
    """One note for all the columns that share a reason."""
    names = defaultdict[str, list[str]](list)
    for name, reason in reasons.items():
        names[reason].append(name)
    for reason, alike in names.items():
        which = "column {}, which" if len(alike) == 1 else "columns {}, each of which"
        named = which.format(first_few(map(repr, map(short, alike))))
        yield Note("column-left-out", f"Left out {named} {reason}.")


def about_categories(columns: Mapping[str, pd.Series]) -> Iterator[Note]:
    """Text that was taken as it stands, though it may mean something else."""
    mixed, cased = {}, {}
    for name, column in columns.items():
        if column.dtype != object:
            continue
        cells = some_cells(column)
        words = cells - only(cells, is_number)
        if words and (2 * len(words) <= len(cells) or 2 * words.total() <= cells.total()):
            mixed[name] = words.most_common(1)[0][0]
        if code := _twin_in_case(column):
            cased[name] = code
    if mixed:
        yield Note(
            "unclear-categories",
            f"Read {listing(mixed)} as categories, since there is text such as "
            f"{next(iter(mixed.values()))!r} among numbers; if it marks a gap, give it to --na.",
        )
    if cased:
        yield Note(
            "unclear-categories",
            f"In {listing(cased)}, kept codes such as {next(iter(cased.values()))!r} apart from "
            "the same letters in another case; if they mean the same, spell them alike.",
        )


def about_order(features: Mapping[str, pd.Series]) -> Iterator[Note]:
    for name, column in features.items():
        is_dates = column.dtype.kind == "M" and len(column) >= FEWEST_ROWS_TO_JUDGE
        if is_dates and _is_in_order(column.dropna()):
            yield Note(
                "possible-time-order",
                f"The rows are in the order of the dates in {name!r}, but the splits ignore it; "
                "to score a forecast, name that column in --time.",
            )
            return


def _twin_in_case(text: pd.Series) -> str | None:
    first: dict[str, str] = {}
    codes = (cell for cell in text.unique() if isinstance(cell, str))
    return next((code for code in codes if first.setdefault(code.lower(), code) != code), None)


def _is_counter(values: pd.Series, n_rows: int, is_long: bool) -> bool:
    numbers = values.to_numpy()
    if numbers.dtype.kind == "b" or (
        numbers.dtype.kind == "f" and (numbers != numbers.round()).any()
    ):
        return False
    span = float(numbers.max()) - float(numbers.min())
    if span + 1 <= _NEARLY_ALL * len(values):
        return False
    n_distinct = values.nunique()
    # Measurements in this span would tie at least so often. A counter with gaps does not.
    n_ties = len(values) ** 2 / (2 * (span + 1))
    never_ties = n_ties >= _TIES_TO_JUDGE and len(values) - n_distinct < n_ties / _TIES_TO_JUDGE
    is_sorted = n_distinct == len(values) and _is_in_order(values)
    is_telling = _IDENTIFIER.fullmatch(str(values.name)) or (
        is_long and (span < n_rows or never_ties or is_sorted)
    )
    return bool(is_telling) and n_distinct > _NEARLY_ALL * len(values)


def _is_in_order(values: pd.Series) -> bool:
    is_monotonic = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return is_monotonic and values.nunique() > 1


def _is_sorted_by(y: pd.Series) -> bool:
    """Numbers are in order, or each class is in one stretch."""
    n_stretches = int((y != y.shift()).sum())
    return _is_in_order(y) or (n_stretches == y.nunique() and 2 * n_stretches <= len(y))
