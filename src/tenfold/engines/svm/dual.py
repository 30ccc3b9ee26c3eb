"""One two-class problem, solved a working set at a time, in memory linear in the rows."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.jit import exact
from tenfold.engines.selection import smallest_first
from tenfold.engines.svm.kernel import Points, add_expansion, add_rows, make_tile
from tenfold.engines.svm.smo import optimize_set, snapped

_SET_SIZE = 2048
_QUOTA_PER_WORST_ROW = 16


class Dual(NamedTuple):
    """The table `rows` in the problem, and the terms that `smo` describes for each of them."""

    rows: Ints
    low: Floats
    high: Floats
    coefficients: Floats
    residuals: Floats


@exact
def solve_dual(points: Points, dual: Dual, tol: float, steps_left: int) -> float:
    """Step until the gap is under `tol`. Returns the intercept, or NaN on failure."""
    n_rows = len(dual.rows)
    top, bottom = extremes(dual, 0.0)
    capacity = 0 if top - bottom < tol else min(n_rows, _SET_SIZE)
    tile, cache = make_tile(points, capacity), np.empty(capacity * capacity, np.float32)
    moved = np.zeros(n_rows, np.bool_)
    while not top - bottom < tol:
        if steps_left <= 0 or not math.isfinite(top - bottom):
            return math.nan
        chosen = _working_set(dual, _intercept(dual, top, bottom), moved, capacity)
        rows, before = dual.rows[chosen], dual.coefficients[chosen]
        after = before.copy()
        # Finishing a set is wasted if the rows outside it will upset it again.
        set_tol = 0.9 * tol if len(chosen) == n_rows else max(0.5 * tol, 0.02 * (top - bottom))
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
        steps_left -= max(n_steps, capacity)

        n_moved = 0
        moved[:] = False
        for place, at in enumerate(chosen):
            if after[place] != before[place]:
                dual.coefficients[at], moved[at] = after[place], True
                rows[n_moved], before[n_moved] = rows[place], before[place] - after[place]
                n_moved += 1
        add_expansion(points, rows[:n_moved], before[:n_moved], dual.rows, dual.residuals, cache)
        top, bottom = extremes(dual, 0.0)
    return _intercept(dual, top, bottom)


@exact
def balance(dual: Dual, order: Ints) -> None:
    """Make the coefficients sum to zero by shrinking some towards it, in this `order`."""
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
def extremes(dual: Dual, least_room: float) -> tuple[float, float]:
    """The largest residual of a row that can rise, and the smallest of one that can fall.

    A row needs more than `least_room` to move in, as a share of its range.
    """
    top, bottom = -math.inf, math.inf
    for at, residual in enumerate(dual.residuals):
        room = least_room * (dual.high[at] - dual.low[at])
        top = max(top, residual if dual.coefficients[at] < dual.high[at] - room else -math.inf)
        bottom = min(bottom, residual if dual.coefficients[at] > dual.low[at] + room else math.inf)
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
def _working_set(dual: Dual, intercept: float, moved: Mask, capacity: int) -> Ints:
    """Free rows that have just moved, which prevents zigzags, and rows that would rise or fall."""
    n_rows = len(dual.rows)
    if n_rows <= capacity:
        return np.arange(n_rows)
    chosen, taken, size = np.empty(capacity, np.intp), np.zeros(n_rows, np.bool_), 0
    for at in range(n_rows):
        is_free = dual.low[at] < dual.coefficients[at] < dual.high[at]
        if moved[at] and is_free and size < capacity // 2:
            chosen[size], taken[at] = at, True
            size += 1

    slacks, candidates = np.empty(n_rows), np.empty(n_rows, np.intp)
    for falling in range(2):
        limits, sign = (dual.low, 1) if falling else (dual.high, -1)
        count = n_violating = 0
        for at in range(n_rows):
            if dual.coefficients[at] != limits[at] and not taken[at]:
                slacks[count], candidates[count] = sign * (dual.residuals[at] - intercept), at
                n_violating += slacks[count] < 0
                count += 1
        quota = min(count, (capacity - size) // (2 - falling))
        # The worst rows tend to lie together, where moving a few mends them all. So when many rows
        # are in violation, most of the quota is spread evenly over them.
        n_eligible, n_worst = max(quota, n_violating), -(-quota // _QUOTA_PER_WORST_ROW)
        smallest_first(slacks[:count], candidates[:count], n_eligible)
        smallest_first(slacks[:n_eligible], candidates[:n_eligible], n_worst)
        for turn in range(quota):
            place = turn
            if turn >= n_worst:
                place = n_worst + (turn - n_worst) * (n_eligible - n_worst) // (quota - n_worst)
            chosen[size], taken[candidates[place]] = candidates[place], True
            size += 1
    return chosen[:size]
