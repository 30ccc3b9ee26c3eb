"""Estimates with their intervals, one under another; and the spread of a statistic."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from tenfold.core.summary import BootstrapSummary, Estimate, Summary
from tenfold.core.text import metric_words, sign_shown
from tenfold.report import statistics
from tenfold.report.plots.canvas import GREY, Plot, guide, height_of, label, plain_numbers

_MOST_LINES = 30
_BINS = 40


class Line(NamedTuple):
    name: str
    estimate: Estimate
    stands_out: bool


def forest(
    title: str, caption: str, lines: Sequence[Line], axis: str, sign: int = 1, zero: bool = False
) -> Plot:
    """With `zero`, the intervals are to be read against it."""

    def draw(ax: Axes) -> None:
        for at, (_, estimate, stands_out) in enumerate(lines):
            colour = "C0" if stands_out else GREY
            if estimate.low is not None and estimate.high is not None:
                ends = [sign * estimate.low, sign * estimate.high]
                ax.plot(ends, [at, at], color=colour, linewidth=3, alpha=0.45)
            ax.plot(sign * estimate.value, at, "o", color=colour, markersize=6)
        if zero:
            guide(ax, (0, 0), math.inf)
        ax.set_yticks(range(len(lines)), [label(line.name) for line in lines])
        ax.set(ylim=(len(lines) - 0.4, -0.6), xlabel=axis)
        plain_numbers(ax.xaxis)

    return Plot(title, caption, draw, height_of(len(lines)))


def scores(summary: Summary, metric: str) -> Plot | None:
    lines = [
        Line(model.name, model.estimates[metric], model is not summary.baseline)
        for model in filter(None, [*summary.ranked[:_MOST_LINES], summary.baseline])
        if metric in model.estimates
    ]
    words, sign = metric_words(metric), sign_shown(metric)
    caption = f"With {summary.level * 100:g}% intervals."
    if metric == summary.ranked_by:
        caption += f" Further {'right' if sign > 0 else 'left'} is better."
    return forest(f"Scores by {words}", caption, lines, label(words, 40), sign) if lines else None


def differences(summary: Summary) -> Plot | None:
    if not summary.differences:
        return None
    best = summary.differences[0].first
    lines = [
        Line(f"over {pair.second}", pair.estimate, pair.estimate.excludes(0))
        for pair in summary.differences
        if pair.first == best
    ]
    caption = "A grey lead may be chance: its interval takes in zero."
    axis = label(f"lead in {metric_words(summary.ranked_by or '')}", 40)
    return forest(f"Lead of {best}", caption, lines[:_MOST_LINES], axis, zero=True)


def coefficients(summary: BootstrapSummary) -> Plot | None:
    slopes = statistics.slopes(summary)
    if len(summary.statistics) == 1 or not slopes:
        return None
    shown = sorted(slopes[:_MOST_LINES], key=lambda line: -line.estimate.value)
    lines = [Line(one.name, one.estimate, one.estimate.excludes(0)) for one in shown]
    caption = "Each is per unit of its own column. A grey one may be zero."
    if len(slopes) > len(shown):
        caption += f" These are the {len(shown)} clearest of {len(slopes):,}."
    return forest("Coefficients", caption, lines, "coefficient", zero=True)


def replicates(summary: BootstrapSummary) -> Plot | None:
    line, sign = summary.statistics[0], statistics.sign_of(summary)
    if line.replicates is None or not len(line.replicates):
        return None
    values, estimate = sign * line.replicates, line.estimate
    value = sign * estimate.value
    ends = [sign * end for end in (estimate.low, estimate.high) if end is not None]

    def draw(ax: Axes) -> None:
        # A few wild replicates, as of a ratio, would squeeze the rest into one bar.
        shown = [*np.quantile(values, [0.001, 0.999]), value, *ends]
        margin = 0.02 * max(np.ptp(shown), 1e-6 * (abs(value) or 1))
        counts, edges = np.histogram(values, _BINS, (min(shown) - margin, max(shown) + margin))
        ax.stairs(counts, edges, fill=True, color="C0", alpha=0.75)
        if ends:
            ax.axvspan(min(ends), max(ends), color="C0", alpha=0.1, linewidth=0)
        ax.axvline(value, color="C1")
        ax.set(xlabel=label(statistics.name_of(line, summary), 40), ylabel="resamples")
        plain_numbers(ax.xaxis, ax.yaxis)

    caption = "The line is the value on the data" + (", and the band its interval." * bool(ends))
    return Plot("The statistic on each resample", caption.rstrip(".") + ".", draw)
