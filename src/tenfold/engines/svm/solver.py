"""SVC, one pair of classes at a time. A large pair starts from its fit on all rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from threading import Lock
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.resample import Resample, rows_left_out
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.svm.common import Common
from tenfold.engines.svm.leave_one_out import LeaveOneOut
from tenfold.engines.svm.pairs import vote
from tenfold.engines.svm.space import Space
from tenfold.engines.table import Declined, Fold, LeftOut
from tenfold.engines.work import attempt

_SMALLEST_TOL = 1e-8
# An anchor is too far from the fit of a resample with a smaller share of the rows.
_LEAST_SHARE_FOR_ANCHOR = 0.5
_MOST_ANCHORED = 5_000_000
# Coefficients often come to no more than this share of their bounds, in root mean square.
_HOPED_SHARE = 0.2
# With up to this share of pairs within `tol` of each other, AUC was within 0.001 on real tables.
_MOST_UNORDERED, _FEWEST_UNORDERED, _NEAR_MARGIN = 0.04, 5, 10


class SvmSolver(Solver):
    name = "svm"
    responses = frozenset({"predict", "decision_function"})
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "C": allow.number(math.ulp(0), 1e30),
        "kernel": allow.one_of("linear", "poly"),
        "degree": allow.whole(1, 10),
        "gamma": allow.either(allow.positive, allow.one_of("auto")),
        # A negative one can make the problem non-convex, with many optima.
        "coef0": allow.number(0),
        "shrinking": allow.boolean,
        # A looser fit stops at a point that only scikit-learn's own steps would reach.
        "tol": allow.number(math.ulp(0), 1e-3),
        "cache_size": allow.positive,
        "class_weight": allow.class_weight,
        "decision_function_shape": allow.one_of("ovo"),
        "break_ties": allow.boolean,
        "random_state": allow.random_state,
    }
    left_out_at_once = 64
    path = "tenfold.engines.svm.grid:SvmPath"
    prefixes = "tenfold.engines.svm.prefixes:SvmPrefixes"

    def prepare(self, whole: Fold) -> None:
        self.join(Common(self.table, self.n_threads), whole)
        self.keep_space()

    def join(self, common: Common, whole: Fold) -> None:
        """Prepare beside other settings on the same table."""
        estimator = self.estimator
        if estimator.break_ties and estimator.decision_function_shape == "ovo":
            raise Declined("break_ties needs decision_function_shape='ovr'")
        self._common, self._whole, self.cost = common, whole, float(estimator.C)
        self._is_even = whole.sample_weights is None and estimator.class_weight is None
        self.signs_only = self.wanted == {"predict"} and not estimator.break_ties
        tol = max(float(estimator.tol), _SMALLEST_TOL)
        self.pairs = common.distinct_pairs.for_setting(tol, self._is_even, self.n_threads)
        self.features = common.features(estimator, tol)
        fits_memory = len(self.table.target) * len(self.table.classes) <= _MOST_ANCHORED
        self._may_anchor = fits_memory and self.pairs.any_large
        # "balanced" gives every row a new bound when one is left out.
        self._may_leave_out = fits_memory and estimator.class_weight != "balanced"
        self._leave_one_out: LeaveOneOut | None = None
        self._space: Space | None = None
        self._shares: Floats | None = None
        self._anchors_are_due, self._lock = False, Lock()

    def keep_space(self) -> None:
        """Spend memory on the whole table's kernel. Without it there will be no anchors."""
        self._space = self.features.whole_space(self._whole)

    def expect(self, batch: Sequence[Resample]) -> None:
        is_left_out = rows_left_out(batch) is not None
        if self._may_leave_out and is_left_out:
            self._may_leave_out = False
            with suppress(Declined):
                self._leave_one_out = self._start_leaving_out()
        least = _LEAST_SHARE_FOR_ANCHOR * len(self.table.target)
        if self._may_anchor and self._space and any(one.n_train >= least for one in batch):
            self._may_anchor, self._anchors_are_due = False, True
        # Leave-one-out has anchors of its own, and seldom comes to need these.
        if not (is_left_out and self._leave_one_out):
            self._fit_due_anchors()

    def solve(self, fold: Fold) -> Responses:
        return self.solve_in(fold, self.features.space(fold.counts, fold.columns))

    def solve_in(self, fold: Fold, space: Space) -> Responses:
        pairs, bounds = self.pairs, self.bounds(fold, self.cost)
        likely = merged = pairs.merged(bounds)
        has_most_rows = int(np.count_nonzero(fold.counts)) >= _LEAST_SHARE_FOR_ANCHOR * len(bounds)
        if pairs.any_large:
            self._fit_due_anchors()
        if has_most_rows and self._shares is not None:
            likely = merged * self._shares
        points = space.points(self.table.target, bounds, pairs.tol, likely)
        which, same_kernel = pairs.among(fold), space is self._space
        runs = pairs.decide(
            which, points, merged, fold.rows, has_most_rows, same_kernel, self.signs_only
        )
        return self.respond(runs, fold.seen)

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        if self._leave_one_out is None:
            raise Declined("there is no fit on all rows")
        values, is_solved = self._leave_one_out.values(
            left_out, self.wanted == {"predict"}, not self.estimator.break_ties
        )
        return self._responses(values, np.arange(len(self.table.classes))), is_solved

    def respond(self, runs: Iterable[Floats], seen: Ints) -> Responses:
        """From the pairs' decision values, for one run of the queries after another."""
        first, *rest = (self._responses(values, seen) for values in runs)
        if rest:
            first = {name: np.concatenate([run[name] for run in (first, *rest)]) for name in first}
        if len(seen) == 2 and "decision_function" in self.wanted:
            _check_order(first["decision_function"], self.pairs.tol)
        return first

    def _start_leaving_out(self) -> LeaveOneOut:
        whole, features = self._whole, self.features
        pairs = self._common.pairs.for_setting(self.pairs.tol, self._is_even, self.n_threads)
        bounds = self.bounds(whole, self.cost)
        space = features.whole_space(whole)
        return LeaveOneOut(self.table, features, pairs, whole.columns, space, bounds)

    def _fit_due_anchors(self) -> None:
        with self._lock, suppress(Declined):
            if self._anchors_are_due:
                self._anchors_are_due = False
                self._fit_anchors()

    def _fit_anchors(self) -> None:
        """Rounding grows with the coefficients, so a fit in single precision shows if it suits."""
        pairs, labels, large = self.pairs, self.table.target, np.flatnonzero(self.pairs.is_large)
        bounds = self.bounds(self._whole, self.cost)
        merged = likely = pairs.merged(bounds)
        space = self.features.whole_space(self._whole)
        if space.suits_single(labels, bounds, pairs.tol, _HOPED_SHARE * bounds):
            pairs.fit_anchors(large, space.in_type("f"), merged)
            self._shares = pairs.anchored_shares()
            if space.suits_single(labels, bounds, pairs.tol, likely := merged * self._shares):
                return
        points = attempt(space.points, labels, bounds, pairs.tol, likely)
        if isinstance(points, Declined):
            # Any that were fitted in single precision are too rough to keep.
            pairs.anchors.clear()
        else:
            pairs.fit_anchors(large, points, merged)

    def _responses(self, values: Floats, seen: Ints) -> Responses:
        totals = vote(values, len(seen))
        votes, confidence = totals[0], totals[1]
        if "decision_function" not in self.wanted and not self.estimator.break_ties:
            return {"predict": seen[votes.argmax(axis=0)]}
        # Confidence is squeezed into (-1/3, 1/3), so that it orders only classes with equal votes.
        ranking = votes + confidence / (3 * (np.abs(confidence) + 1))
        winners = (ranking if self.estimator.break_ties else votes).argmax(axis=0)
        decisions = values if self.estimator.decision_function_shape == "ovo" else ranking
        return {
            "predict": seen[winners],
            "decision_function": confidence[1] if len(seen) == 2 else decisions.T,
        }

    def bounds(self, fold: Fold, cost: float) -> Floats:
        """Each row's largest coefficient. Copies of a row act as one, with their bounds summed."""
        if len(fold.seen) < 2:
            raise Declined("the training rows have one class")
        if self._is_even:
            return np.multiply(fold.counts, cost, dtype=np.float64)
        labels = self.table.target
        factors = cost * self.class_factors(fold, fold.class_counts)
        bounds = fold.weights() * factors[labels]
        if not np.bincount(labels, bounds)[fold.seen].all():
            raise Declined("a class has no weight in the training rows")
        return bounds


def _check_order(values: Floats, tol: float) -> None:
    """Rows on a margin are ranked by where a solver happens to stop, and so is their AUC."""
    near = np.sort(values[np.abs(np.abs(values) - 1) < _NEAR_MARGIN * tol])
    if len(near) < _FEWEST_UNORDERED:
        return
    n_pairs = (near.searchsorted(near + tol, "right") - near.searchsorted(near, "right")).sum()
    if n_pairs > _MOST_UNORDERED * len(values) ** 2 / 2:
        raise Declined("many test rows lie on the margin, where the solver's last steps order them")
