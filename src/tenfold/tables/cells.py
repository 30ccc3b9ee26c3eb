"""A column of cells as people fill it, made into numbers or tidy categories."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from tenfold.core.errors import InputError
from tenfold.tables.numbers import is_measurement, is_number, to_numbers
from tenfold.tables.reading import MISSING, Reading

# These can be real categories, so they count as missing only among numbers or dates.
NO_VALUE = {"-", "--", "–", "—", ".", "none", "missing", "n.a.", *map(str.lower, MISSING)}
# A column with over this share of numbers, or of dates, was meant to hold nothing else.
MOSTLY = 0.8
_MANY_VALUES = 20
_CELLS_JUDGED = 2_000


def typed(column: pd.Series, reading: Reading) -> pd.Series:
    """Numbers if the column holds them, and else text. A column of numbers never becomes text."""
    decimal, missing = reading.decimal, reading.missing
    if column.dtype.kind in "iuf":
        return _as_numbers(column, missing)
    if column.dtype.kind == "b":
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        return one_spelling(as_text(column, reading))
    codes, distinct = pd.factorize(column)
    cells = distinct.tolist()
    numbers = np.array([*map(_stored_number, cells), np.nan])
    texts = {at: cell_text(cells[at]) for at in np.flatnonzero(np.isnan(numbers[:-1])).tolist()}
    texts = {at: text for at, text in texts.items() if has_value(text) and text not in missing}
    if (written := to_numbers(texts.values(), decimal, f"column {column.name!r}")) is not None:
        numbers[list(texts)] = written
        values = pd.Series(numbers[codes], column.index, name=column.name)
        if values.notna().any():
            return _as_numbers(values, missing)
    text = as_text(column, reading)
    if _was_meant_for_numbers(text):
        refuse_strays(text, "numbers", is_number)
    return text.str.lower() == "true" if _holds_truth(text) else one_spelling(text)


def cell_text(cell: Any) -> str:
    """As a text file of the same table would have it."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, datetime) and cell.time() == time() and cell.tzinfo is None:
        return str(cell.date())
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def as_text(column: pd.Series, reading: Reading) -> pd.Series:
    """Each cell's text without spaces around it; NaN where it is missing."""
    codes, distinct = pd.factorize(column)
    marks = reading.marks
    texts = [np.nan if text in marks else text for text in map(cell_text, distinct.tolist())]
    cells = np.array([*texts, np.nan], dtype=object)[codes]
    return pd.Series(cells, column.index, dtype=object, name=column.name)


def has_value(text: str) -> bool:
    return text.lower() not in NO_VALUE


def some_cells(column: pd.Series) -> Counter[str]:
    """Enough of the texts that have a value to judge the column by."""
    cells = column.dropna() if column.hasnans else column
    cells = cells.sample(_CELLS_JUDGED, random_state=0) if len(cells) > _CELLS_JUDGED else cells
    return only(Counter(map(cell_text, cells.tolist())), has_value)


def only(cells: Counter[str], test: Callable[[str], object]) -> Counter[str]:
    return Counter({cell: count for cell, count in cells.items() if test(cell)})


def refuse_strays(text: pd.Series, kind: str, is_of_kind: Callable[[str], object]) -> None:
    distinct = text.dropna().drop_duplicates()
    for row, cell in zip(distinct.index.tolist(), distinct.tolist(), strict=True):
        if has_value(cell) and not is_of_kind(cell):
            raise InputError(
                f"Column {text.name!r} holds {kind} but also {cell!r}, in row {row}; correct "
                "that, mark it missing with --na, or list the column in --categorical."
            )


def one_spelling(text: pd.Series) -> pd.Series:
    """Words that differ only in case or spacing take their commonest spelling; not codes as Aa."""
    commonest: dict[str, str] = {}
    spelling = {}
    for value, _ in Counter(text.dropna().tolist()).most_common():
        is_word = len(value) > 2 or value.lower() == "no"
        key = " ".join(normalize("NFC", value).casefold().split()) if is_word else value
        spelling[value] = commonest.setdefault(key, value)
    return text if len(commonest) == len(spelling) else text.map(spelling).astype(object)


def _stored_number(cell: Any) -> float:
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    is_stored = isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)
    return float(cell) if is_stored else np.nan


def _as_numbers(column: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Whole numbers without gaps are integers, however the file stores them."""
    if marks := [mark for mark in missing if is_number(mark, ".")]:
        column = column.mask(column.isin(to_numbers(marks, ".", "--na") or ()))
    values = column.to_numpy()
    is_whole = values.dtype.kind == "i" or (
        (np.abs(values) < 2**53).all() and (values == values.round()).all()
    )
    wanted = np.int64 if is_whole else np.float64
    return column if values.dtype == wanted else column.astype(wanted)


def _holds_truth(text: pd.Series) -> bool:
    return not text.hasnans and all(value.lower() in ("true", "false") for value in text.unique())


def _was_meant_for_numbers(text: pd.Series) -> bool:
    cells = some_cells(text)
    measured = only(cells, is_measurement)
    # Codes such as 3A or 36 months are few; measurements have many values.
    is_measured = len(measured) > _MANY_VALUES and (
        2 * measured.total() > cells.total() or len(measured) > MOSTLY * len(cells)
    )
    return is_measured or only(measured, is_number).total() > MOSTLY * cells.total()
