"""Text with a separator between its cells."""

import csv
import io
import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import IO, Any

import charset_normalizer
import clevercsv
import pandas as pd

from tenfold.core.errors import InputError
from tenfold.tables.header import ROWS_SAMPLED, Header, find_header
from tenfold.tables.numbers import decimal_mark, refuse_unclear
from tenfold.tables.reading import RawTable, Reading

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_CHARACTERS_SNIFFED = 20_000


def read_delimited(content: bytes, source: str, reading: Reading) -> RawTable:
    encoding, content = _in_utf8(content, source, reading.encoding)

    def lines() -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")

    separator = _separator(list(islice(lines(), ROWS_SAMPLED)))

    def rows() -> Any:
        return csv.reader(lines(), delimiter=separator, skipinitialspace=True)

    try:
        sample = list(islice(rows(), ROWS_SAMPLED))
        header = find_header(sample, source, reading.target)
        decimal = reading.decimal or _decimal(sample[header.row :], separator, source)
        frame = header.over(_body(lines, separator, header, decimal, reading))
    except pd.errors.ParserWarning as error:
        raise InputError(f"Rows of {source} have more cells than its header has names.") from error
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"Cannot read {source} as a table: {cause}.") from error
    _refuse_swallowed_rows(frame, separator, len(header.cells), source)
    # pandas pads a short row, which shifts its cells if the one missing is not the last.
    if frame.iloc[:, -1].hasnans:
        _refuse_short_rows(rows(), header.row, header.names.index(frame.columns[-1]) + 1, source)
    form = [f"{encoding} text", f"separated by {_SEPARATORS[separator]}"]
    return RawTable(frame, form + ["decimal commas"] * (decimal == ",") + header.form, decimal)


def _in_utf8(content: bytes, source: str, encoding: str | None) -> tuple[str, bytes]:
    """With the name of the encoding that it had."""
    if encoding is not None:
        try:
            return encoding, content.decode(encoding).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise InputError(f"The encoding of {source} is not {encoding}.") from error
    # A table full of € or £ looks like noise to the library, so the first that fits is taken.
    codecs = list(_ENCODINGS)
    fitting = charset_normalizer.from_bytes(content, cp_isolation=codecs, threshold=math.inf)
    decoded = min(fitting, key=lambda match: codecs.index(match.encoding), default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError(
            f"There is no text table in {source}; save it as CSV in UTF-8, or give --encoding."
        )
    return _ENCODINGS[decoded.encoding], str(decoded).encode()


def _separator(lines: list[str]) -> str:
    # The lower half, since a title above the header would mislead.
    sample = "".join(lines[len(lines) // 2 :] if len(lines) > 20 else lines)
    sniffer = clevercsv.Sniffer()
    dialect = sniffer.sniff(sample[:_CHARACTERS_SNIFFED], delimiters="".join(_SEPARATORS))
    return (dialect and dialect.delimiter) or ","


def _decimal(rows: list[list[str]], separator: str, source: str) -> str | None:
    if mark := decimal_mark(chain.from_iterable(rows)):
        return mark
    for cells in zip_longest(*rows, fillvalue=""):
        # Semicolons are what spreadsheets use where a point marks thousands. And a program that
        # wrote 4.750 for a fraction would not write 950 beside it.
        is_padded = any("." in cell and cell.endswith("0") for cell in cells)
        if separator == ";" or (is_padded and any(map(str.isdecimal, cells))):
            refuse_unclear(cells, ".", source)
    return None


def _body(
    lines: Callable[[], IO[str]],
    separator: str,
    header: Header,
    decimal: str | None,
    reading: Reading,
) -> pd.DataFrame:
    """Plain numbers are parsed already, except in the columns that hold codes."""
    named = [*reading.categorical, reading.groups or "", reading.strata or ""]
    codes = {name.strip().casefold() for text in named for name in (text, *text.split(","))}
    target, marks = (reading.target or "").strip().casefold(), list(reading.marks)
    settings: dict[str, Any] = {
        "sep": separator,
        "skiprows": header.row,
        "header": None,
        "names": header.names,
        "index_col": False,
        "decimal": decimal or ".",
        # The target keeps its marks, since one of them may be a class.
        "na_values": {n: [""] if n.casefold() == target else marks for n in header.names},
        "keep_default_na": False,
        "skipinitialspace": True,
        "skip_blank_lines": False,
    }
    with warnings.catch_warnings():
        # Left as a warning, it would mean that cells past the last heading are dropped.
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        as_text = {name: str for name in header.names if name.casefold() in codes}
        body = pd.read_csv(lines(), dtype=as_text, **settings)
    # pandas types a long file piece by piece, so a code such as 007 may have become a number.
    if mixed := [name for name in body if "mixed" in pd.api.types.infer_dtype(body[name])]:
        body[mixed] = pd.read_csv(lines(), dtype=str, usecols=mixed, **settings)
    return body


def _refuse_swallowed_rows(frame: pd.DataFrame, separator: str, width: int, source: str) -> None:
    """Two stray quotes make one cell of everything between them."""
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        for cell in map(str, column.unique().tolist()):
            n_breaks = cell.count("\n")
            is_whole_rows = n_breaks and cell.count(separator) == n_breaks * (width - 1)
            if is_whole_rows and f"{separator} " not in cell:
                raise InputError(
                    f"In {source}, a stray quote in column {name!r} joins {n_breaks + 1} lines "
                    "into one cell; remove it."
                )


def _refuse_short_rows(reader: Any, header_row: int, width: int, source: str) -> None:
    # A cell too long for this reader is no fault in the file.
    with suppress(csv.Error):
        for row in islice(reader, header_row, None):
            if len(row) < width and sum(map(bool, row)) > 1:
                raise InputError(
                    f"Line {reader.line_num} of {source} has {len(row)} cells where the header "
                    f"has {width}; keep a separator for each empty cell."
                )
