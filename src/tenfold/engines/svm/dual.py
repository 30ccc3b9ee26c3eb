"""One two-class problem, solved a working set at a time, in memory linear in the rows."""

import math

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.jit import exact
from tenfold.engines.selection import smallest_first
from tenfold.engines.svm.kernel import Points, add_expansion, make_tile
from tenfold.engines.svm.smo import LARGEST_SET, Dual, optimize_set, snapped

_FIRST_CAPACITY = 2048
# With this many terms to a kernel value, keeping values beats the cheaper steps of a small set.
_COSTLY_TERMS = 128
# The share of a working set that may go to free rows. With more of them, the set grows.
_FREE_SHARE = 0.75
_QUOTA_PER_WORST_ROW = 16


@exact
def solve_dual(points: Points, dual: Dual, tol: float, steps_left: int) -> float:
    """Step until the gap is under `tol`. Returns the intercept, or NaN on failure."""
    n_rows = len(dual.rows)
    top, bottom = extremes(dual, 0.0)
    capacity = 0
    tile, cache = make_tile(points, capacity), np.empty(capacity * capacity, np.float32)
    moved = np.zeros(n_rows, np.bool_)
    while not top - bottom < tol:
        if steps_left <= 0 or not math.isfinite(top - bottom):
            return math.nan
        needed = _capacity_needed(points, dual)
        if needed > capacity:
            capacity = needed
            tile, cache = make_tile(points, capacity), np.empty(capacity * capacity, np.float32)
        if capacity == n_rows:
            n_steps = optimize_set(points, dual, tile, cache, 0.9 * tol, steps_left)
        else:
            chosen = _working_set(dual, _intercept(dual, top, bottom), moved, capacity)
            part = Dual(
                dual.rows[chosen],
                dual.low[chosen],
                dual.high[chosen],
                dual.coefficients[chosen],
                dual.residuals[chosen],
            )
            # Finishing a set is wasted if the rows outside it will upset it again.
            set_tol = max(0.5 * tol, 0.02 * (top - bottom))
            n_steps = optimize_set(points, part, tile, cache, set_tol, steps_left)
            sources, changes = _take_back(dual, chosen, part.coefficients, moved)
            add_expansion(points, sources, changes, dual.rows, dual.residuals, cache)
        steps_left -= max(n_steps, capacity)
        top, bottom = extremes(dual, 0.0)
    return _intercept(dual, top, bottom)


@exact
def _take_back(dual: Dual, chosen: Ints, coefficients: Floats, moved: Mask) -> tuple[Ints, Floats]:
    """Store a set's coefficients. Returns the rows that moved, and what that adds to residuals."""
    sources, changes = np.empty(len(chosen), np.intp), np.empty(len(chosen))
    n_moved = 0
    moved[:] = False
    for place, at in enumerate(chosen):
        if coefficients[place] != dual.coefficients[at]:
            sources[n_moved] = dual.rows[at]
            changes[n_moved] = dual.coefficients[at] - coefficients[place]
            dual.coefficients[at], moved[at] = coefficients[place], True
            n_moved += 1
    return sources[:n_moved], changes[:n_moved]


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
def _capacity_needed(points: Points, dual: Dual) -> int:
    """Free rows all pull on one another, so they converge slowly unless they move together."""
    n_free = 0
    for at, coefficient in enumerate(dual.coefficients):
        n_free += dual.low[at] < coefficient < dual.high[at]
    is_costly = len(points.values) > _COSTLY_TERMS * len(points.norms)
    capacity = LARGEST_SET if is_costly else _FIRST_CAPACITY
    while capacity < LARGEST_SET and n_free > _FREE_SHARE * capacity:
        capacity *= 2
    return min(capacity, len(dual.rows))


@exact
def _working_set(dual: Dual, intercept: float, moved: Mask, capacity: int) -> Ints:
    """Free rows that have just moved, which prevents zigzags, and rows that would rise or fall."""
    n_rows = len(dual.rows)
    chosen, taken, size = np.empty(capacity, np.intp), np.zeros(n_rows, np.bool_), 0
    for at in range(n_rows):
        is_free = dual.low[at] < dual.coefficients[at] < dual.high[at]
        if moved[at] and is_free and size < _FREE_SHARE * capacity:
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
