"""SVC, one pair of classes at a time. A large pair starts from its fit on all rows."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.resample import Resample, rows_left_out
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.svm.features import Features
from tenfold.engines.svm.leave_one_out import LeaveOneOut
from tenfold.engines.svm.pairs import Pairs, vote
from tenfold.engines.table import Declined, Fold, LeftOut

_SMALLEST_TOL = 1e-8
# An anchor is too far from the fit of a resample with a smaller share of the rows.
_LEAST_SHARE_FOR_ANCHOR = 0.5
_MOST_ANCHORED = 5_000_000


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

    def prepare(self, whole: Fold) -> None:
        table, estimator = self.table, self.estimator
        if estimator.break_ties and estimator.decision_function_shape == "ovo":
            raise Declined("break_ties needs decision_function_shape='ovr'")
        tol = max(float(estimator.tol), _SMALLEST_TOL)
        self._is_even = whole.sample_weights is None and estimator.class_weight is None
        self._whole_bounds, self._whole_columns = self._bounds(whole), whole.columns
        self._features = Features(estimator, table, tol)
        self._space = self._features.space(whole.counts, whole.columns)
        self._pairs = Pairs(table, tol, self._is_even, self.n_threads)
        self._every_pair = np.arange(len(self._pairs.classes))
        self._may_anchor = len(table.target) * len(table.classes) <= _MOST_ANCHORED
        # "balanced" gives every row a new bound when one is left out.
        self._may_leave_out = self._may_anchor and estimator.class_weight != "balanced"
        self._leave_one_out: LeaveOneOut | None = None

    def expect(self, batch: Sequence[Resample]) -> None:
        table, pairs, bounds = self.table, self._pairs, self._whole_bounds
        with suppress(Declined):
            if self._may_leave_out and rows_left_out(batch) is not None:
                self._may_leave_out = False
                self._leave_one_out = LeaveOneOut(
                    table, self._features, pairs, self._whole_columns, self._space, bounds
                )
            is_wanted = any(one.n_train >= _LEAST_SHARE_FOR_ANCHOR * len(bounds) for one in batch)
            if self._may_anchor and is_wanted and pairs.any_large:
                self._may_anchor = False
                points = self._space.points(table.target, bounds, pairs.tol)
                pairs.fit_anchors(np.flatnonzero(pairs.is_large), points, bounds)

    def solve(self, fold: Fold) -> Responses:
        pairs, bounds, which = self._pairs, self._bounds(fold), self._every_pair
        if len(fold.seen) < len(self.table.classes):
            which = np.flatnonzero(fold.class_counts[pairs.classes].all(axis=1))
        space = self._features.space(fold.counts, fold.columns)
        points = space.points(self.table.target, bounds, pairs.tol)
        has_most_rows = int(np.count_nonzero(fold.counts)) >= _LEAST_SHARE_FOR_ANCHOR * len(bounds)
        runs = pairs.decide(which, points, bounds, fold.rows, has_most_rows, space is self._space)
        first, *rest = (self._responses(values, fold.seen) for values in runs)
        if not rest:
            return first
        return {name: np.concatenate([run[name] for run in (first, *rest)]) for name in first}

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        if self._leave_one_out is None:
            raise Declined("there is no fit on all rows")
        values, is_solved = self._leave_one_out.values(
            left_out, self.wanted == {"predict"}, not self.estimator.break_ties
        )
        return self._responses(values, np.arange(len(self.table.classes))), is_solved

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

    def _bounds(self, fold: Fold) -> Floats:
        """Each row's largest coefficient. Copies of a row act as one, with their bounds summed."""
        if len(fold.seen) < 2:
            raise Declined("the training rows have one class")
        if self._is_even:
            return np.multiply(fold.counts, float(self.estimator.C), dtype=np.float64)
        labels = self.table.target
        factors = self.estimator.C * self.class_factors(fold, fold.class_counts)
        bounds = fold.weights() * factors[labels]
        if not np.bincount(labels, bounds)[fold.seen].all():
            raise Declined("a class has no weight in the training rows")
        return bounds
