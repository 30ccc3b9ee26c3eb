"""A regressor's held-out predictions against what happened."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from tenfold.core.arrays import Floats
from tenfold.core.summary import ModelSummary
from tenfold.report.plots.canvas import Plot, guide, plain_numbers

_MOST_DOTS = 5_000


def residuals(line: ModelSummary) -> Iterator[tuple[str, Plot]]:
    if line.held_out is None or line.held_out.classes is not None:
        return
    tested = line.held_out.first()
    if not (is_finite := np.isfinite(tested.predicted)).any():
        return
    predicted, actual = tested.predicted[is_finite], tested.actual[is_finite]
    marks = "A dot for each row." if len(actual) <= _MOST_DOTS else "Darker cells hold more rows."
    caption = f"{marks} The dashed line is no error."
    draw = partial(_cloud, predicted, actual, "actual", 1)
    yield "predicted", Plot("Actual against predicted", caption, draw)
    caption = "A bend is a missed pattern; a funnel, uneven errors."
    draw = partial(_cloud, predicted, actual - predicted, "actual less predicted", 0)
    yield "residuals", Plot("Residuals", caption, draw)


def _cloud(predicted: Floats, values: Floats, name: str, slope: int, ax: Axes) -> None:
    """As pixels, whose size in a page does not depend on the rows."""
    if len(values) <= _MOST_DOTS:
        size, alpha = (16, 0.6) if len(values) <= 500 else (8, 0.35)
        ax.scatter(predicted, values, size, "C0", alpha=alpha, linewidths=0, rasterized=True)
    else:
        # A cell with a single row must still be seen.
        shades = ListedColormap(colormaps["Blues"](np.linspace(0.3, 1, 32)))
        ax.hexbin(predicted, values, gridsize=55, bins="log", cmap=shades, rasterized=True)
    middle = float(np.median(predicted))
    guide(ax, (middle, slope * middle), slope)
    ax.set(xlabel="predicted", ylabel=name)
    plain_numbers(ax.xaxis, ax.yaxis)
