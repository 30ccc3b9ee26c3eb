"""Rows that only add up other rows."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from tenfold.core.arrays import Floats
from tenfold.core.errors import InputError
from tenfold.tables.cells import cell_text, typed
from tenfold.tables.numbers import is_number
from tenfold.tables.reading import Reading

# In fewer rows, real measurements can be distinct and in order, or add up, by chance.
FEWEST_ROWS_TO_JUDGE = 20
# In a row of totals every figure is a sum, so a few columns tell. Text is slow to read.
_FIGURES_CHECKED, _TEXTS_CHECKED = 20, 3
_ROWS_TRIED = 64, 4_096, None
_SUBTOTAL = re.compile(r"(?:(.+) (?:total|sum|average|count)|sub-?total\b.*):?", re.IGNORECASE)


def named_subtotals(frame: pd.DataFrame) -> "pd.Index[int]":
    """Headed "Subtotal", or as a spreadsheet heads them: "North Total" under "North"."""
    rows = []
    for _, column in frame.select_dtypes(["object", "string"]).items():
        texts = (cell for cell in column.unique().tolist() if isinstance(cell, str))
        if groups := {text: m[1] for text in texts if (m := _SUBTOTAL.fullmatch(text.strip()))}:
            labelled = column[column.isin(list(groups))]
            above = column.ffill().shift()[labelled.index]
            # A real category of that name would come again.
            is_once = ~labelled.duplicated(keep=False)
            rows += [
                row
                for row, text, over, once in zip(
                    labelled.index, labelled, above, is_once, strict=True
                )
                if groups[text] is None or (once and groups[text] == cell_text(over))
            ]
    return frame.index[frame.index.isin(rows)]


def sums(frame: pd.DataFrame, reading: Reading) -> "pd.Index[int]":
    """In any language: a last row that adds up all others, or rows that each add up their block."""
    if len(frame) <= FEWEST_ROWS_TO_JUDGE or not (figures := _figures(frame, reading)).size:
        return frame.index[:0]
    ends = [len(figures) - 1] if _is_sum(figures[-1], figures[:-1]) else _ends_of_blocks(figures)
    # Rows that merely come in equal pairs add up too.
    is_larger = len(ends) and (figures[ends] > np.delete(figures, ends, 0).max(axis=0)).any()
    return frame.index[ends if is_larger else []]


def _figures(frame: pd.DataFrame, reading: Reading) -> Floats:
    """Some columns in which the last row has a number, with zero for a gap."""
    last = frame.iloc[-1].dropna()
    stored = [name for name in last.index if frame[name].dtype.kind in "iuf"][:_FIGURES_CHECKED]
    columns = [frame[name] for name in stored]
    others = (name for name in last.index if frame[name].dtype.kind == "O")
    for name in [name for name in others if is_number(cell_text(last[name]))][:_TEXTS_CHECKED]:
        with suppress(InputError):
            if (column := typed(frame[name], reading)).dtype.kind in "iuf":
                columns.append(column)
    return np.nan_to_num(np.array(columns, dtype=float).T, posinf=0, neginf=0)


def _ends_of_blocks(figures: Floats) -> list[int]:
    """None unless the blocks make up the whole table, but for a grand total."""
    ends, start = [], 0
    while (end := _end_of_block(figures[start:])) is not None:
        ends.append(start + end)
        start += end + 1
    if start == len(figures) - 1 and ends and _is_sum(figures[-1], figures[ends]):
        return [*ends, start]
    return ends if start == len(figures) else []


def _end_of_block(figures: Floats) -> int | None:
    for rows in (figures[:count] for count in _ROWS_TRIED):
        is_end = _are_close(rows[1:, 0], rows[:-1, 0].cumsum())
        for end in (1 + np.flatnonzero(is_end)[: _ROWS_TRIED[0]]).tolist():
            if _is_sum(rows[end], rows[:end]):
                return end
    return None


def _is_sum(row: Floats, others: Floats) -> bool:
    return bool(_are_close(row, others.sum(axis=0)).all())


def _are_close(figures: Floats, totals: Floats) -> np.ndarray:
    return np.isclose(figures, totals, rtol=1e-4, atol=0)
