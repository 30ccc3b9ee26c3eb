"""Which plots a summary has."""

from matplotlib.axes import Axes

from tenfold.core.errors import InputError, unknown
from tenfold.core.study import StudySummary
from tenfold.core.summary import BootstrapSummary
from tenfold.report.outline import AnySummary
from tenfold.report.plots import classes, intervals, residuals, schemes, tuning
from tenfold.report.plots.canvas import WIDTH, Plot, label

# A plot on its own has more room than in a page.
_SCALE = 1.3


def plots_of(summary: AnySummary) -> dict[str, Plot]:
    """By kind, the most telling first. Those of one model's predictions are of the best."""
    found: dict[str, Plot | None]
    if isinstance(summary, BootstrapSummary):
        found = {
            "coefficients": intervals.coefficients(summary),
            "replicates": intervals.replicates(summary),
        }
    elif isinstance(summary, StudySummary):
        found = dict([*schemes.of_schemes(summary), *schemes.of_models(summary)])
    else:
        found = {
            "tuning": tuning.tuning(summary),
            "scores": intervals.scores(summary, summary.ranked_by or summary.metrics[0]),
            "differences": intervals.differences(summary),
        }
        for best in summary.ranked[:1]:
            found["confusion"] = classes.confusion(best)
            found.update([*classes.curves(summary), *residuals.residuals(best)])
    return {kind: plot for kind, plot in found.items() if plot is not None}


def draw(summary: AnySummary, kind: str | None, ax: Axes | None) -> Axes:
    if not (plots := plots_of(summary)):
        raise InputError("This result has nothing to plot.")
    if kind is not None and kind not in plots:
        raise unknown("plot of this result called", kind, plots)
    plot = plots[kind or next(iter(plots))]
    if ax is None:
        from matplotlib import pyplot

        size = _SCALE * WIDTH, _SCALE * plot.height
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    plot.draw(ax)
    ax.set_title(label(plot.title, 50))
    return ax
