"""For rows in time order: the variance of a circular block bootstrap of their effects.

A draw is a sum of blocks that start anywhere, so its variance is known without drawing any.
"""

import math

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence
from tenfold.inference.row_variance import (
    row_variance,
    skew_slope,
    variance_of_mean,
    without_rounding,
)
from tenfold.inference.spread import Spread

# For the fit on all rows not being among those tested; chosen from the coverage study.
_ALLOWANCE = 1.2
_MOST_CORRELATION = 0.97
_FEWEST_BLOCKS = 3


def block_bootstrap(evidence: Evidence, design: Design) -> Spread | None:
    if evidence.effects is None or design.times is None:
        return None
    defined = ~np.isnan(evidence.effects)
    places = np.unique(design.times[defined], return_inverse=True)[1]
    if (count := places.max(initial=0) + 1) < 2:
        return None
    effects = evidence.effects[defined]
    series = np.bincount(places, effects - effects.mean()) / len(effects)
    length = block_length(series)
    running = np.cumsum(np.concatenate([[0], series, series[:length]]))
    blocks = running[length : length + count] - running[:count]
    variance = np.square(blocks).sum() / length / (1 - length / count)
    variance *= _ALLOWANCE
    # Few blocks can agree by chance; neither the test periods nor the rows then hide their spread.
    by_rows = row_variance(evidence, design)
    variance = max(
        variance, variance_of_mean(evidence.defined_scores), by_rows.variance if by_rows else 0.0
    )
    return Spread(
        "block-bootstrap",
        evidence.value,
        without_rounding(variance, evidence),
        freedom=float(min(count - 1, 1.5 * (count / length - 1))),
        slope=skew_slope(blocks),
        has_reach=True,
    )


def block_length(series: Floats) -> int:
    """Twice the length that is best for a variance under AR(1), and at least the root of the count.

    An interval needs less bias than a variance does, and dependence can outlast an AR(1)'s.
    """
    count, squares = len(series), series @ series
    correlation = np.clip(series[1:] @ series[:-1] / (squares or 1), 0, _MOST_CORRELATION)
    best = float(np.cbrt(6 * count * (correlation / (1 - correlation**2)) ** 2))
    return max(1, min(math.ceil(max(2 * best, math.sqrt(count))), count // _FEWEST_BLOCKS))
