"""A search's scores along the parameter that it varies most."""

import math
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from tenfold.core.arrays import Floats
from tenfold.core.summary import CandidateSummary, Summary
from tenfold.core.text import metric_words, settings_words, sign_shown, value_words
from tenfold.report.plots.canvas import (
    GREY,
    MOST_LINES,
    Plot,
    label,
    legend,
    plain_numbers,
    tick_words,
)

_MOST_TICKS, _MOST_MARKED = 12, 30
_LEAST_RATIO_FOR_LOGS = 50


def tuning(summary: Summary) -> Plot | None:
    if (search := summary.search) is None or (metric := summary.ranked_by) is None:
        return None
    lines = [line for line in search.candidates if metric in line.scores]
    if len(lines) < 2 or not search.winner.params:
        return None
    along = max(search.winner.params, key=lambda name: _variety(name, lines))
    lines = [line for line in lines if along in line.params]
    best = next(at for at, one in enumerate(lines) if one is search.winner)
    sign = sign_shown(metric)
    scores = np.array([line.scores[metric] for line in lines])
    places, names = _places([line.params[along] for line in lines])
    curves = defaultdict[str, list[int]](list)
    for at in np.argsort(places, kind="stable"):
        curves[settings_words({n: v for n, v in lines[at].params.items() if n != along})].append(at)
    is_crowded = len(curves) > MOST_LINES
    shown = {"": _best_at_each(places, scores)} if is_crowded else curves

    def draw(ax: Axes) -> None:
        if is_crowded:
            ax.scatter(places, sign * scores, 9, GREY, alpha=0.4, linewidths=0, rasterized=True)
        look: dict[str, Any] = {"marker": "o" * (len(set(places)) <= _MOST_MARKED), "markersize": 4}
        handles = [ax.plot(places[own], sign * scores[own], **look)[0] for own in shown.values()]
        spread = search.winner.standard_error or 0
        top = sign * scores[best]
        ax.axhspan(top - spread, top + spread, color=GREY, alpha=0.15, linewidth=0)
        ax.plot(places[best], top, "o", markersize=12, fillstyle="none", color="black")
        if len(shown) > 1:
            legend(ax, handles, [label(words, 32) for words in shown])
        ax.set(xlabel=label(along, 40), ylabel=label(metric_words(metric), 32))
        _mark_places(ax, places, names)
        plain_numbers(ax.yaxis)
        _spare_the_best(ax, summary, scores)

    caption = (
        "Scores before any correction. The ring is the winner, and the band its standard error."
    )
    caption += " The line is the best over the other parameters." * is_crowded
    return Plot("Tuning curve", caption, draw)


def _variety(name: str, lines: Sequence[CandidateSummary]) -> tuple[int, bool]:
    values = [line.params[name] for line in lines if name in line.params]
    return len(set(map(value_words, values))), all(map(_is_number, values))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _places(values: Sequence[Any]) -> tuple[Floats, list[str] | None]:
    """Where each value lies; unless all are numbers, by its place among their names."""
    if all(map(_is_number, values)):
        return np.array(values, dtype=float), None
    words = list(map(value_words, values))
    places = {name: at for at, name in enumerate(dict.fromkeys(words))}
    return np.array([places[name] for name in words], dtype=float), list(places)


def _best_at_each(places: Floats, scores: Floats) -> list[int]:
    order = np.lexsort([-scores, places])
    return order[np.unique(places[order], return_index=True)[1]].tolist()


def _mark_places(ax: Axes, places: Floats, names: Sequence[str] | None) -> None:
    if names is not None:
        ticks = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
        labels = [label(names[at], 16) for at in ticks]
        is_crowded = max(map(len, labels)) * len(labels) > 36
        ax.set_xticks(
            ticks, labels, rotation=35 * is_crowded, ha="right" if is_crowded else "center"
        )
    elif places.min() > 0 and places.max() >= _LEAST_RATIO_FOR_LOGS * places.min():
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter=tick_words, minor_formatter=NullFormatter())
    else:
        plain_numbers(ax.xaxis)
        ax.locator_params("x", integer=not (places % 1).any())


def _spare_the_best(ax: Axes, summary: Summary, scores: Floats) -> None:
    """Candidates far worse than the baseline fall off the plot, or the rest would be one line."""
    metric = summary.ranked_by or ""
    if summary.baseline is None or metric not in summary.baseline.estimates:
        return
    start = summary.baseline.estimates[metric].value
    if (gain := scores.max() - start) > 0 and scores.min() < start - 2 * gain:
        ends = sign_shown(metric) * np.array([start - gain / 2, scores.max() + gain / 5])
        ax.set_ylim(ends.min(), ends.max())
