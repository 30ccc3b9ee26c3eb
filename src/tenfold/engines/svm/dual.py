"""One two-class problem, solved a working set at a time, so that memory stays linear in the rows."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact
from tenfold.engines.selection import smallest_first
from tenfold.engines.svm.kernel import Points, add_expansion, add_rows, make_tile
from tenfold.engines.svm.smo import optimize_set, snapped

_SET_SIZE = 2048
_MOST_STEPS_PER_ROW, _FEWEST_STEPS_ALLOWED = 1000, 10_000_000


class Dual(NamedTuple):
    """The table `rows` in the problem, and the terms that `smo` describes for each of them."""

    rows: Ints
    low: Floats
    high: Floats
    coefficients: Floats
    residuals: Floats


@exact
def solve_dual(points: Points, dual: Dual, tol: float) -> float:
    """Move the coefficients until the gap is under `tol`. Returns the intercept, or NaN."""
    n_rows = len(dual.rows)
    capacity = min(n_rows, _SET_SIZE)
    tile, cache = make_tile(points, capacity), np.empty(capacity * capacity, np.float32)
    moved = np.zeros(n_rows, np.bool_)
    steps_left = max(_MOST_STEPS_PER_ROW * n_rows, _FEWEST_STEPS_ALLOWED)
    while steps_left > 0:
        top, bottom = _extremes(dual)
        if top - bottom < tol:
            return _intercept(dual, top, bottom)
        if not math.isfinite(top - bottom):
            break
        chosen = _working_set(dual, top, bottom, moved, capacity)
        rows, before = dual.rows[chosen], dual.coefficients[chosen]
        after = before.copy()
        # Finishing a set is wasted if the rows outside it will upset it again.
        set_tol = 0.9 * tol if len(chosen) == n_rows else max(0.5 * tol, 0.1 * (top - bottom))
        add_rows(tile, points, rows, 1)
        n_steps = optimize_set(
            points,
            rows,
            tile,
            cache,
            dual.low[chosen],
            dual.high[chosen],
            after,
            dual.residuals[chosen],
            set_tol,
            steps_left,
        )
        add_rows(tile, points, rows, -1)
        steps_left -= n_steps + n_rows // 100 + 1000

        n_moved = 0
        moved[:] = False
        for place, at in enumerate(chosen):
            if after[place] != before[place]:
                dual.coefficients[at], moved[at] = after[place], True
                rows[n_moved], before[n_moved] = rows[place], before[place] - after[place]
                n_moved += 1
        add_expansion(points, rows[:n_moved], before[:n_moved], dual.rows, dual.residuals, cache)
    return math.nan


@exact
def balance(dual: Dual, order: Ints) -> None:
    """Make the coefficients sum to zero by shrinking some towards it, the first in `order` first."""
    excess = 0.0
    for coefficient in dual.coefficients:
        excess += coefficient
    for at in order:
        coefficient = dual.coefficients[at]
        if coefficient * excess > 0:
            cut = coefficient if abs(coefficient) < abs(excess) else excess
            dual.coefficients[at] = snapped(coefficient - cut, dual.low[at], dual.high[at])
            excess -= cut


@exact
def _extremes(dual: Dual) -> tuple[float, float]:
    """The largest residual of a row that can rise, and the smallest of one that can fall."""
    top, bottom = -math.inf, math.inf
    for at, residual in enumerate(dual.residuals):
        top = max(top, residual if dual.coefficients[at] < dual.high[at] else -math.inf)
        bottom = min(bottom, residual if dual.coefficients[at] > dual.low[at] else math.inf)
    return top, bottom


@exact
def _intercept(dual: Dual, top: float, bottom: float) -> float:
    """Rows strictly inside their bounds fix it; without any, it is the middle of its range."""
    total, n_free = 0.0, 0
    for at, coefficient in enumerate(dual.coefficients):
        if dual.low[at] < coefficient < dual.high[at]:
            total += dual.residuals[at]
            n_free += 1
    return total / n_free if n_free else (top + bottom) / 2


@exact
def _working_set(dual: Dual, top: float, bottom: float, moved: np.ndarray, capacity: int) -> Ints:
    """Free rows that have just moved, which prevents zigzags, and the worst rows on each side."""
    n_rows = len(dual.rows)
    if n_rows <= capacity:
        return np.arange(n_rows)
    chosen, taken, size = np.empty(capacity, np.intp), np.zeros(n_rows, np.bool_), 0
    for at in range(n_rows):
        if (
            moved[at]
            and dual.low[at] < dual.coefficients[at] < dual.high[at]
            and size < capacity // 2
        ):
            chosen[size], taken[at] = at, True
            size += 1
    keys, candidates = np.empty(n_rows), np.empty(n_rows, np.intp)
    for side in range(2):
        count = 0
        for at in range(n_rows):
            can_move = (
                dual.coefficients[at] > dual.low[at]
                if side
                else dual.coefficients[at] < dual.high[at]
            )
            keys[count], candidates[count] = dual.residuals[at] * (2 * side - 1), at
            count += can_move and not taken[at]
        quota = min(count, (capacity - size) // (2 - side))
        smallest_first(keys[:count], candidates[:count], quota)
        for at in candidates[:quota]:
            chosen[size], taken[at] = at, True
            size += 1
    return chosen[:size]
