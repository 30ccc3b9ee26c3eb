"""A file, standard input or a bundled table, passed to the reader of its format."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from tenfold.core.errors import InputError, listing
from tenfold.tables.bundled import BUNDLED, read_bundled
from tenfold.tables.delimited import read_delimited
from tenfold.tables.parquet import read_parquet
from tenfold.tables.reading import RawTable, Reading
from tenfold.tables.workbook import read_workbook

MOST_BYTES, _PIECE = 2 * 1024**3, 1024**2
# A format is told by its first bytes, since standard input has no name and many an ".xls" is text.
_COMPRESSIONS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    b"\xfd7zXZ": ("xz", lzma.open),
}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_PARTS_OF_WORKBOOKS = {"[Content_Types].xml", "mimetype"}
# zipfile raises RuntimeError for a password, or for a method that it lacks.
_UNREADABLE = (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error)


def is_bundled(source: str) -> bool:
    return source in BUNDLED and not Path(source).is_file()


def name_of(source: str) -> str:
    return "standard input" if source == "-" else source


def read_source(source: str, reading: Reading) -> RawTable:
    if is_bundled(source):
        return read_bundled(source)
    name = name_of(source)
    try:
        content, packing = _unpacked(_content(source), name)
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {cause}.") from error
    if content.startswith((_ZIP, _OLD_EXCEL)):
        table = read_workbook(content, name, reading)
    elif reading.sheet is not None:
        raise InputError(f"--sheet is for a workbook, which {name} is not.")
    elif content.startswith(_PARQUET):
        table = read_parquet(content, name)
    else:
        table = read_delimited(content, name, reading)
    return replace(table, form=[*packing, *table.form])


def _content(source: str) -> bytes:
    if source == "-":
        if sys.stdin.isatty():
            raise InputError("'-' stands for standard input; pipe a table into the command.")
        return _all_of(sys.stdin.buffer, name_of(source))
    if not Path(source).exists():
        raise InputError(f"There is no file {source!r}, nor is it one of {listing(BUNDLED)}.")
    _check_size(Path(source).stat().st_size, source)
    with Path(source).open("rb") as file:
        return _all_of(file, source)


def _unpacked(content: bytes, name: str) -> tuple[bytes, list[str]]:
    """Also the words for how it was packed."""
    for signature, (compression, opener) in _COMPRESSIONS.items():
        if content.startswith(signature):
            return _all_of(opener(io.BytesIO(content)), name), [compression]
    if not content.startswith(_ZIP):
        return content, []
    with ZipFile(io.BytesIO(content)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), name)
        if _PARTS_OF_WORKBOOKS.intersection(archive.namelist()):
            return content, []
        # A Mac adds hidden files of its own.
        members = [
            member.filename
            for member in archive.infolist()
            if not (member.is_dir() or PurePosixPath(member.filename).name.startswith("."))
        ]
        if len(members) != 1:
            raise InputError(
                f"The archive {name} holds {listing(members) or 'no file'}; "
                "unpack it and name one table."
            )
        return archive.read(members[0]), [f"zip of {members[0]}"]


def _all_of(file: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    while piece := file.read(_PIECE):
        content.write(piece)
        _check_size(content.tell(), name)
    return content.getvalue()


def _check_size(n_bytes: int, name: str) -> None:
    if n_bytes > MOST_BYTES:
        raise InputError(f"The limit is {MOST_BYTES // 1024**3} GB unpacked, and {name} has more.")
