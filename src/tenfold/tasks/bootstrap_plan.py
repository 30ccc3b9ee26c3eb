"""How a statistic's data is resampled, and which interval suits that."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.errors import InputError, unknown
from tenfold.core.text import counted
from tenfold.inference.blocks import block_length
from tenfold.inference.replicates import METHODS
from tenfold.resampling.blocks import KINDS, Blocks
from tenfold.resampling.drawing import Drawing
from tenfold.resampling.plan import MOST_RESAMPLES
from tenfold.tasks.samples import Samples

_SPELLINGS = {"studentized": "studentised"}
# Strata with fewer rows than this on average lose a tenth of their variance to a bootstrap.
_SMALL_STRATUM = 10
_FEWEST_RESAMPLES = 2


def check_resamples(n_resamples: Any) -> None:
    if not (
        isinstance(n_resamples, Integral)
        and _FEWEST_RESAMPLES <= int(n_resamples) <= MOST_RESAMPLES
    ):
        raise InputError(
            f"The number of resamples must be a whole number from 2 to {MOST_RESAMPLES:,}, "
            f"not {n_resamples!r}."
        )


def plan_drawing(
    samples: Samples, blocks: Any, length: Any, seed: int, series: Callable[[], Sequence[Floats]]
) -> Drawing:
    """`series` gives the numbers from whose dependence a block's length is chosen."""
    drawing = Drawing(samples.n_rows, samples.groups, samples.strata, seed, sides=samples.sides)
    sizes = drawing.units.stratum_sizes
    if sizes.max() < 2:
        kind = "row" if samples.groups is None else "group"
        where = " in each sample or stratum" * (len(sizes) > 1)
        raise InputError(f"There is only one {kind}{where}, so every resample would be the same.")
    if not (blocks or samples.is_timed or length is not None):
        return drawing
    if samples.groups is not None and not samples.is_timed:
        raise InputError(
            "Groups cannot be drawn in blocks; to put them in order, pass them as time."
        )
    kind = blocks if isinstance(blocks, str) else KINDS[0]
    if kind not in KINDS or not isinstance(blocks, str | bool | None):
        raise unknown("kind of blocks", blocks, KINDS)
    if length is None:
        lengths = np.max([_lengths_for(values, drawing) for values in series()], axis=0)
    elif not (isinstance(length, Integral) and 1 <= int(length) <= sizes.max() // 2):
        raise InputError(
            f"block_length must be a whole number from 1 to half the series' length "
            f"({sizes.max() // 2:,}), not {length!r}."
        )
    else:
        lengths = np.clip(sizes // 2, 1, int(length))
    drawing.blocks = Blocks(kind, lengths)
    return drawing


def choose_interval(method: Any, drawing: Drawing) -> str:
    units = drawing.units
    if method is None:
        n_strata = len(units.stratum_sizes)
        has_small_strata = n_strata > 2 and units.count < _SMALL_STRATUM * n_strata
        is_plain = drawing.blocks is None and drawing.groups is None and not has_small_strata
        return "bca" if is_plain else "widened"
    name = _SPELLINGS.get(str(method).lower(), str(method).lower())
    if name not in METHODS:
        raise unknown("method", method, METHODS)
    if drawing.blocks and name in ("bca", "studentised"):
        raise InputError(
            f"method {name!r} takes rows or groups to be independent; with blocks, use 'widened', "
            "'percentile' or 'basic'."
        )
    return name


def scheme_words(drawing: Drawing, n_resamples: int, samples: Samples) -> str:
    words = counted(n_resamples, "resample")
    if blocks := drawing.blocks:
        about = "up to " if np.ptp(blocks.lengths) else ""
        about += "about " * (blocks.kind == "stationary")
        steps = counted(blocks.longest, "time stamp" if samples.is_timed else "row")
        words += f" in {blocks.kind} blocks of {about}{steps}"
    elif drawing.groups is not None:
        words += f" of {drawing.units.count:,} whole groups"
    n_strata = len(drawing.units.stratum_sizes)
    if n_strata > 1 and not samples.is_paired and n_strata == len(samples.columns):
        return f"{words} within each sample"
    return words + f" within {n_strata:,} strata" * (n_strata > 1)


def _lengths_for(values: Floats, drawing: Drawing) -> list[int]:
    units = drawing.units
    series = drawing.by_unit(values, np.ones(len(values)))[0]
    series = series if units.strata is None else series[units.by_stratum]
    parts = np.split(series, np.cumsum(units.stratum_sizes)[:-1])
    return [block_length(part - part.mean()) for part in parts]
