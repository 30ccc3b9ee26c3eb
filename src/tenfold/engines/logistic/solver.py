"""LogisticRegression, by retracing scikit-learn's own descent over a table laid out once.

Every fit starts from zero, so it cannot have seen a test row, and stops where scikit-learn's stops.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, softmax

from tenfold.core.arrays import Floats, Ints
from tenfold.core.predictions import RESPONSES
from tenfold.engines import parameters as allow
from tenfold.engines.jit import vectorized
from tenfold.engines.logistic.design import lay_out
from tenfold.engines.logistic.lbfgs import MEMORY, minimize
from tenfold.engines.logistic.objective import Problem
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold

# Rounding shifts the count of steps a little, so a fit that nears max_iter might have hit it.
_SAFE_SHARE_OF_MAX_ITER = 0.9
# SciPy's cap on evaluations of the loss is 15,000.
_MOST_STEPS = 10_000
# Two descents that round differently drift apart after about this many steps. Both still end within
# `tol`, which is close enough unless that is tight, or the rounding is single precision's.
_STEPS_RETRACED = 100
_TIGHT_TOL, _MOST_LATE_MOVEMENT = 1e-6, 2e-4
_SINGLE_TOL, _LARGEST_IF_SINGLE = 1e-4, 20


class LogisticSolver(Solver):
    name = "logistic"
    responses = frozenset(RESPONSES)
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
            # A tiny fit, so that the user still gets scikit-learn's notice that C is going.
            type(estimator)(C=estimator.C).fit([[0], [1]], [0, 1])

    def prepare(self, whole: Fold) -> None:
        tol = self.estimator.tol
        self._most_steps = min(int(_SAFE_SHARE_OF_MAX_ITER * self.estimator.max_iter), _MOST_STEPS)
        if self.table.single:
            self._most_steps = min(self._most_steps, _STEPS_RETRACED)
            if tol < _SINGLE_TOL or self._largest_column(whole) > _LARGEST_IF_SINGLE:
                raise Declined("in float32, the fit depends on rounding at this scale or tol")
        self._design = lay_out(self.table)

    def solve(self, fold: Fold) -> Responses:
        problem = self._problem(fold)
        point = np.zeros((problem.n_outputs, len(problem.factor) + 1))
        moves, tol = np.empty((MEMORY, point.size)), float(self.estimator.tol)
        n_steps = minimize(problem, point.reshape(-1), moves, tol, self._most_steps)
        if n_steps < 0:
            raise Declined("the fit converges slowly, or not within max_iter")

        shift = self.table.origin - problem.offset
        decide = partial(_decide, self.table.matrix, fold.rows, shift, problem.factor)
        if tol < _TIGHT_TOL and n_steps > _STEPS_RETRACED:
            late_movement = np.abs(decide(moves.sum(axis=0).reshape(point.shape))).max()
            # The slower the descent, the more of the way is left for the same late movement.
            if late_movement * (n_steps / _STEPS_RETRACED) ** 2 > _MOST_LATE_MOVEMENT:
                raise Declined("the fit stops while its decision values are still moving")
        values = decide(point)
        values = values.astype(np.float32) if self.table.single else values
        is_binary = problem.n_outputs == 1
        values = values[:, 0] if is_binary else values
        winners = (values > 0).astype(np.intp) if is_binary else values.argmax(axis=1)
        responses: Responses = {"decision_function": values, "predict": fold.seen[winners]}
        if "predict_proba" in self.wanted:
            shares = expit(values) if is_binary else softmax(values, axis=1)
            responses["predict_proba"] = (
                np.column_stack([1 - shares, shares]) if is_binary else shares
            )
        return responses

    def _largest_column(self, whole: Fold) -> float:
        """The root mean square of the largest column, as the model sees it."""
        seen = self.table.as_seen(whole.columns)
        return float(np.sqrt(np.einsum("ij,ij->j", seen, seen).max() / len(seen)))

    def _problem(self, fold: Fold) -> Problem:
        labels, seen, weights = self.table.target, fold.seen, fold.weights()
        if len(seen) < 2:
            raise Declined("the training rows have one class")
        if self.estimator.class_weight is not None:
            totals = np.bincount(labels, weights, minlength=len(self.table.classes))
            weights *= self.class_factors(fold, totals)[labels]
        if not (total := weights.sum()):
            raise Declined("the training rows have no weight")
        if len(seen) < len(self.table.classes):
            # Rows of an unseen class have no weight, so any label will do for them.
            labels = np.searchsorted(seen, labels) % len(seen)
        origin, columns = self.table.origin, fold.columns
        weights *= 1 / total
        return Problem(
            self._design,
            labels,
            weights,
            offset=origin if columns is None else origin - columns.shift,
            factor=np.ones(len(origin)) if columns is None else columns.factor,
            penalty=_penalty(self.estimator) / total,
            fit_intercept=bool(self.estimator.fit_intercept),
            n_outputs=1 if len(seen) == 2 else len(seen),
        )


def _penalty(estimator: Any) -> float:
    """scikit-learn 1.10 replaces C by its inverse, alpha."""
    return float(estimator.alpha if estimator.C == "deprecated" else 1 / estimator.C)


@vectorized
def _decide(matrix: Floats, rows: Ints, shift: Floats, factor: Floats, point: Floats) -> Floats:
    values = np.empty((len(rows), len(point)))
    for place, row in enumerate(rows):
        for output in range(len(point)):
            value = point[output, len(factor)]
            for column in range(len(factor)):
                value += (
                    (matrix[row, column] - shift[column]) * factor[column] * point[output, column]
                )
            values[place, output] = value
    return values
