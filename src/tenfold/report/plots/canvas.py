"""What all plots share: their form, users' names as plain text, and the way into a page."""

import warnings
from collections.abc import Callable, Sequence
from io import StringIO
from typing import Any, NamedTuple

from matplotlib import rcsetup, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tenfold.core.text import printable, shortened

GREY = "#7b8494"
# In inches. On a phone the text is then still about its own size.
WIDTH, _HEIGHT = 4.5, 3.5
MOST_LINES = 6

_INK, _FAINT = "#384152", "#e6e9ef"
_PAGE_STYLE: dict[str, Any] = {
    "axes.prop_cycle": rcsetup.cycler(
        color=["#2456d6", "#e07000", "#0b8f7d", "#b0309f", "#8a6d00", "#27a5e0"]
    ),
    "axes.axisbelow": True,
    "axes.edgecolor": "#b9c0cc",
    "axes.grid": True,
    "axes.labelcolor": _INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": _FAINT,
    "legend.edgecolor": "none",
    "legend.fontsize": 9.5,
    "lines.linewidth": 1.8,
    "text.color": _INK,
    **{f"{axis}tick.color": _INK for axis in "xy"},
    **{f"{axis}tick.{kind}.size": 0 for axis in "xy" for kind in ("major", "minor")},
    # The browser sets the text, in fonts that have the glyphs which Matplotlib's lacks.
    "svg.fonttype": "none",
    "svg.hashsalt": "tenfold",
}
_LARGE = (1e9, "bn"), (1e6, "M"), (1e3, "k")
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Plot(NamedTuple):
    title: str
    caption: str
    draw: Callable[[Axes], None]
    height: float = _HEIGHT


def as_svg(plot: Plot) -> str:
    """An element for a page. The user's own Matplotlib settings have no bearing on it."""
    with style.context(["default", _PAGE_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, text = Figure((WIDTH, plot.height), layout="constrained"), StringIO()
        plot.draw(figure.add_subplot())
        figure.savefig(text, format="svg", dpi=160, metadata=_NO_METADATA, transparent=True)
    return "<svg" + text.getvalue().partition("<svg")[2]


def height_of(n_lines: int) -> float:
    """For a plot with a name on each line."""
    return max(1.9, 0.8 + 0.27 * n_lines)


def label(name: object, longest: int = 24) -> str:
    """A user's name, short, and with no dollar sign left to start a formula."""
    return shortened(printable(str(name)), longest).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """The labels are set afterwards, since Matplotlib would hide any that starts with `_`."""
    box = ax.legend(handles, ["-"] * len(labels), handlelength=1.4, loc="best")
    for text, words in zip(box.get_texts(), labels, strict=True):
        text.set_text(words)


def plain_numbers(*axes: Axis) -> None:
    """Few ticks, each of which can be read without an offset or a factor."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(tick_words)


def tick_words(value: float, _place: float) -> str:
    size, suffix = next((one for one in _LARGE if max(one[0], 1e4) <= abs(value) < 1e15), (1, ""))
    return f"{value / size:z,.9g}{suffix}".replace("-", "−")


def guide(ax: Axes, start: tuple[float, float], slope: float) -> None:
    """A dashed line to read the data against. The axes grow to take in its `start`."""
    ax.axline(start, slope=slope, color=GREY, linestyle=(0, (4, 3)), linewidth=1)
