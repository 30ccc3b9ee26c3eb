"""The fit of one large pair of classes, from zero or from the fit on all rows."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.svm.dual import STALLS, Solution, from_zero, solve_dual
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.smo import SNAP, Dual, survey
from tenfold.engines.svm.workspace import Workspace
from tenfold.engines.table import Declined

# A decision value is trusted to this many times the tolerance.
DOUBT = 10
_MOST_IN_DOUBT = 0.02
_TIGHTER, _BRIEF = 0.01, 0.02
# The rows near the margin are first solved to this many times the tolerance.
_ROUGH = 20
_NEAR_SHARE, _NEAR_PER_FREE_ROW = 0.3, 3


class Pair(NamedTuple):
    """The table's rows of two classes, signed +1 for the first class and -1 for the second."""

    rows: Ints
    signs: Floats


class Decisions(NamedTuple):
    values: Floats
    leeway: float


class Anchor:
    """A pair's fit on all its rows, with the nearest to the margin first."""

    def __init__(self, dual: Dual) -> None:
        self.gap, self.intercept, self.leeway, self.n_free = survey(dual)
        order = np.argsort(np.abs(dual.residuals - self.intercept), kind="stable")
        self.dual = dual.part(order)
        self.signs = np.sign(self.dual.low + self.dual.high)

    @cached_property
    def at_bound(self) -> Mask:
        return self.dual.coefficients == self.dual.low + self.dual.high

    def moved_to(self, work: Workspace, points: Points, tol: float, n_threads: int) -> "Anchor":
        """The fit to other points, which differ from its own by little more than rounding."""
        dual = self.dual.part(np.arange(len(self.signs)))
        sums = work.expansion(points, dual.rows, dual.coefficients, dual.rows, True, n_threads)
        dual.residuals[:] = self.signs - sums
        if math.isnan(solve_dual(work, points, dual, tol, 1, n_threads).intercept):
            raise Declined(STALLS)
        return Anchor(dual)

    def polished(self, work: Workspace, points: Points, tol: float, n_threads: int) -> "Anchor":
        dual = self.dual.part(np.arange(len(self.signs)))
        solve_dual(work, points, dual, tol, _BRIEF, n_threads)
        return Anchor(dual)


def fit_from_zero(
    work: Workspace, points: Points, pair: Pair, bounds: Floats, tol: float, n_threads: int = 1
) -> tuple[Dual, Solution]:
    """`bounds` has one for each row of the table. Rows with a bound of zero take no part."""
    members = np.flatnonzero(bounds[pair.rows])
    dual = from_zero(pair.rows[members], pair.signs[members], bounds[pair.rows[members]])
    solution = solve_dual(work, points, dual, tol, 1, n_threads)
    if math.isnan(solution.intercept):
        raise Declined(STALLS)
    return dual, solution


def decide(
    work: Workspace,
    points: Points,
    pair: Pair,
    bounds: Floats,
    tol: float,
    queries: Ints,
    anchor: Anchor | None,
    same_kernel: bool,
) -> Decisions:
    """Decision values at `queries`, of the fit to the rows whose bound is above zero."""

    def values(dual: Dual, intercept: float) -> Floats:
        return intercept + work.expansion(points, dual.rows, dual.coefficients, queries, False)

    if anchor is not None:
        start = _from_anchor(work, points, bounds, tol, anchor, same_kernel)
        if found := finish(work, points, start, tol, values):
            return found
    dual, (intercept, leeway) = fit_from_zero(work, points, pair, bounds, tol)
    return Decisions(values(dual, intercept), leeway)


def finish(
    work: Workspace,
    points: Points,
    dual: Dual,
    tol: float,
    values: Callable[[Dual, float], Floats],
) -> Decisions | None:
    """Solve from a start that has seen the test rows, and may keep a trace as large as `tol`.

    The fit counts only if such a trace cannot matter. Else it is made more exactly, and failing
    that there is none.
    """
    for gap, effort in ((tol, 1), (tol * _TIGHTER, _BRIEF)):
        intercept, leeway = solve_dual(work, points, dual, gap, effort)
        if math.isnan(intercept):
            break
        found = values(dual, intercept)
        in_doubt = np.count_nonzero(np.abs(found) < DOUBT * gap)
        if in_doubt <= _MOST_IN_DOUBT * len(found) and has_clear_order(dual, gap):
            return Decisions(found, leeway)
    return None


def has_clear_order(dual: Dual, gap: float) -> bool:
    """Ranking metrics read the order of decision values, so they must spread well past `gap`."""
    signs = np.sign(dual.low + dual.high)
    return bool(np.std((signs - dual.residuals)[signs != 0]) > DOUBT**2 * gap)


def _from_anchor(
    work: Workspace, points: Points, bounds: Floats, tol: float, anchor: Anchor, same_kernel: bool
) -> Dual:
    """A row at its bound stays at its new one, which is larger for a row drawn twice.

    Rows far from the margin seldom move, so the others are solved before those are looked at.
    """
    old, limits = anchor.dual, bounds[anchor.dual.rows]
    sizes = np.where(anchor.at_bound, limits, np.minimum(np.abs(old.coefficients), limits))
    coefficients = _balanced(sizes, anchor.signs, limits) * anchor.signs
    members = np.flatnonzero(limits)
    dual = from_zero(old.rows[members], anchor.signs[members], limits[members])
    dual.coefficients[:] = coefficients[members]

    def set_residuals(span: slice) -> None:
        coefficients[members] = dual.coefficients
        weights, base = coefficients, anchor.signs
        changes = coefficients - old.coefficients
        if same_kernel and np.count_nonzero(changes) < np.count_nonzero(coefficients):
            weights, base = changes, old.residuals
        sums = work.expansion(points, old.rows, weights, dual.rows[span])
        dual.residuals[span] = base[members[span]] - sums

    n_near = max(_NEAR_SHARE * len(limits), _NEAR_PER_FREE_ROW * anchor.n_free)
    n_near = int(members.searchsorted(n_near))
    set_residuals(slice(n_near))
    if n_near < len(members):
        solve_dual(work, points, dual.part(slice(n_near)), _ROUGH * tol, _BRIEF)
        set_residuals(slice(n_near, None))
    return dual


def _balanced(sizes: Floats, signs: Floats, limits: Floats) -> Floats:
    """The sizes, with the leading ones of the heavier class cut until both classes weigh alike."""
    excess = (sizes * signs).sum()
    heavy = np.where(signs * excess > 0, sizes, 0)
    sizes = sizes - np.clip(abs(excess) - (heavy.cumsum() - heavy), 0, heavy)
    near = SNAP * limits
    return np.where(sizes < near, 0, np.where(sizes > limits - near, limits, sizes))
