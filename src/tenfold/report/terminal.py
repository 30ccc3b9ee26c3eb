"""A summary as a table for the terminal."""

import math
import sys
from io import StringIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tenfold.core.summary import Estimate, ModelSummary, Summary
from tenfold.core.text import printable

_TEXT_WIDTH = 120
_HEADINGS = {
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "r2": "R²",
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_squared_error": "MSE",
    "neg_mean_absolute_error": "MAE",
    "neg_mean_absolute_percentage_error": "MAPE",
}
_METHODS = {"corrected-t": "corrected t", "wilson": "Wilson, where accuracy never varies"}


def literal(text: str, style: str = "") -> Text:
    """Users' text, with no markup read in it and no control character left to reach a terminal."""
    return Text(printable(text), style)


def as_text(summary: Summary) -> str:
    page = StringIO()
    show(summary, Console(file=page, width=_TEXT_WIDTH, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def show(summary: Summary, console: Console) -> None:
    positive = "" if summary.positive is None else f"; positive class {summary.positive}"
    heading = f"{summary.task.capitalize()} of {summary.n_rows:,} rows by {summary.scheme}"
    console.print(literal(heading + positive, "bold"))
    console.print()

    table = _table(summary, " ")
    unbounded = console.options.update_width(sys.maxsize)
    if console.measure(table, options=unbounded).maximum > console.width:
        table = _table(summary, "\n")
    # A table too wide for the window runs past its edge, since a cut number would mislead.
    table.width = console.measure(table, options=unbounded).maximum
    console.print(table, crop=False, width=max(console.width, table.width))
    console.print()

    methods = {estimate.method for line in _lines(summary) for estimate in line.estimates.values()}
    if used := [words for method, words in _METHODS.items() if method in methods]:
        console.print(
            literal(f"Brackets: {summary.level * 100:g}% interval ({'; '.join(used)}).", "dim")
        )
    for note in summary.notes:
        console.print(Text.assemble(("Note: ", "yellow"), literal(note.message)))


def _lines(summary: Summary) -> list[ModelSummary]:
    return [*summary.models, *filter(None, [summary.baseline])]


def _table(summary: Summary, separator: str) -> Table:
    """`separator` goes between a value and its interval."""
    has_error_rate = "accuracy" in summary.metrics
    gap = 1 if separator == " " else 0
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap, 0, 0))
    table.add_column("model", no_wrap=True)
    for metric in summary.metrics:
        heading = printable(_HEADINGS.get(metric, metric.removeprefix("neg_")))
        table.add_column(Text(heading.replace("balanced ", f"balanced{separator}")), no_wrap=True)
    for heading in (*["error"] * has_error_rate, "time"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("engine", no_wrap=True)

    decimals = {metric: _decimals(metric, _lines(summary)) for metric in summary.metrics}
    for line in _lines(summary):
        is_baseline = line is summary.baseline
        absent = Text("-" if line.error is None else "failed", "" if line.error is None else "red")
        cells = [
            _score(line.estimates[metric], metric, decimals[metric], separator)
            if metric in line.estimates
            else absent
            for metric in summary.metrics
        ]
        if has_error_rate:
            cells.append(Text("-" if line.error_rate is None else f"{line.error_rate:.1%}"))
        cells += [Text("" if is_baseline else f"{line.seconds:.2f} s"), Text(line.engine)]
        name = Text(line.name.replace(" ", separator)) if is_baseline else literal(line.name)
        table.add_row(name, *cells, style="dim" if is_baseline else None)
    return table


def _decimals(metric: str, lines: list[ModelSummary]) -> int:
    """Three for a share; for a loss in the target's units, enough for four digits."""
    sizes = [abs(line.estimates[metric].value) for line in lines if metric in line.estimates]
    if not metric.startswith("neg_") or not any(sizes):
        return 3
    return max(0, 3 - math.floor(math.log10(min(filter(None, sizes)))))


def _score(estimate: Estimate, metric: str, decimals: int, separator: str) -> Text:
    # scikit-learn negates losses so that higher is better; people read them unnegated.
    sign = -1 if metric.startswith("neg_") else 1
    text = Text(f"{sign * estimate.value:z.{decimals}f}")
    if estimate.low is not None and estimate.high is not None:
        low, high = sorted([sign * estimate.low, sign * estimate.high])
        text.append(f"{separator}[{low:z.{decimals}f}, {high:z.{decimals}f}]", "dim")
    return text
