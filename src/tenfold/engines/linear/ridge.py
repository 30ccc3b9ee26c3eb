"""Ridge, its classifier and least squares: one linear system each, and leave-one-out from one."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.linear.cholesky import solve_positive
from tenfold.engines.linear.solver import LinearSolver
from tenfold.engines.linear.tall import Normal
from tenfold.engines.linear.wide import Sample
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, LeftOut

# A smaller pivot leaves the fit, ours or scikit-learn's, under seven good digits; three in float32.
_LEAST_PIVOT, _LEAST_PIVOT_IF_SINGLE = 1e-9, 1e-4
# From this ratio of a system's largest entry to its smallest pivot, SciPy may warn.
_WIDEST_RANGE, _WIDEST_IF_SINGLE = 1e14, 1e6
_LEAST_RESTS = 1e-5, 1e-2
# As shares of the largest eigenvalue: what rounding makes of zero, and what is well clear of that.
_NULL, _CLEAR_OF_NULL = 1e-13, 1e-7
_MOST_CLASSES, _MOST_TARGET_CELLS = 1000, 50_000_000
_TIED_SCORES = 1e-10


class RidgeSolver(LinearSolver):
    name = "ridge"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **LinearSolver.supported,
        "alpha": allow.positive,
        "solver": allow.one_of("cholesky", "svd"),
        "tol": allow.number(0),
        "max_iter": allow.whole(1),
        "random_state": allow.random_state,
    }
    unsound = "the columns are so nearly dependent that the fit rests on rounding"
    most_leverage: ClassVar[float] = 1.0

    def solve_systems(self, systems: Floats, size: int, pivot: float, is_sound: Mask) -> Floats:
        """As `solve_positive`, with this model's penalty."""
        widest = _WIDEST_IF_SINGLE if self.table.single else _WIDEST_RANGE
        return solve_positive(systems, size, float(self.estimator.alpha), pivot, widest, is_sound)

    def fit_tall(self, normal: Normal, fits: Fold | LeftOut) -> Floats:
        return self.solve_systems(normal.squares, self.n_columns, self._pivot, normal.is_sound)

    def fit_wide(self, sample: Sample, fold: Fold, is_sound: Mask) -> Floats:
        square, with_rows = self.wide.products(sample, fold.columns, fold.rows)
        duals = self._solve_one(square, sample.targets, self._pivot, is_sound)
        return with_rows @ duals.T + sample.levels

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        if left_out.columns is not None or self.is_reweighted or self._closed_form is None:
            return super().solve_left_out(left_out)
        values, is_solved = self._closed_form
        return self.respond_left_out(values[left_out.rows], is_solved[left_out.rows])

    @property
    def _pivot(self) -> float:
        return _LEAST_PIVOT_IF_SINGLE if self.table.single else _LEAST_PIVOT

    def _solve_one(self, square: Floats, sides: Floats, pivot: float, is_sound: Mask) -> Floats:
        system = np.ascontiguousarray(np.concatenate([square, sides]))
        return self.solve_systems(system[None], len(square), pivot, is_sound)[0]

    @cached_property
    def _closed_form(self) -> tuple[Floats, Mask] | None:
        """Without its row, a residual grows by one over one less the row's leverage.

        So does its rounding error, and the digits that this may cost are kept back from the pivots.
        """
        for least_rest in _LEAST_RESTS:
            is_sound = np.ones(1, dtype=bool)
            with np.errstate(all="ignore"):
                fitted, leverages = self._fit_whole(
                    max(self._pivot, _LEAST_PIVOT / least_rest), is_sound
                )
                values = self.targets - (self.targets - fitted) / (1 - leverages[:, None])
            if is_sound[0]:
                return values, leverages < min(self.most_leverage, 1 - least_rest)
        return None

    def _fit_whole(self, pivot: float, is_sound: Mask) -> tuple[Floats, Floats]:
        """Each row's fitted values, and its leverage."""
        weights, rows = self.whole_weights, np.arange(self.n_rows)
        leverages = weights * (self.has_intercept / weights.sum())
        if self.n_columns > self.n_rows:
            sample = self.wide.sample(weights)
            square, with_rows = self.wide.products(sample, None, rows)
            solved = self._solve_one(square, np.vstack([square, sample.targets]), pivot, is_sound)
            leverages[sample.rows] += solved.diagonal()
            return with_rows @ solved[len(square) :].T + sample.levels, leverages
        normal, size = self.tall.of_fold(self.whole, weights, False), self.n_columns
        square, with_targets = np.vsplit(normal.squares[0, :, :size], [size])
        solved = self._solve_one(square, np.vstack([np.eye(size), with_targets]), pivot, is_sound)
        for first in range(0, self.n_rows, self.left_out_at_once):
            block = slice(first, first + self.left_out_at_once)
            gaps = self.table.matrix[block] - normal.centres
            leverages[block] += weights[block] * np.einsum("ij,ij->i", gaps @ solved[:size], gaps)
        return self.tall.predict(normal, solved[None, size:], rows), leverages


