"""Errors that a user can act on. Each message is one sentence that names the cause."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import Any, Literal

_MOST_LISTED = 12


class InputError(ValueError):
    """The data or an argument cannot be used."""


class FitError(RuntimeError):
    """A model could not be fitted on any resample."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a verb. `result` has what had finished, or is None if nothing had."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


# Where this is set, a verb adds the message to it in place of raising `Interrupted`.
held_interrupts = ContextVar[list[str] | None]("held_interrupts", default=None)


def unknown(kind: str, given: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = [str(name) for name in known]
    by_lower_case = {name.lower(): name for name in names}
    text = str(given).lower()
    having_it = [name for name in by_lower_case if text in name.split("_")]
    if near := get_close_matches(text, by_lower_case, n=1) or having_it:
        return InputError(f"There is no {kind} {given!r}; did you mean {by_lower_case[near[0]]!r}?")
    return InputError(f"There is no {kind} {given!r}; choose from {listing(names)}.")


def listing(names: Iterable[object]) -> str:
    quoted = [repr(name) for name in names]
    more = len(quoted) - _MOST_LISTED
    return ", ".join(quoted[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def one_line(error: BaseException) -> str:
    """Another library's exception, short enough for a note."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def first_line(warning: Warning) -> str:
    return str(warning).strip().partition("\n")[0]


@contextmanager
def recorded_warnings(action: Literal["always", "default"] = "always") -> Iterator[list[Warning]]:
    """The list is filled at the end of the block. Not for threads, which share the filters."""
    raised: list[Warning] = []
    with warnings.catch_warnings(record=True, action=action) as caught:
        yield raised
    raised += [found.message for found in caught if isinstance(found.message, Warning)]
