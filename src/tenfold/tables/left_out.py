"""Rows and columns of a file that are not data, and would distort a score."""

import re

import numpy as np
import pandas as pd

from tenfold.core.summary import Note
from tenfold.tables.cells import holds_dates

# In fewer rows, real measurements can be distinct and in order, or add up, by chance.
_FEWEST_ROWS_TO_JUDGE = 20
_MOST_FOOTER_ROWS = 10
_TOTAL = re.compile(r"\s*(?:(?:grand )?totals?\b.*|sum|mean|average):?\s*", re.IGNORECASE)
# "column 1" is our name for a first column with no heading, which is how frames save their index.
_IDENTIFIER = re.compile(r"(?i:column 1|unnamed: 0|index|row|(?:.*[\W_])?id)|.*(?:ID|Id)")


def without_footer(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    """Drop totals and remarks under the table."""
    notes: list[Note] = []
    while len(frame) > 1 and len(notes) < _MOST_FOOTER_ROWS and _ends_in_footer(frame):
        cells = ", ".join(map(str, frame.iloc[-1].dropna().iloc[:3]))
        notes.append(Note("rows-left-out", f"Left out a total or remark under the table: {cells}"))
        frame = frame.iloc[:-1]
    return frame, notes


def _ends_in_footer(frame: pd.DataFrame) -> bool:
    last, above = frame.iloc[-1].dropna(), frame.iloc[:-1]
    texts = {name: cell for name, cell in last.items() if isinstance(cell, str)}
    new_texts = [cell for name, cell in texts.items() if not above[name].eq(cell).any()]
    is_remark = len(last) == 1 and frame.columns[0] in texts
    if any(is_remark or _TOTAL.fullmatch(cell) for cell in new_texts):
        return True
    numbers = above[last.index].select_dtypes("number")
    sums = last[numbers.columns].astype(float)
    return (
        len(above) >= _FEWEST_ROWS_TO_JUDGE
        and np.allclose(sums, numbers.sum(), rtol=1e-4, atol=0)
        and bool((sums > numbers.max()).any())
    )


def why_unusable(column: pd.Series) -> str | None:
    values = column.dropna()
    if values.empty:
        return "is empty"
    if holds_dates(values):
        return "holds dates; to score a forecast, name it in --time"
    if len(values) < _FEWEST_ROWS_TO_JUDGE or 2 * len(values) < len(column) or not values.is_unique:
        return None
    if values.dtype == object:
        return "is different in every row, like an identifier"
    # If the table was ever sorted by its target, a counter gives the target away.
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    is_consecutive = values.max() - values.min() < len(column)
    if (values % 1 == 0).all() and (
        in_order or is_consecutive or _IDENTIFIER.fullmatch(str(column.name))
    ):
        return "numbers the rows"
    return None