class RidgeClassifierSolver(RidgeSolver):
    responses = frozenset({"predict", "decision_function"})
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **RidgeSolver.supported,
        "class_weight": allow.class_weight,
    }

    def make_targets(self) -> Floats:
        n_classes = len(self.table.classes)
        if n_classes > min(_MOST_CLASSES, _MOST_TARGET_CELLS / self.n_rows):
            raise Declined("there are too many classes to keep a column for each")
        scored = np.arange(n_classes == 2, n_classes)
        return np.where(self.table.target[:, None] == scored, 1.0, -1.0)

    def weigh(self, fold: Fold) -> Floats:
        if len(fold.seen) < 2:
            raise Declined("the training rows have one class")
        weights = super().weigh(fold)
        if self.estimator.class_weight:
            weights *= self.class_factors(fold, fold.class_counts)[self.table.target]
            if not weights.any():
                raise Declined("the training rows have no weight")
        return weights

    @property
    def is_reweighted(self) -> bool:
        return self.estimator.class_weight == "balanced"

    def ties(self, values: Floats, fold: Fold) -> Mask:
        values = _of_seen(values, fold.seen)
        leads = np.abs(values) if values.ndim == 1 else np.ptp(np.sort(values)[:, -2:], axis=1)
        return leads < _TIED_SCORES

    def respond(self, values: Floats, fold: Fold) -> Responses:
        values = _of_seen(values, fold.seen)
        winners = (values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)
        decisions = values.astype(np.float32) if self.table.single else values
        return {"predict": fold.seen[winners], "decision_function": decisions}


def _of_seen(values: Floats, seen: Ints) -> Floats:
    """Two classes have one decision value, which is the second's."""
    return values[:, seen if len(seen) > 2 else seen[1] if values.shape[1] > 1 else 0]


class LeastSquaresSolver(RidgeSolver):
    name = "linear"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **LinearSolver.supported,
        "tol": allow.number(0),
        "n_jobs": allow.n_jobs,
    }
    # Leaving out such a row at most halves an eigenvalue, so the rank that is found stays.
    most_leverage = 0.5

    def solve_systems(self, systems: Floats, size: int, pivot: float, is_sound: Mask) -> Floats:
        """The shortest solution, where every direction is clearly kept or clearly null."""
        squares = systems[:, :size, :size]
        squares[~is_sound] = 0
        values, vectors = np.linalg.eigh(squares)
        largest, cut = values[:, -1:], float(self.estimator.tol) ** 2
        is_null = (values <= _NULL * largest) & (cut >= 2 * _NULL)
        smallest = np.where(is_null, largest, values).min(axis=1)
        is_deficient = is_null[:, 0]
        floor = np.where(is_deficient, _CLEAR_OF_NULL, _NULL)
        if self.table.single:
            floor = np.where(is_deficient, np.inf, _CLEAR_OF_NULL)
        is_sound &= smallest / np.maximum(floor, 2 * cut) > largest[:, 0]
        if is_deficient.any():
            # Once the right sides have no part in the null space, filling it changes no solution.
            nulls = vectors * is_null[:, None]
            onto_null, sides = nulls @ nulls.transpose(0, 2, 1), systems[:, size:, :size]
            sides -= sides @ onto_null
            squares += smallest[:, None, None] * onto_null
        return solve_positive(systems, size, 0.0, pivot, np.inf, is_sound)
