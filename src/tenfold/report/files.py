"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tenfold.core.errors import FitError, InputError, one_line


def writable(given: str | os.PathLike[str]) -> Path:
    """The file that a path stands for, once a trial has shown that it can be written."""
    try:
        path = Path(os.path.realpath(Path(given).expanduser()))
        if path.is_dir() or os.fspath(given).endswith(("/", os.sep)):
            cause = "it is a folder"
        elif not path.parent.is_dir():
            cause = f"there is no folder {str(Path(given).parent)!r}"
        elif path.exists() and not path.is_file():
            cause = "it is not an ordinary file"
        elif path.exists() and not os.access(path, os.W_OK):
            cause = "it is read-only"
        else:
            (draft := _draft_of(path)).touch(exist_ok=False)
            draft.unlink()
            return path
    except (OSError, RuntimeError) as error:
        cause = cause_of(error)
    raise InputError(f"Cannot write {os.fspath(given)!r}: {cause}.")


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and otherwise vanishes."""
    draft = _draft_of(path)
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cause_of(error: Exception) -> str:
    """To end a sentence with. The system's words come without the name of the draft."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return (str(error) if isinstance(error, InputError | FitError) else one_line(error)).rstrip(".")


def _draft_of(path: Path) -> Path:
    return path.with_name(f".tenfold-{secrets.token_hex(6)}.part")
