"""The fit of one pair of classes, from zero or from the fit on all rows."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.svm.dual import balance, extremes, solve_dual
from tenfold.engines.svm.kernel import Points, add_expansion
from tenfold.engines.svm.smo import Dual
from tenfold.engines.table import Declined

_AS_STORED = np.empty(0, dtype=np.float32)
# A decision value is trusted to this many times the tolerance.
_DOUBT = 10
_MOST_IN_DOUBT = 0.02
_TIGHTER = 0.01
_RESIDUE = 1e-8
_STEPS_PER_ROW, _FEWEST_STEPS = 1000, 1_000_000


class Pair(NamedTuple):
    """The table's rows of two classes, signed +1 for the first class and -1 for the second."""

    rows: Ints
    signs: Floats


class Anchor(NamedTuple):
    """A pair's fit on all its rows. `by_margin` orders them, the nearest to the margin first."""

    coefficients: Floats
    at_bound: Mask
    residuals: Floats
    by_margin: Ints


class Decisions(NamedTuple):
    """With no row strictly inside its bounds, any intercept in a range `leeway` wide is optimal."""

    values: Floats
    leeway: float


def fit_anchor(points: Points, pair: Pair, bounds: Floats, tol: float) -> Anchor:
    """Rows with a bound of zero get no coefficient here, and none in any resample."""
    dual = _from_zero(pair, bounds, np.arange(len(bounds)))
    intercept = _solve(points, dual, tol)
    by_margin = np.argsort(np.abs(dual.residuals - intercept), kind="stable")
    return Anchor(dual.coefficients, np.abs(dual.coefficients) == bounds, dual.residuals, by_margin)


def decide(
    points: Points,
    pair: Pair,
    bounds: Floats,
    tol: float,
    queries: Ints,
    anchor: Anchor | None,
    same_kernel: bool,
) -> Decisions:
    """Decision values at `queries`, of the fit to the rows whose bound is above zero.

    The anchor has seen the test rows, and a fit that starts from it may keep a trace of them as
    large as `tol`. So that fit counts only if such a trace cannot matter; else the fit is made
    more exactly, and failing that from zero.
    """
    members = np.flatnonzero(bounds)
    if anchor is not None:
        dual = _from_anchor(points, pair, bounds, members, anchor, same_kernel)
        for gap, steps_per_row in ((tol, _STEPS_PER_ROW), (tol * _TIGHTER, _STEPS_PER_ROW // 50)):
            intercept = solve_dual(points, dual, gap, steps_per_row * len(members))
            if not math.isfinite(intercept):
                break
            values = _values(points, dual, intercept, queries)
            in_doubt = np.count_nonzero(np.abs(values) < _DOUBT * gap)
            # Ranking metrics read the order of the values, so their spread must be clear too.
            spread = np.std(pair.signs[members] - dual.residuals)
            if in_doubt <= _MOST_IN_DOUBT * len(values) and spread > _DOUBT**2 * gap:
                return Decisions(values, _leeway(dual))
    dual = _from_zero(pair, bounds, members)
    return Decisions(_values(points, dual, _solve(points, dual, tol), queries), _leeway(dual))


def _leeway(dual: Dual) -> float:
    top, bottom = extremes(dual, _RESIDUE)
    return max(bottom - top, 0.0)


def _from_zero(pair: Pair, bounds: Floats, members: Ints) -> Dual:
    signs = pair.signs[members]
    limits = signs * bounds[members]
    low, high = np.minimum(limits, 0.0), np.maximum(limits, 0.0)
    return Dual(pair.rows[members], low, high, np.zeros(len(members)), signs)


def _from_anchor(
    points: Points, pair: Pair, bounds: Floats, members: Ints, anchor: Anchor, same_kernel: bool
) -> Dual:
    """A row at its bound stays at its new one, which is larger for a row drawn twice."""
    whole = _from_zero(pair, bounds, np.arange(len(bounds)))
    start = np.where(anchor.at_bound, pair.signs * bounds, anchor.coefficients)
    np.clip(start, whole.low, whole.high, out=whole.coefficients)
    balance(whole, anchor.by_margin)

    change, residuals = whole.coefficients, pair.signs
    difference = change - anchor.coefficients
    if same_kernel and np.count_nonzero(difference) < np.count_nonzero(change):
        change, residuals = difference, anchor.residuals
    dual = _from_zero(pair, bounds, members)
    dual.coefficients[:], dual.residuals[:] = whole.coefficients[members], residuals[members]
    sources = np.flatnonzero(change)
    add_expansion(
        points, pair.rows[sources], -change[sources], dual.rows, dual.residuals, _AS_STORED
    )
    return dual


def _solve(points: Points, dual: Dual, tol: float) -> float:
    intercept = solve_dual(points, dual, tol, max(_STEPS_PER_ROW * len(dual.rows), _FEWEST_STEPS))
    if not math.isfinite(intercept):
        raise Declined("the support vector solver does not converge")
    return intercept


def _values(points: Points, dual: Dual, intercept: float, queries: Ints) -> Floats:
    support = np.flatnonzero(dual.coefficients)
    values = np.full(len(queries), intercept)
    add_expansion(
        points, dual.rows[support], dual.coefficients[support], queries, values, points.values
    )
    return values
