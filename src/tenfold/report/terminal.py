"""A summary as text for the terminal."""

import sys
from collections.abc import Callable
from io import StringIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tenfold.report.outline import AnySummary, outline
from tenfold.report.tables import literal

_TEXT_WIDTH = 120


def as_text(summary: AnySummary) -> str:
    page = StringIO()
    show(summary, Console(file=page, width=_TEXT_WIDTH, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def show(summary: AnySummary, console: Console) -> None:
    said = outline(summary)
    console.print(literal(said.heading, "bold"), end="\n\n")
    for make in said.tables:
        _print_table(console, make)
    if said.verdict is not None:
        console.print(literal(said.verdict, "bold"))
    if said.correction is not None:
        console.print(said.correction)
    for note in summary.notes:
        console.print(Text.assemble(("Note: ", "yellow"), literal(note.message)))
    console.print(literal(f"Method: {said.method}", "dim"))


def _print_table(console: Console, make: Callable[[bool], Table | None]) -> None:
    """A table that is too wide is made again, narrow."""
    unbounded = console.options.update_width(sys.maxsize)
    for narrow in (False, True):
        if (table := make(narrow)) is None:
            return
        # One that is still too wide runs past the edge, since a cut number would mislead.
        table.width = width = console.measure(table, options=unbounded).maximum
        if narrow or width <= console.width:
            console.print(table, crop=False, width=max(console.width, width))
            console.print()
            return
