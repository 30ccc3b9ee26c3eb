"""One two-class problem, solved a working set at a time, in memory linear in the rows."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.smo import LARGEST_SET, Dual, survey
from tenfold.engines.svm.workspace import Workspace

STEPS_PER_ROW, FEWEST_STEPS = 1000, 1_000_000
STALLS = "the support vector solver does not converge"
_FIRST_CAPACITY, _SCATTERED_CAPACITY = 1024, 2048
# With this many terms to a kernel value, keeping values beats the cheaper steps of a small set.
_COSTLY_TERMS = 128
# The share of a working set that may go to free rows. With more of them, the set grows.
_FREE_SHARE = 0.6
_QUOTA_PER_WORST_ROW = 16
# Finishing a set is wasted if the rows outside it will upset it again.
_GAP_LEFT = 0.1
# Each step rounds the residuals in proportion to the gap that it began with. In single precision
# a wider gap, as a start from an anchor can have, is first narrowed and the residuals made anew.
_WIDEST_SINGLE_GAP = 16


class Solution(NamedTuple):
    """The intercept is NaN if the solver stalled. For `leeway`, see `survey`."""

    intercept: float
    leeway: float


def from_zero(rows: Ints, signs: Floats, bounds: Floats) -> Dual:
    limits = signs * bounds
    low, high = np.minimum(limits, 0.0), np.maximum(limits, 0.0)
    return Dual(rows, low, high, np.zeros(len(rows)), signs.copy())


def solve_dual(
    work: Workspace, points: Points, dual: Dual, tol: float, effort: float = 1, n_threads: int = 1
) -> Solution:
    """Step until the gap is under `tol`, for at most `effort` times the usual number of steps."""
    n_rows = len(dual.rows)
    steps_left = int(effort * max(STEPS_PER_ROW * n_rows, FEWEST_STEPS))
    is_costly = len(points.values) > _COSTLY_TERMS * len(points.norms)
    least = LARGEST_SET if is_costly else _FIRST_CAPACITY
    moved = None
    while True:
        gap, intercept, leeway, n_free = survey(dual)
        if gap < tol:
            return Solution(intercept, leeway)
        if steps_left <= 0 or not math.isfinite(gap + intercept):
            return Solution(math.nan, 0.0)
        # Free rows all pull on one another, so they converge slowly unless they move together.
        capacity = min(max(least, int(n_free / _FREE_SHARE)), LARGEST_SET)
        if len(points.along):
            # Scattered rows do not, so each set is small and made afresh.
            capacity, moved = _SCATTERED_CAPACITY, dual.rows[:0]
        is_whole = n_rows <= min(1.5 * capacity, LARGEST_SET)
        if is_whole and (gap < _WIDEST_SINGLE_GAP or points.values.itemsize == 8):
            steps_left -= max(work.optimize(points, dual, 0.9 * tol, steps_left), n_rows)
            continue
        if is_whole:
            chosen, goal = np.arange(n_rows), _GAP_LEFT * max(_GAP_LEFT * gap, _WIDEST_SINGLE_GAP)
        else:
            chosen, goal = _working_set(dual, intercept, moved, capacity), _GAP_LEFT * gap
        part = dual.part(chosen)
        n_steps = work.optimize(points, part, max(0.7 * tol, goal), steps_left)
        steps_left -= max(n_steps, capacity)
        changes = part.coefficients - dual.coefficients[chosen]
        dual.coefficients[chosen] = part.coefficients
        dual.residuals[:] -= work.expansion(points, part.rows, changes, dual.rows, True, n_threads)
        moved = chosen[changes != 0]


def _working_set(dual: Dual, intercept: float, moved: Ints | None, capacity: int) -> Ints:
    """Free rows that have just moved, which prevents zigzags, and rows that would rise or fall."""
    can_rise, can_fall = dual.coefficients < dual.high, dual.coefficients > dual.low
    is_free = can_rise & can_fall
    kept = is_free.nonzero()[0] if moved is None else moved[is_free[moved]]
    kept = _evenly(kept, int(_FREE_SHARE * capacity) + 1)
    can_rise[kept] = can_fall[kept] = False
    slacks = intercept - dual.residuals
    risers = _candidates(can_rise, slacks, (capacity - len(kept)) // 2)
    can_fall[risers] = False
    fallers = _candidates(can_fall, -slacks, capacity - len(kept) - len(risers))
    return np.concatenate([kept, risers, fallers])


def _candidates(can_move: Mask, slacks: Floats, quota: int) -> Ints:
    violating = (can_move & (slacks < 0)).nonzero()[0]
    if len(violating) <= quota:
        return _least(can_move.nonzero()[0], slacks, quota)[:quota]
    # The worst rows tend to lie together, where moving a few mends them all. So when many rows
    # are in violation, most of the quota is spread evenly over them.
    n_worst = -(-quota // _QUOTA_PER_WORST_ROW)
    ordered = _least(violating, slacks, n_worst)
    return np.concatenate([ordered[:n_worst], _evenly(ordered[n_worst:], quota - n_worst)])


def _least(places: Ints, keys: Floats, count: int) -> Ints:
    """`places`, with the `count` of least key leading."""
    return places if len(places) <= count else places[keys[places].argpartition(count)]


def _evenly(places: Ints, count: int) -> Ints:
    return places if len(places) <= count else places[np.arange(count) * len(places) // count]
