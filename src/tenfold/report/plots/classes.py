"""A classifier's held-out predictions: the confusion matrix, and the curves of its ranking."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import rankdata
from sklearn.metrics import precision_recall_curve, roc_curve

from tenfold.core.arrays import Floats, Mask
from tenfold.core.summary import ModelSummary, Summary
from tenfold.report.plots.canvas import MOST_LINES, Plot, guide, label, legend

_MOST_COUNTED, _MOST_NAMED, _MOST_SHADED = 10, 30, 100
_BINS, _FEWEST_PER_BIN = 10, 15
_STEPS = 300


class _Ranking(NamedTuple):
    """One line of a plot. Its `colour` is the same in all of them."""

    name: str
    colour: str
    is_positive: Mask
    scores: Floats
    weights: Floats
    is_probability: bool


def confusion(line: ModelSummary) -> Plot | None:
    if (report := line.classes) is None:
        return None
    counts, n_classes = report.confusion, len(report.labels)
    if (per_cell := math.ceil(n_classes / _MOST_SHADED)) > 1:
        starts = np.arange(0, n_classes, per_cell)
        counts = np.add.reduceat(np.add.reduceat(counts, starts), starts, axis=1)
    totals = counts.sum(axis=1, keepdims=True)
    # The root lets a small share of mistakes be seen.
    shades = np.sqrt(counts / np.where(totals > 0, totals, 1))

    def draw(ax: Axes) -> None:
        ax.imshow(shades, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
        size = 10 if n_classes <= 5 else 8.5 if n_classes <= 15 else 7
        names = [label(name, 14) for name in report.labels] if n_classes <= _MOST_NAMED else []
        is_crowded = max(map(len, names), default=0) * n_classes > 30
        ax.set_xticks(range(len(names)), names, rotation=90 * is_crowded, size=size)
        ax.set_yticks(range(len(names)), names, size=size)
        ax.set(xlabel="predicted", ylabel="actual")
        ax.grid(False)
        for row, column in np.argwhere(counts > 0) if n_classes <= _MOST_COUNTED else ():
            count = counts[row, column]
            words = f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
            colour = "white" if shades[row, column] > 0.6 else "black"
            fitting = min(size, 330 / n_classes / len(words))
            ax.text(column, row, words, ha="center", va="center", color=colour, size=fitting)

    caption = "Shaded by share of the actual class. A row that was tested again counts once."
    caption += f" Each cell stands for {per_cell} classes a side." * (per_cell > 1)
    return Plot("Confusion matrix", caption, draw, 3.5 if n_classes <= 5 else 4.3)


def curves(summary: Summary) -> Iterator[tuple[str, Plot]]:
    """Of two classes, a line for each of the best models; of more, for the best's hardest ones."""
    rankings = [one for one in _rankings(summary) if _can_be_drawn(one)]
    if not rankings:
        return
    whose = f"for class {summary.positive}"
    if summary.positive is None:
        which = "class" if len(rankings) < MOST_LINES else "of the hardest classes"
        whose = f"for each {which} against the rest"
    caption = f"Hits and false alarms {whose}. The dashed line is chance."
    if summary.scheme == "leave-one-out":
        caption += " Pooled over leave-one-out, the curve can lie too low."
    yield "roc", Plot("ROC curve", caption, partial(_roc, rankings))
    caption = f"How many of the rows found are right, {whose}, as more are found."
    yield "precision-recall", Plot("Precision and recall", caption, partial(_precision, rankings))
    if probable := [one for one in rankings if one.is_probability]:
        caption = "Rows in bins of equal size. Above the dashed line, probabilities are too low."
        yield "calibration", Plot("Calibration", caption, partial(_calibration, probable))


def _rankings(summary: Summary) -> Iterator[_Ranking]:
    models = summary.ranked[: 1 if summary.positive is None else MOST_LINES]
    for place, line in enumerate(models):
        if (held_out := line.held_out) is None or line.classes is None:
            continue
        tested, labels = held_out.first(), line.classes.labels
        classes = {held_out.positive: line.name}
        if len(labels) > 2:
            hardest = np.argsort(line.classes.columns["f1"], kind="stable")[:MOST_LINES]
            classes = {at: str(labels[at]) for at in sorted(hardest)}
        for step, (at, name) in enumerate(classes.items(), place):
            is_probability = tested.probabilities is not None
            scores = tested.leaning if tested.probabilities is None else tested.probabilities[:, at]
            if scores is not None:
                is_positive = tested.actual == at
                yield _Ranking(
                    name, f"C{step}", is_positive, scores, tested.weights, is_probability
                )


def _can_be_drawn(ranking: _Ranking) -> bool:
    sides = np.bincount(ranking.is_positive, ranking.weights, 2)
    return bool(sides.all() and np.isfinite(ranking.scores).all())


def _roc(rankings: Sequence[_Ranking], ax: Axes) -> None:
    def points(one: _Ranking) -> Sequence[Floats]:
        return roc_curve(one.is_positive, one.scores, sample_weight=one.weights)[:2]

    guide(ax, (0, 0), 1)
    _lines(ax, rankings, points)
    ax.set(xlabel="false positive rate", ylabel="true positive rate")


def _precision(rankings: Sequence[_Ranking], ax: Axes) -> None:
    def points(one: _Ranking) -> Sequence[Floats]:
        precision, recall, _ = precision_recall_curve(
            one.is_positive, one.scores, sample_weight=one.weights, drop_intermediate=True
        )
        return recall, precision

    _lines(ax, rankings, points, drawstyle="steps-post")
    ax.set(xlabel="recall", ylabel="precision")


def _calibration(rankings: Sequence[_Ranking], ax: Axes) -> None:
    def points(one: _Ranking) -> Sequence[Floats]:
        n_bins = np.clip(len(one.scores) // _FEWEST_PER_BIN, 2, _BINS)
        # By mean rank, rows that tie share a bin.
        bins = ((rankdata(one.scores) - 1) * n_bins // len(one.scores)).astype(np.intp)
        sizes = np.bincount(bins, one.weights)
        return [
            np.bincount(bins, one.weights * values)[sizes > 0] / sizes[sizes > 0]
            for values in (one.scores, one.is_positive)
        ]

    guide(ax, (0, 0), 1)
    _lines(ax, rankings, points, marker="o", markersize=4, linewidth=1.3)
    ax.set(xlabel="predicted probability", ylabel="observed share")


def _lines(
    ax: Axes,
    rankings: Sequence[_Ranking],
    points: Callable[[_Ranking], Sequence[Floats]],
    **look: Any,
) -> None:
    handles = [
        ax.plot(*_thinned(*points(one)), color=one.colour, zorder=3 - at / 10, **look)[0]
        for at, one in enumerate(rankings)
    ]
    legend(ax, handles, [label(one.name, 18) for one in rankings])
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Only the points at which the curve enters or leaves a cell too small to see."""
    moves = np.diff(np.floor(_STEPS * np.array([x, y]))).any(axis=0)
    kept = np.r_[True, moves] | np.r_[moves, True]
    return x[kept], y[kept]
