"""Sequential minimal optimisation of a small working set, whose kernel rows are cached.

Row i has a coefficient between low[i] and high[i]: from 0 up for the first class, and from 0 down
for the second. Its residual is its label, ±1, less the kernel expansion there. At the optimum no
row that can rise has a larger residual than a row that can fall.
"""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact, exact_inline
from tenfold.engines.lanes import multiply_add
from tenfold.engines.svm.kernel import BLOCK, RBF, Points, kernel_block, set_rows
from tenfold.engines.svm.lanes import WIDTH, store

# A place in the set fits in the low bits of a float32, so one integer maximum finds the best row.
LARGEST_SET = 8192
# A coefficient this near to a bound, as a share of its range, is there but for rounding.
SNAP = 1e-12
# Between equal rows the curvature is rounding error, so it has a floor, relative to the kernel.
_FLATTEST = np.float32(1e-6)
_ZERO = np.float32(0)
_RESIDUE = 1e-8


class Dual(NamedTuple):
    """The table `rows` in a problem or a working set, and those terms for each of them."""

    rows: Ints
    low: Floats
    high: Floats
    coefficients: Floats
    residuals: Floats

    def part(self, places: Ints | slice) -> "Dual":
        rows, *terms = self
        return Dual(rows[places], *(values[places] for values in terms))


@exact
def optimize_set(
    points: Points, dual: Dual, tile: Array, cache: Array, tol: float, most_steps: int
) -> int:
    """Step until the gap between the residuals is under `tol`. Returns the number of steps.

    Rows are ranked to three digits, so it can stop early, and the caller checks the gap.
    """
    rows, low, high, coefficients, residuals = dual
    size, real = len(rows), tile.dtype.type
    width = (size + BLOCK - 1) // BLOCK * BLOCK
    # Measured from a residual that matters, so that single precision keeps the digits that do.
    centre = math.inf
    for at in range(size):
        if coefficients[at] > low[at] and residuals[at] < centre:
            centre = residuals[at]
    if centre == math.inf:
        return 0
    levels, slots = np.empty(width, tile.dtype), np.empty(width, np.intp)
    diagonal = np.empty(width, cache.dtype)
    can_rise, can_fall = np.empty(width, cache.dtype), np.empty(width, cache.dtype)
    best = np.int32(0)
    for at in range(width):
        levels[at] = can_rise[at] = can_fall[at] = 0
        slots[at], diagonal[at] = -1, 1
        if at < size:
            levels[at] = residuals[at] - centre
            can_rise[at], can_fall[at] = coefficients[at] < high[at], coefficients[at] > low[at]
            for _ in range(points.degree if points.degree != RBF else 0):
                diagonal[at] *= points.norms[rows[at]] + points.coef0
            best = _better(best, np.float32(levels[at]) * can_rise[at], at)
    set_rows(tile, points, rows, np.bool_(True))

    n_steps = n_cells = 0
    while n_steps < most_steps and best >= LARGEST_SET:
        if n_cells + 2 * width > len(cache) and len(cache) < width * width:
            n_cells = 0
            for at in range(width):
                slots[at] = -1
        riser = int(best % LARGEST_SET)
        if slots[riser] < 0:
            slots[riser], n_cells = n_cells, n_cells + width
            _cache_row(points, rows[riser], tile, cache, slots[riser], width)
        risers = np.uint64(slots[riser])

        # The partner is the row whose step would gain most (Fan, Chen and Lin, 2005).
        top, own = levels[riser], diagonal[riser]
        flattest = _FLATTEST * (own + _FLATTEST)
        best = widest = np.int32(0)
        for at in range(width):
            gap = np.float32(top - levels[at]) * can_fall[at]
            gap = gap if gap > _ZERO else _ZERO
            curve = multiply_add(-2, cache[risers + np.uint64(at)], own + diagonal[at])
            best = _better(best, gap * gap / (curve if curve > flattest else flattest), at)
            bits = np.float32(gap).view(np.int32)
            widest = bits if bits > widest else widest
        if np.int32(widest).view(np.float32) < tol or best < LARGEST_SET:
            break
        faller = int(best % LARGEST_SET)
        if slots[faller] < 0:
            slots[faller], n_cells = n_cells, n_cells + width
            _cache_row(points, rows[faller], tile, cache, slots[faller], width)
        fallers = np.uint64(slots[faller])

        shared = np.float64(cache[slots[riser] + faller])
        rise, fall = cache[slots[riser] + riser] - shared, cache[slots[faller] + faller] - shared
        step = (top - levels[faller]) / (rise + fall if rise + fall > flattest else flattest)
        for room in (high[riser] - coefficients[riser], coefficients[faller] - low[faller]):
            step = room if room < step else step
        for at, move in ((riser, step), (faller, -step)):
            value, near = coefficients[at] + move, SNAP * (high[at] - low[at])
            can_rise[at], can_fall[at] = value < high[at] - near, value > low[at] + near
            coefficients[at] = low[at] if not can_fall[at] else value if can_rise[at] else high[at]
        # The faller now has room to rise, so the best riser is above this floor.
        floor = real(levels[faller] + step * fall - tol)
        floor -= real(_FLATTEST * (floor if floor > 0 else -floor) * (tile.itemsize == 4))
        best = np.int32(0)
        for at in range(width):
            change = real(cache[fallers + np.uint64(at)]) - real(cache[risers + np.uint64(at)])
            levels[at] = multiply_add(step, change, levels[at])
            best = _better(best, np.float32(levels[at] - floor) * can_rise[at], at)
        n_steps += 1

    set_rows(tile, points, rows, np.bool_(False))
    for at in range(size):
        residuals[at] += np.float64(levels[at]) - real(residuals[at] - centre)
    return n_steps


@exact
def _cache_row(points: Points, row: int, tile: Array, cache: Array, first: int, width: int) -> None:
    for block in range(width // BLOCK):
        left, right = kernel_block(points, row, tile, block)
        store(cache, first + block * BLOCK, left)
        store(cache, first + block * BLOCK + WIDTH, right)


@exact_inline
def _better(best: np.int32, value: np.float32, place: int) -> np.int32:
    """Positive floats order as their bits do, and negative ones come below them all."""
    key = np.int32((np.float32(value).view(np.int32) & -LARGEST_SET) | place)
    return key if key > best else best


@exact
def survey(dual: Dual) -> tuple[float, float, float, int]:
    """The gap, the intercept, its leeway, and the number of rows strictly inside their bounds.

    Those free rows fix the intercept. Without any, it is the middle of a range `leeway` wide.
    """
    _, low, high, coefficients, residuals = dual
    top = firm_top = -math.inf
    bottom = firm_bottom = math.inf
    total, n_free = 0.0, 0
    for at in range(len(residuals)):
        residual, residue = residuals[at], _RESIDUE * (high[at] - low[at])
        above, below = high[at] - coefficients[at], coefficients[at] - low[at]
        top = residual if (above > 0) & (residual > top) else top
        bottom = residual if (below > 0) & (residual < bottom) else bottom
        firm_top = residual if (above > residue) & (residual > firm_top) else firm_top
        firm_bottom = residual if (below > residue) & (residual < firm_bottom) else firm_bottom
        is_free = (above > 0) & (below > 0)
        total += residual * is_free
        n_free += is_free
    intercept = total / n_free if n_free else (top + bottom) / 2 + total
    return top - bottom, intercept, firm_bottom - firm_top, n_free
