"""The loss over all rows, as a quadratic about each point that the all-rows descent tried.

A descent without one row stays near those points. Its loss is the quadratic less that row's own, so
it can be retraced, from zero, with no pass over the table.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import as_index, inlined
from tenfold.engines.logistic.vectors import dot

# The gradient is wrong by a fraction of the strain, which this keeps far below the usual `tol`.
MOST_STRAIN = 1e-5


class Expansion(NamedTuple):
    """Flat arrays of sums over rows, one point after another, in the units of the design.

    `places` says where each of a point's numbers is among the slopes.
    """

    places: Ints
    points: Floats
    losses: Floats
    gradients: Floats
    hessians: Floats
    total_weight: float


_NONE = np.empty(0)
NO_EXPANSION = Expansion(_NONE.astype(np.intp), _NONE, _NONE, _NONE, _NONE, 0.0)


@inlined
def complement(
    expansion: Expansion, trial: int, scale: float, slopes: Floats, loss: float, sums: Floats
) -> tuple[float, float]:
    """Turn some rows' loss and `sums` into those of all other rows, times `scale`.

    Returns that loss, and the strain: twice the quadratic term, which the error grows with.
    """
    size, trial = len(expansion.places), min(trial, len(expansion.losses) - 1)
    first, gaps = trial * size, np.empty(size, np.float64)
    for index in range(size):
        gaps[index] = slopes[expansion.places[index]] - expansion.points[first + index]
    whole, strain = expansion.losses[trial], 0.0
    for index in range(size):
        slope, place = expansion.gradients[first + index], expansion.places[index]
        change = dot(expansion.hessians, (first + index) * size, gaps, as_index(0), size)
        sums[place] = (slope + change) * scale - sums[place]
        whole += gaps[index] * (slope + change / 2)
        strain += gaps[index] * change
    return whole * scale - loss, strain * scale
