"""A delimited text file, as a frame with its header found."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import pandas as pd

from tenfold.core.errors import InputError
from tenfold.tables.cells import MISSING, decimal_mark, refuse_unclear

MOST_BYTES = 2 * 1024**3
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_LINES_SAMPLED, _CHARACTERS_SNIFFED = 200, 20_000


def read_delimited(
    path: Path, missing: Sequence[str], decimal: str | None, verbatim: Collection[str]
) -> tuple[pd.DataFrame, str | None]:
    """The frame, and the file's decimal mark if it shows one.

    Columns named in `verbatim`, in folded case, stay text even if they look like numbers.
    """
    lines = io.StringIO(_text(path), newline=None)
    sample = list(islice(lines, _LINES_SAMPLED))
    delimiter = _delimiter(sample)
    try:
        rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        header_at = _find_header(rows, path)
        names = _names(rows[header_at])
        cells = [cell for row in rows[header_at + 1 :] for cell in row]
        decimal = decimal or decimal_mark(cells)
        # Semicolons are what spreadsheets use where a point marks thousands.
        if decimal is None and delimiter == ";":
            refuse_unclear(cells, ".", str(path))
        lines.seek(0)
        with warnings.catch_warnings():
            # Left as a warning, it would mean that cells past the last heading are dropped.
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(
                lines,
                sep=delimiter,
                skiprows=header_at + 1,
                header=None,
                names=names,
                index_col=False,
                dtype={name: str for name in names if name.casefold() in verbatim},
                decimal=decimal or ".",
                na_values=[*MISSING, *missing],
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
    except pd.errors.ParserWarning as error:
        raise InputError(f"{path} has rows with more cells than its header has names.") from error
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{path} cannot be read as a table: {cause}.") from error
    blank = [name for name, cell in zip(names, rows[header_at], strict=True) if not cell.strip()]
    frame = frame.drop(columns=[name for name in blank if frame[name].isna().all()])
    _refuse_swallowed_rows(frame, delimiter, len(names), path)
    # pandas pads a short row, which shifts its cells if the one missing is not the last.
    if frame.iloc[:, -1].hasnans:
        lines.seek(0)
        _refuse_short_rows(lines, delimiter, header_at, names.index(frame.columns[-1]) + 1, path)
    frame.index += header_at + 2
    return frame.dropna(how="all").infer_objects(), decimal


def _refuse_swallowed_rows(frame: pd.DataFrame, delimiter: str, width: int, path: Path) -> None:
    """Two stray quotes make one cell of everything between them."""
    for name, column in frame.items():
        for cell in () if pd.api.types.is_numeric_dtype(column) else map(str, column.unique()):
            n_breaks, n_delimiters = cell.count("\n"), cell.count(delimiter)
            is_prose = f"{delimiter} " in cell
            if n_breaks and n_delimiters == n_breaks * (width - 1) and not is_prose:
                raise InputError(
                    f"In {path}, a stray quote in column {name!r} joins {n_breaks + 1} lines "
                    "into one cell; remove it."
                )


def _refuse_short_rows(
    lines: io.StringIO, delimiter: str, header_at: int, width: int, path: Path
) -> None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    # A cell too long for this reader is no fault in the file.
    with suppress(csv.Error):
        for row in islice(reader, header_at, None):
            if len(row) < width and sum(map(bool, row)) > 1:
                raise InputError(
                    f"Line {reader.line_num} of {path} has {len(row)} cells where the header has "
                    f"{width}; keep a separator for each empty cell."
                )


def _text(path: Path) -> str:
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read: {getattr(error, 'strerror', None) or error}."
        ) from error
    if len(raw) > MOST_BYTES:
        raise InputError(
            f"{path} holds more than {MOST_BYTES // 1024**3} GB of text, which is the limit."
        )
    decoded = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError(f"{path} is not a text table; save it as CSV in UTF-8.")
    return str(decoded)


def _delimiter(lines: list[str]) -> str:
    # The lower half, since a title above the header would mislead.
    sample = "".join(lines[len(lines) // 2 :] if len(lines) > 20 else lines)
    dialect = clevercsv.Sniffer().sniff(sample[:_CHARACTERS_SNIFFED], delimiters=",;\t|")
    return (dialect and dialect.delimiter) or ","


def _find_header(rows: list[list[str]], path: Path) -> int:
    """The first row that fills most of the table's width. Any above it are a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{path} is empty.")
    if max(filled) < 2:
        raise InputError(f"{path} has one column; separate columns by commas, semicolons or tabs.")
    return next(at for at, count in enumerate(filled) if count >= 2 and 2 * count > max(filled))


def _names(header: list[str]) -> list[str]:
    names = [cell.strip() or f"column {place}" for place, cell in enumerate(header, start=1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"The header names {name!r} {count} times; each column needs its own name."
        )
    return names
