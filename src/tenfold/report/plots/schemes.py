"""A study's schemes: their error, their time, and each model's estimate under them."""

from collections.abc import Iterator, Mapping
from functools import partial

from matplotlib.axes import Axes

from tenfold.core.study import StudySummary
from tenfold.core.text import metric_words, sign_shown
from tenfold.report.plots.canvas import GREY, MOST_LINES, Plot, height_of, label, plain_numbers
from tenfold.report.plots.intervals import Line, forest


def of_schemes(summary: StudySummary) -> Iterator[tuple[str, Plot]]:
    if errors := {line.name: line.errors.rmse for line in summary.schemes if line.errors}:
        draw = partial(_bars, errors, summary.scheme, "root mean squared error")
        caption = "How far its estimates fell from the truth, on samples of the table."
        yield "error", Plot("Error of each scheme", caption, draw, height_of(len(errors)))
    times = {line.name: line.seconds or 0.0 for line in summary.schemes if line.scores}
    draw = partial(_bars, times, summary.scheme, "seconds")
    caption = "For all models, on the whole table."
    yield "time", Plot("Time of each scheme", caption, draw, height_of(len(times)))


def of_models(summary: StudySummary) -> Iterator[tuple[str, Plot]]:
    axis, sign = label(metric_words(summary.metric), 40), sign_shown(summary.metric)
    caption = f"With {summary.level * 100:g}% intervals, from the first seed."
    for model in summary.models[:MOST_LINES]:
        lines = [
            Line(line.name, line.scores[model].estimate, line.name == summary.scheme)
            for line in summary.schemes
            if model in line.scores
        ]
        yield f"scores of {model}", forest(f"Scores of {model}", caption, lines, axis, sign)


def _bars(values: Mapping[str, float], chosen: str, axis: str, ax: Axes) -> None:
    colours = ["C0" if name == chosen else GREY for name in values]
    ax.barh(list(values), list(values.values()), 0.55, color=colours)
    ax.set(ylim=(len(values) - 0.4, -0.6), xlabel=axis)
    ax.grid(False, axis="y")
    plain_numbers(ax.xaxis)
