"""The tables of a report. Each is None where it has nothing to show, and has a `narrow` form."""

import math
from collections.abc import Iterable

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from tenfold.core.summary import Estimate, ModelSummary, Summary
from tenfold.core.text import metric_words, printable, sign_shown

_SCORE_WIDTH = len("[0.000, 0.000]")
_MOST_CLASSES_LISTED, _MOST_CLASSES_CROSSED = 40, 12


def literal(text: str, style: str = "") -> Text:
    """Users' text, with no markup read in it and no control character left to reach a terminal."""
    return Text(printable(text), style)


def scores(summary: Summary, narrow: bool) -> Table:
    separator, has_error_rate = "\n" if narrow else " ", "accuracy" in summary.metrics
    headings = [printable(metric_words(metric)) for metric in summary.metrics]
    table = new_table(
        [
            "model",
            *(
                words.replace(" ", separator) if len(words) > _SCORE_WIDTH else words
                for words in headings
            ),
        ],
        [],
        narrow,
    )
    for heading in (*["error"] * has_error_rate, "time"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("engine", no_wrap=True)

    for line in _lines(summary):
        is_baseline = line is summary.baseline
        absent = Text("-" if line.error is None else "failed", "" if line.error is None else "red")
        cells = [
            score_text(
                line.estimates[metric], sign_shown(metric), decimals_of(metric, summary), separator
            )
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


def optimism(summary: Summary, narrow: bool) -> Table | None:
    table = new_table(["metric", "of"], ["apparent", "out-of-bag", "optimism", "corrected"], narrow)
    calibrated = (metric for line in summary.models for metric in line.calibration)
    for metric in dict.fromkeys([*summary.metrics, *calibrated]):
        sign, decimals = sign_shown(metric), decimals_of(metric, summary)
        for line in summary.models:
            if (
                found := {**line.calibration, **line.estimates}.get(metric)
            ) and found.apparent is not None:
                values = found.apparent, found.out_of_bag, found.optimism, found.value
                cells = ("-" if v is None else f"{sign * v:z.{decimals}f}" for v in values)
                table.add_row(literal(metric_words(metric)), literal(line.name), *cells)
    return table if table.row_count else None


def classes(summary: Summary, narrow: bool, is_crossed: bool = True) -> Table | None:
    """Each class's scores, and beside them the confusion matrix if it is small."""
    report = summary.models[0].classes
    if report is None or len(report.labels) > _MOST_CLASSES_LISTED:
        return None
    labels = [printable(str(label)) for label in report.labels]
    crossed = labels if is_crossed and len(labels) <= _MOST_CLASSES_CROSSED else []
    predicted = [f"as{chr(10) if narrow else ' '}{label}" for label in crossed]
    table = new_table(["held-out class"], ["precision", "recall", "F1", "rows", *predicted], narrow)
    decimals = 0 if np.allclose(report.confusion, report.confusion.round()) else 1
    for at, label in enumerate(labels):
        *ratios, rows = (values[at] for values in report.columns.values())
        counts = (f"{count:,.{decimals}f}" for count in report.confusion[at, : len(crossed)])
        table.add_row(Text(label), *(f"{ratio:.3f}" for ratio in ratios), f"{rows:,.0f}", *counts)
    return table


def calibration(summary: Summary, narrow: bool) -> Table | None:
    estimates = summary.models[0].calibration
    if not (names := [name for name in estimates if name not in summary.metrics]):
        return None
    is_corrected = any(estimates[name].apparent is not None for name in names)
    table = new_table(["", *map(metric_words, names)], [], narrow)
    table.add_row(
        "corrected" if is_corrected else "held-out",
        *(score_text(estimates[name], sign_shown(name), 3, " ") for name in names),
    )
    return table


def differences(summary: Summary, narrow: bool) -> Table | None:
    """The best model's lead over each of the others."""
    if not summary.differences or (metric := summary.ranked_by) is None:
        return None
    best = summary.differences[0].first
    table = new_table(
        [printable(f"lead of {best}"), printable(f"in {metric_words(metric)}")], ["p"], narrow
    )
    for pair in summary.differences:
        if pair.first == best:
            lead = score_text(pair.estimate, 1, decimals_of(metric, summary), " ")
            table.add_row(literal(f"over {pair.second}"), lead, p_text(pair.estimate.p_value))
    return table


def p_text(p_value: float | None) -> str:
    return "-" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def new_table(left: Iterable[str], right: Iterable[str], narrow: bool) -> Table:
    padding = (0, 0 if narrow else 1, 0, 0)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding)
    for heading in left:
        table.add_column(Text(heading), no_wrap=True)
    for heading in right:
        table.add_column(Text(heading), justify="right", no_wrap=True)
    return table


def say_more(table: Table, count: int, things: str) -> None:
    if count > 0:
        table.caption, table.caption_justify = Text(f"and {count:,} more {things}", "dim"), "left"


def _lines(summary: Summary) -> list[ModelSummary]:
    return [*summary.models, *filter(None, [summary.baseline])]


def decimals_of(metric: str, summary: Summary) -> int:
    scored = (line for line in _lines(summary) if metric in line.estimates)
    return decimals_for(metric, (line.estimates[metric].value for line in scored))


def decimals_for(metric: str, values: Iterable[float]) -> int:
    """Three for a share; for a loss in the target's units, enough for four digits."""
    sizes = list(map(abs, values))
    if sign_shown(metric) > 0 or not any(sizes):
        return 3
    return max(0, 3 - math.floor(math.log10(min(filter(None, sizes)))))


def score_text(estimate: Estimate, sign: int, decimals: int, separator: str) -> Text:
    text = Text(f"{sign * estimate.value:z.{decimals}f}")
    if estimate.low is not None and estimate.high is not None:
        low, high = sorted([sign * estimate.low, sign * estimate.high])
        text.append(f"{separator}[{low:z.{decimals}f}, {high:z.{decimals}f}]", "dim")
    return text
