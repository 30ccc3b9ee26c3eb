"""A sheet of an Excel or OpenDocument workbook."""

import io
from contextlib import suppress

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tenfold.core.errors import InputError, listing, unknown
from tenfold.tables.cells import cell_text
from tenfold.tables.header import ROWS_SAMPLED, find_header
from tenfold.tables.numbers import decimal_mark, refuse_unclear
from tenfold.tables.reading import RawTable, Reading

MOST_CELLS = 50_000_000


def read_workbook(content: bytes, source: str, reading: Reading) -> RawTable:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _only_sheet(book, source) if reading.sheet is None else _named(book, reading.sheet)
    except CalamineError as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}.") from error
    last_row, last_column = sheet.end or (0, 0)
    if last_row * last_column > MOST_CELLS:
        raise InputError(
            f"Sheet {sheet.name!r} reaches row {last_row + 1:,} and column {last_column + 1:,}, "
            f"and the limit is {MOST_CELLS:,} cells; clear any stray cell, or save it as CSV."
        )
    rows = sheet.to_python(skip_empty_area=False)
    sample = rows[:ROWS_SAMPLED]
    header = find_header([list(map(cell_text, row)) for row in sample], source, reading.target)
    # A cell that is merged down several rows is the value of each.
    is_filled = False
    for (top, left), (bottom, right) in _merged(sheet):
        if left == right <= last_column and top >= header.row:
            for row in rows[top + 1 : bottom + 1]:
                row[left], is_filled = rows[top][left], True
    body = pd.DataFrame(rows[header.row :], columns=range(len(header.cells)), dtype=object)
    texts = [cell for row in sample[header.row :] for cell in row if isinstance(cell, str)]
    if (decimal := reading.decimal or decimal_mark(texts)) is None:
        # A sheet would have stored 4.847 as a number, if a point marked decimals where it was made.
        refuse_unclear(texts, ".", source)
    form = ["workbook", f"sheet {sheet.name!r}", *header.form]
    form += ["merged cells filled down"] * is_filled
    return RawTable(header.over(body.mask(body == "")), form, decimal)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """OpenDocument does not tell."""
    with suppress(CalamineError):
        return sheet.merged_cell_ranges
    return []


def _named(book: CalamineWorkbook, name: str) -> CalamineSheet:
    for known in book.sheet_names:
        if known.strip().casefold() == name.strip().casefold():
            return _sheet(book, known)
    raise unknown("sheet", name, book.sheet_names)


def _only_sheet(book: CalamineWorkbook, source: str) -> CalamineSheet:
    """Hidden sheets and charts do not count, nor do a few remarks beside a sheet with a table."""
    sheets = [
        _sheet(book, sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if not tables:
        raise InputError(f"There is no table in {source}, which is empty.")
    if len(tables) > 1:
        names = listing(sheet.name for sheet in tables)
        raise InputError(f"Several sheets of {source} hold data; name one with --sheet: {names}.")
    return tables[0]
