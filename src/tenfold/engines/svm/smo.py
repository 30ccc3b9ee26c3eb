"""Sequential minimal optimisation of a small working set, whose kernel rows are cached.

Row i has a coefficient between low[i] and high[i]: from 0 up for the first class, and from 0 down
for the second. Its residual is its label, ±1, less the kernel expansion there. At the optimum no
row that can rise has a larger residual than a row that can fall.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import vectorized, vectorized_inline
from tenfold.engines.svm.kernel import RBF, Points, Tile, add_rows, kernel_row

# A place in the set fits in the low bits of a float32, so one integer maximum finds the best row.
LARGEST_SET = 8192
# Between equal rows the curvature is rounding error, so it has a floor, relative to the kernel.
_FLATTEST = np.float32(1e-6)
_ZERO = np.float32(0)
# A coefficient this near to a bound, as a share of its range, is there but for rounding.
_SNAP = 1e-12


class Dual(NamedTuple):
    """The table `rows` in a problem or a working set, and those terms for each of them."""

    rows: Ints
    low: Floats
    high: Floats
    coefficients: Floats
    residuals: Floats


@vectorized
def optimize_set(
    points: Points, dual: Dual, tile: Tile, cache: Array, tol: float, most_steps: int
) -> int:
    """Step until the gap between the residuals is under `tol`. Returns the number of steps."""
    add_rows(tile, points, dual.rows, 1)
    n_steps = _take_steps(points, dual, tile, cache, tol, most_steps)
    add_rows(tile, points, dual.rows, -1)
    return n_steps


@vectorized
def _take_steps(
    points: Points, dual: Dual, tile: Tile, cache: Array, tol: float, most_steps: int
) -> int:
    rows, low, high, coefficients, residuals = dual
    size = len(rows)
    slots, n_cached = np.full(size, -1), 0
    diagonal = np.empty(size, np.float32)
    can_rise, can_fall = np.empty(size, np.float32), np.empty(size, np.float32)
    floor = np.inf
    for at in range(size):
        norm = points.norms[rows[at]]
        diagonal[at] = 1.0 if points.degree == RBF else (norm + points.coef0) ** points.degree
        can_rise[at], can_fall[at] = coefficients[at] < high[at], coefficients[at] > low[at]
        floor = min(floor, residuals[at] if can_fall[at] else np.inf)

    for n_steps in range(most_steps):
        best = np.int32(0)
        for at in range(size):
            best = np.int32(max(best, _key(np.float32(residuals[at] - floor) * can_rise[at], at)))
        if best < LARGEST_SET:
            return n_steps
        riser = int(best % LARGEST_SET)
        if slots[riser] < 0:
            slots[riser], n_cached = n_cached * size, n_cached + 1
            kernel_row(points, rows[riser], tile, size, cache[slots[riser] : slots[riser] + size])
        riser_row = cache[slots[riser] : slots[riser] + size]

        # The partner is the row whose step would gain most (Fan, Chen and Lin, 2005).
        top, own = residuals[riser], diagonal[riser]
        flattest = _FLATTEST * (own + _FLATTEST)
        best = widest = np.int32(0)
        for at in range(size):
            gap = np.float32(top - residuals[at]) * can_fall[at]
            gap = gap if gap > _ZERO else _ZERO
            curvature = own + diagonal[at] - np.float32(2) * riser_row[at]
            curvature = curvature if curvature > flattest else flattest
            best = np.int32(max(best, _key(gap * gap / curvature, at)))
            widest = np.int32(max(widest, np.float32(gap).view(np.int32)))
        if np.int32(widest).view(np.float32) < tol or best < LARGEST_SET:
            return n_steps
        faller = int(best % LARGEST_SET)
        if slots[faller] < 0:
            slots[faller], n_cached = n_cached * size, n_cached + 1
            kernel_row(
                points, rows[faller], tile, size, cache[slots[faller] : slots[faller] + size]
            )
        faller_row = cache[slots[faller] : slots[faller] + size]

        curvature = np.float64(riser_row[riser]) + faller_row[faller] - 2.0 * riser_row[faller]
        step = min(
            (top - residuals[faller]) / max(curvature, float(flattest)),
            high[riser] - coefficients[riser],
            coefficients[faller] - low[faller],
        )
        for at, move in ((riser, step), (faller, -step)):
            coefficients[at] = snapped(coefficients[at] + move, low[at], high[at])
            can_rise[at], can_fall[at] = coefficients[at] < high[at], coefficients[at] > low[at]
        for at in range(size):
            residuals[at] -= step * (np.float64(riser_row[at]) - np.float64(faller_row[at]))
        # Both rows now have room to move back, so the best riser is above this floor.
        floor = min(residuals[riser], residuals[faller]) - tol
    return most_steps


@vectorized_inline
def snapped(coefficient: float, low: float, high: float) -> float:
    near = _SNAP * (high - low)
    return low if coefficient < low + near else high if coefficient > high - near else coefficient


@vectorized_inline
def _key(value: np.float32, place: int) -> np.int32:
    """Positive floats order as their bits do, and negative ones come below them all."""
    return np.int32((np.float32(value).view(np.int32) & -LARGEST_SET) | place)
