"""A summary on standard output."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rich.console import Console

from tenfold.core.summary import BootstrapSummary, Note, Summary
from tenfold.report.plain_data import as_plain_data
from tenfold.report.terminal import show
from tenfold.tables.load import LoadedTable
from tenfold.tasks.reported import Reported


class Output:
    """Where the options send a result."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options

    def write(self, result: Reported[Any], table: LoadedTable, notes: Sequence[Note]) -> None:
        """`notes` come before the result's own."""
        summary = replace(result.summary, notes=[*notes, *result.notes])
        print_summary(summary, self._options["json"])


def print_summary(summary: Summary | BootstrapSummary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(as_plain_data(summary), indent=2, allow_nan=False))
    else:
        console = Console()
        show(summary, console if console.is_terminal else Console(width=120))
