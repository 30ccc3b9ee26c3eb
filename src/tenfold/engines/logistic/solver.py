"""LogisticRegression, by retracing scikit-learn's own descent over a table laid out once.

Every fit starts from zero, so it cannot have seen a test row, and stops where scikit-learn's stops.
Leave-one-out has two shortcuts, in `left_out.py`.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, softmax

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.errors import recorded_warnings
from tenfold.core.predictions import RESPONSES
from tenfold.engines import parameters as allow
from tenfold.engines.logistic.curvature import Surface
from tenfold.engines.logistic.left_out import LeftOutLabels, LeftOutValues
from tenfold.engines.logistic.retrace import Retracer
from tenfold.engines.logistic.views import Views, scaling_of
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold, LeftOut


class LogisticSolver(Solver):
    name = "logistic"
    responses = frozenset(RESPONSES)
    left_out_at_once = 256
    path = "tenfold.engines.logistic.path:LogisticPath"
    prefixes = "tenfold.engines.logistic.prefixes:LogisticPrefixes"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "C": allow.positive,
        "alpha": allow.positive,
        "solver": allow.one_of("lbfgs"),
        "l1_ratio": allow.number(0, 0),
        "tol": allow.number(0),
        "fit_intercept": allow.boolean,
        "class_weight": allow.class_weight,
        "random_state": allow.random_state,
        "max_iter": allow.whole(1),
        "warm_start": allow.boolean,
    }

    @classmethod
    def check(cls, estimator: Any) -> None:
        super().check(estimator)
        if hasattr(estimator, "alpha") and estimator.C != "deprecated":
            if estimator.alpha != 1:
                raise Declined("both alpha and C are set")
            for notice in _notices_about_c(estimator.__class__):
                warnings.warn(notice, stacklevel=1)

    def prepare(self, whole: Fold, views: Views | None = None) -> None:
        self.retracer = Retracer(self.estimator, views or Views(self.table, whole))
        self._whole, self._lock = whole, Lock()

    def solve(self, fold: Fold) -> Responses:
        labels, weights = self.training(fold)
        fit = self.retracer.fit(labels, len(fold.seen), weights, scaling_of(fold), fold.rows)
        return self.respond(fit.values, fold.seen)

    def training(self, fold: Fold) -> tuple[Ints, Floats]:
        """Each row's place among the classes seen, and its weight."""
        labels, seen = self.table.target, fold.seen
        if len(seen) < 2:
            raise Declined("the training rows have one class")
        weights = self._weights(fold)
        if len(seen) < len(self.table.classes):
            # Rows of an unseen class have no weight, so their labels are never read.
            labels = np.searchsorted(seen, labels)
        return labels, weights

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        with self._lock:
            shortcut = self._shortcut
        if shortcut is None:
            raise Declined("each row needs a descent of its own")
        if isinstance(shortcut, LeftOutLabels):
            labels, is_solved = shortcut.solve(left_out)
            responses: Responses = {"predict": labels}
        else:
            values, is_solved = shortcut.solve(left_out)
            responses = self.respond(values, self._whole.seen)
        # Without a class's only weighted row, its intercept has no optimum to stay near.
        return responses, is_solved & (self._n_weighted[self.table.target[left_out.rows]] > 1)

    @cached_property
    def _n_weighted(self) -> Ints:
        labels = self.table.target[self._weights(self._whole) > 0]
        return np.bincount(labels, minlength=len(self.table.classes))

    @cached_property
    def _shortcut(self) -> LeftOutLabels | LeftOutValues | None:
        whole, n_columns = self._whole, self.table.matrix.shape[1]
        shift, factor = np.zeros(n_columns), np.ones(n_columns)
        if whole.columns is not None:
            shift, factor = whole.columns.shift, whole.columns.factor
        is_balanced = self.estimator.class_weight == "balanced"
        with suppress(Declined):
            if len(whole.seen) < 2 or not self._n_weighted.all():
                return None
            weights = self._weights(whole)
            surface = Surface(self.table, weights, shift, factor, self.retracer.fit_intercept)
            if self.wanted == {"predict"}:
                balanced_from = whole.weights() if is_balanced else None
                return LeftOutLabels(self.retracer, surface, balanced_from)
            if not is_balanced:
                return LeftOutValues(self.retracer, surface)
        return None

    def _weights(self, fold: Fold) -> Floats:
        labels, weights = self.table.target, fold.weights()
        if self.estimator.class_weight is not None:
            totals = np.bincount(labels, weights, minlength=len(self.table.classes))
            weights *= self.class_factors(fold, totals)[labels]
        if (fold.sample_weights is not None or self.estimator.class_weight) and not (
            weights.min() >= 0 and weights.any()
        ):
            raise Declined("the training rows have no weight, or a negative one")
        return weights

    def respond(self, values: Floats, seen: Ints) -> Responses:
        values = values.astype(np.float32) if self.table.single else values
        is_binary = len(seen) == 2
        values = values[:, 0] if is_binary else values
        winners = (values > 0).astype(np.intp) if is_binary else values.argmax(axis=1)
        is_complete = len(seen) == len(self.table.classes)
        responses: Responses = {
            "decision_function": values,
            "predict": winners if is_complete else seen[winners],
        }
        if "predict_proba" in self.wanted:
            shares = expit(values) if is_binary else softmax(values, axis=1)
            responses["predict_proba"] = (
                np.column_stack([1 - shares, shares]) if is_binary else shares
            )
        return responses


@cache
def _notices_about_c(kind: type) -> list[Warning]:
    """From one tiny fit, so that the user still hears from scikit-learn that C is going."""
    with recorded_warnings() as caught:
        kind(C=1.0).fit([[0], [1]], [0, 1])
    return caught
