"""A result on standard output, and in the files that the options name."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import typer
from rich.console import Console

from tenfold.core.errors import FitError, InputError, held_interrupts
from tenfold.core.summary import Note
from tenfold.core.text import joined, printable
from tenfold.report.files import cause_of, writable, written_whole
from tenfold.report.frames import write_delimited
from tenfold.report.outline import AnySummary
from tenfold.report.plain_data import as_plain_data
from tenfold.report.terminal import show
from tenfold.tables.load import LoadedTable

# Each option that names a file, and the endings that it takes if not all.
_ENDINGS = {"report": (".html", ".htm"), "predictions": (".csv", ".tsv"), "save_model": ()}


class Output:
    """Where the options send a result. The paths are checked at once, before any work."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options
        self._paths: dict[str, Path] = {}
        for option in _ENDINGS:
            if (given := options.get(option)) is not None:
                self._paths[option] = self._checked(option, given)

    def write(self, result: Any, table: LoadedTable, notes: Sequence[Note]) -> None:
        """`notes` come before the result's own. No output is lost for another's failure."""
        summary = replace(result.summary, notes=[*notes, *result.notes])
        writers: dict[str, Callable[[BinaryIO], Any]] = {
            "report": lambda file: file.write(self._page(summary, table).encode()),
            "predictions": lambda file: write_delimited(result.predictions, file, self._separator),
            "save_model": lambda file: _write_model(
                result, table, file, self._options["time_limit"]
            ),
        }
        try:
            _print(summary, self._options["json"])
        finally:
            outcomes = [self._save(option, writers[option]) for option in self._paths]
        if not all(outcomes):
            raise typer.Exit(1)

    def _checked(self, option: str, given: str) -> Path:
        path, endings = writable(given), _ENDINGS[option]
        source = Path("/dev/stdin" if self._options["table"] == "-" else self._options["table"])
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{_flag(option)} would overwrite the table itself, {given!r}.")
        for other, taken in self._paths.items():
            if str(taken).casefold() == str(path).casefold():
                raise InputError(f"{_flag(other)} and {_flag(option)} both name {given!r}.")
        if endings and not given.lower().endswith(endings):
            raise InputError(
                f"{_flag(option)} needs a name that ends in {joined(endings, 'or')}, not {given!r}."
            )
        return path

    def _save(self, option: str, write: Callable[[BinaryIO], Any]) -> bool:
        given = self._options[option]
        try:
            with written_whole(self._paths[option]) as file:
                write(file)
        except Exception as error:
            print(
                printable(f"Error: {given!r} was not written: {cause_of(error)}."), file=sys.stderr
            )
            return False
        print(printable(f"Wrote {given}."), file=sys.stderr)
        return True

    def _page(self, summary: AnySummary, table: LoadedTable) -> str:
        from tenfold.report.page import as_page

        source = "standard input" if (given := self._options["table"]) == "-" else Path(given).name
        source += f", predicting {table.y.name}" * (not self._options.get("column"))
        command = shlex.join(["tenfold", *sys.argv[1:]])
        return as_page(summary, table.X, source=source, command=command, facts=table.account)

    @property
    def _separator(self) -> str:
        return "\t" if self._options["predictions"].lower().endswith(".tsv") else ","


def _print(summary: AnySummary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(as_plain_data(summary), indent=2, allow_nan=False), flush=True)
    else:
        console = Console()
        show(summary, console if console.is_terminal else Console(width=120))


def _write_model(result: Any, table: LoadedTable, file: BinaryIO, time_limit: str | None) -> None:
    if held_interrupts.get():
        # Whoever pressed Ctrl-C wants no further fit, nor an older model lost to a hasty winner.
        raise FitError("the run was interrupted")
    # It imports the engines, which a plain statistic does without.
    from tenfold.cli.saving import write_model

    write_model(result, table, file, time_limit)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
