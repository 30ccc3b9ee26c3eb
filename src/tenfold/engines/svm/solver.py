"""SVC, one pair of classes at a time, each fit starting from the pair's fit on all rows."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.resample import Resample
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.svm.pair import Anchor, Pair, decide, fit_anchor
from tenfold.engines.svm.space import Features, Space
from tenfold.engines.table import Declined, Fold
from tenfold.engines.threads import map_threads

_SMALLEST_TOL = 1e-8
# An anchor is too far from the fit of a resample with a smaller share of the rows.
_LEAST_SHARE_FOR_ANCHOR = 0.5
_NARROW, _WIDE = 1e-4, 0.5
_MOST_ANCHORED = 20_000_000


class SvmSolver(Solver):
    name = "svm"
    responses = frozenset({"predict", "decision_function"})
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "C": allow.positive,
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

    def prepare(self, whole: Fold) -> None:
        table, estimator = self.table, self.estimator
        if estimator.break_ties and estimator.decision_function_shape == "ovo":
            raise Declined("break_ties needs decision_function_shape='ovr'")
        self._tol = max(float(estimator.tol), _SMALLEST_TOL)
        self._features = Features(table, whole.columns)
        self._space = Space(
            estimator, self._features, self._features.gamma(estimator, whole.counts)
        )
        self._by_class = [
            np.flatnonzero(table.target == label) for label in range(len(table.classes))
        ]
        self._anchors: dict[tuple[int, int], Anchor | None] = {}
        self._whole_bounds = self._bounds(whole)

    def expect(self, batch: Sequence[Resample]) -> None:
        bounds = self._whole_bounds
        is_wanted = any(one.n_train >= _LEAST_SHARE_FOR_ANCHOR * len(bounds) for one in batch)
        if self._anchors or not is_wanted or len(bounds) * len(self._by_class) > _MOST_ANCHORED:
            return

        def fit(classes: tuple[int, int]) -> Anchor | None:
            pair = self._pair(*classes)
            try:
                points = self._space.points(pair.rows, bounds[pair.rows], self._tol)
                return fit_anchor(points, pair, bounds[pair.rows], self._tol)
            except Declined:
                return None

        pairs = list(combinations(range(len(self._by_class)), 2))
        self._anchors = dict(zip(pairs, map_threads(fit, pairs, self.n_threads), strict=True))

    def solve(self, fold: Fold) -> Responses:
        seen, bounds, space = fold.seen, self._bounds(fold), self._space_of(fold)
        has_most_rows = np.count_nonzero(fold.counts) >= _LEAST_SHARE_FOR_ANCHOR * len(bounds)
        votes, confidence = np.zeros((2, len(seen), len(fold.rows)))
        by_pair = []
        for first, second in combinations(range(len(seen)), 2):
            pair = self._pair(seen[first], seen[second])
            pair_bounds = bounds[pair.rows]
            points = space.points(pair.rows, pair_bounds, self._tol)
            anchor = self._anchors.get((seen[first], seen[second])) if has_most_rows else None
            values, leeway = decide(
                points, pair, pair_bounds, self._tol, fold.rows, anchor, space is self._space
            )
            self._check_intercept(leeway, fold)
            votes[first] += values > 0
            votes[second] += values <= 0
            confidence[first] += values
            confidence[second] -= values
            if self.estimator.decision_function_shape == "ovo":
                by_pair.append(values)

        # Confidence is squeezed into (-1/3, 1/3), so that it orders only classes with equal votes.
        ranking = votes + confidence / (3 * (np.abs(confidence) + 1))
        winners = (ranking if self.estimator.break_ties else votes).argmax(axis=0)
        decisions = confidence[1] if len(seen) == 2 else np.transpose(by_pair or ranking)
        return {"predict": seen[winners], "decision_function": decisions}

    def _check_intercept(self, leeway: float, fold: Fold) -> None:
        """scikit-learn takes the middle of the range, but an end if rounding leaves a row free.

        With equal bounds and a wide range, every step is a full one and nothing is rounded.
        """
        is_unweighted = fold.sample_weights is None and self.estimator.class_weight is None
        if leeway > max(2 * self._tol, _NARROW) and not (is_unweighted and leeway > _WIDE):
            raise Declined("the intercept is not unique, as can happen with a small C")

    def _pair(self, first: int, second: int) -> Pair:
        rows = self._by_class[first], self._by_class[second]
        return Pair(np.concatenate(rows), np.repeat([1.0, -1.0], [len(rows[0]), len(rows[1])]))

    def _bounds(self, fold: Fold) -> Floats:
        """Each row's largest coefficient. Copies of a row act as one, with their bounds summed."""
        labels = self.table.target
        bounds = (
            fold.weights()
            * (self.estimator.C * self.class_factors(fold, fold.class_counts))[labels]
        )
        if len(fold.seen) < 2:
            raise Declined("the training rows have one class")
        if not np.bincount(labels, bounds)[fold.seen].all():
            raise Declined("a class has no weight in the training rows")
        return bounds

    def _space_of(self, fold: Fold) -> Space:
        features = self._features if fold.columns is None else Features(self.table, fold.columns)
        gamma = features.gamma(self.estimator, fold.counts)
        if features is self._features and math.isclose(gamma, self._space.gamma, rel_tol=1e-12):
            return self._space
        return Space(self.estimator, features, gamma)
