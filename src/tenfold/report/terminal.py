"""A summary as text for the terminal."""

import sys
from collections.abc import Callable
from io import StringIO
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tenfold.core.study import StudySummary
from tenfold.core.summary import BootstrapSummary, Summary
from tenfold.report import search_tables, statistics, study, tables
from tenfold.report.tables import literal

_Shown = TypeVar("_Shown")

_TEXT_WIDTH = 120


def as_text(summary: Summary | BootstrapSummary | StudySummary) -> str:
    page = StringIO()
    show(summary, Console(file=page, width=_TEXT_WIDTH, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def show(summary: Summary | BootstrapSummary | StudySummary, console: Console) -> None:
    if isinstance(summary, Summary):
        _show_scores(summary, console)
        method = summary.method
    elif isinstance(summary, StudySummary):
        console.print(literal(study.heading(summary), "bold"), end="\n\n")
        for make in (study.by_model, study.by_scheme):
            _print_table(console, summary, make)
        console.print(literal(summary.verdict, "bold"))
        method = summary.method
    else:
        console.print(literal(statistics.heading(summary), "bold"), end="\n\n")
        _print_table(console, summary, statistics.statistics)
        method = statistics.method(summary)
    for note in summary.notes:
        console.print(Text.assemble(("Note: ", "yellow"), literal(note.message)))
    console.print(literal(f"Method: {method}", "dim"))


def _show_scores(summary: Summary, console: Console) -> None:
    heading = f"{summary.task.capitalize()} of {summary.n_rows:,} rows by {summary.scheme}"
    if summary.positive is not None:
        heading += f"; positive class {summary.positive}"
    if summary.threshold is not None:
        heading += f" from a probability of {summary.threshold:g}"
    console.print(literal(heading, "bold"), end="\n\n")

    if summary.search is None:
        shown = [tables.scores, tables.optimism]
        shown += [tables.classes, tables.calibration] * (len(summary.models) == 1)
    else:
        shown = [search_tables.candidates, search_tables.features, tables.scores]
    for make in (*shown, tables.differences):
        _print_table(console, summary, make)
    if summary.verdict is not None:
        console.print(literal(summary.verdict, "bold"))
    if (sentence := search_tables.correction(summary)) is not None:
        console.print(sentence)


def _print_table(
    console: Console, summary: _Shown, make: Callable[[_Shown, bool], Table | None]
) -> None:
    """A table that is too wide is made again, narrow."""
    unbounded = console.options.update_width(sys.maxsize)
    for narrow in (False, True):
        if (table := make(summary, narrow)) is None:
            return
        # One that is still too wide runs past the edge, since a cut number would mislead.
        table.width = width = console.measure(table, options=unbounded).maximum
        if narrow or width <= console.width:
            console.print(table, crop=False, width=max(console.width, width))
            console.print()
            return
