"""Rows of a file that are not data: empty ones, the header again, totals and remarks."""

import re
from collections.abc import Callable

import pandas as pd

from tenfold.core.summary import Note
from tenfold.core.text import counted
from tenfold.tables.account import first_few, short
from tenfold.tables.cells import cell_text
from tenfold.tables.reading import Reading
from tenfold.tables.totals import named_subtotals, sums

_MOST_FOOTER_ROWS = 10
_TOTAL = re.compile(r"\s*(?:(?:grand )?totals?\b.*|sum|mean|average):?\s*", re.IGNORECASE)


def only_data(frame: pd.DataFrame, reading: Reading) -> tuple[pd.DataFrame, list[Note]]:
    notes: list[Note] = []
    if len(empty := _rows_where(frame, lambda cells: cells.isna() | _equal(cells, ""))):
        frame = frame.drop(empty)
    # Files that were joined end to end have them.
    if len(headers := _rows_where(frame, lambda cells: _equal(cells, str(cells.name)))):
        frame = frame.drop(headers)
        words = f"Left out the header where it comes again, in {counted(len(headers), 'row')}."
        notes.append(Note("rows-left-out", words))
    while len(frame) > 1 and len(notes) < _MOST_FOOTER_ROWS and _ends_in_footer(frame):
        cells = ", ".join(short(cell_text(cell)) for cell in frame.iloc[-1].dropna().iloc[:3])
        notes.append(Note("rows-left-out", f"Left out a total or remark under the table: {cells}"))
        frame = frame.iloc[:-1]
    if len(totals := sums(frame, reading).union(named_subtotals(frame))):
        frame, numbers = frame.drop(totals), first_few(map(str, totals))
        words = f"Left out {counted(len(totals), 'total')} of other rows, in row {numbers}."
        notes.append(Note("rows-left-out", words))
    return frame, notes


def _rows_where(frame: pd.DataFrame, test: Callable[[pd.Series], pd.Series]) -> "pd.Index[int]":
    """Those whose every cell passes. Few rows outlast the first column."""
    rows = frame.index
    for name in frame:
        if not len(rows := rows[test(frame[name].loc[rows])]):
            break
    return rows


def _equal(cells: pd.Series, text: str) -> pd.Series:
    distinct = cells.unique().tolist() if cells.dtype.kind == "O" else ()
    return cells.isin([cell for cell in distinct if isinstance(cell, str) and cell.strip() == text])


def _ends_in_footer(frame: pd.DataFrame) -> bool:
    last, above = frame.iloc[-1].dropna(), frame.iloc[:-1]
    texts = {name: cell for name, cell in last.items() if isinstance(cell, str)}
    new_texts = [cell for name, cell in texts.items() if not above[name].eq(cell).any()]
    is_remark = len(last) == 1 < frame.shape[1] and frame.columns[0] in texts
    return any(is_remark or _TOTAL.fullmatch(cell) for cell in new_texts)
