"""Ridge, its classifier and least squares: one linear system each, and leave-one-out from one."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.linear.cholesky import LEAST_PIVOT, WIDEST_RANGE, solve_ridge
from tenfold.engines.linear.closed_form import ClosedForm
from tenfold.engines.linear.products import predict_together
from tenfold.engines.linear.solver import LinearSolver
from tenfold.engines.linear.tall import Normal
from tenfold.engines.linear.wide import ByColumn, Sample, ridge_by_column
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, LeftOut

# In float32, a smaller pivot leaves under three good digits, and SciPy warns sooner.
_LEAST_PIVOT_IF_SINGLE, _WIDEST_IF_SINGLE = 1e-4, 1e6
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
    varied: ClassVar[tuple[str, ...]] = ("alpha",)
    unsound = "the columns are so nearly dependent that the fit rests on rounding"
    most_leverage: ClassVar[float] = 1.0

    @property
    def least_pivot(self) -> float:
        return _LEAST_PIVOT_IF_SINGLE if self.table.single else LEAST_PIVOT

    def solve_systems(
        self, systems: Floats, size: int, alphas: Floats, pivot: float, is_sound: Mask
    ) -> Floats:
        """As `solve_ridge`."""
        widest = _WIDEST_IF_SINGLE if self.table.single else WIDEST_RANGE
        return solve_ridge(systems, size, alphas, is_sound, pivot, widest)

    def solve_one(
        self, square: Floats, sides: Floats, alphas: Floats, pivot: float, is_sound: Mask
    ) -> Floats:
        system = np.ascontiguousarray(np.concatenate([square, sides]))
        return self.solve_systems(system[None], len(square), alphas, pivot, is_sound)[0]

    def fit_tall(
        self, normal: Normal, fits: Fold | LeftOut, penalties: Floats, is_sound: Mask
    ) -> Floats:
        alphas, pivot = penalties.ravel(), self.least_pivot
        return self.solve_systems(normal.squares, self.n_columns, alphas, pivot, is_sound)

    def fit_columns(
        self, arranged: ByColumn, fold: Fold, penalties: Floats, is_sound: Mask
    ) -> Floats:
        alphas, pivot = penalties.ravel(), self.least_pivot
        solve = partial(self.solve_systems, alphas=alphas, pivot=pivot, is_sound=is_sound)
        return ridge_by_column(arranged.values, len(arranged.centre), solve)

    def fit_wide(self, sample: Sample, fold: Fold, penalties: Floats, is_sound: Mask) -> Floats:
        square, with_rows = self.wide.products(sample, fold.columns, fold.rows)
        duals = self.solve_one(
            square, sample.targets, penalties.ravel(), self.least_pivot, is_sound
        )
        return predict_together(with_rows, duals, sample.levels)

    def fit_left_out(self, left_out: LeftOut, penalties: Floats) -> tuple[Floats, Mask]:
        if left_out.columns is not None:
            return super().fit_left_out(left_out, penalties)
        values, is_solved, has_form = self._closed_form.predict(left_out.rows, penalties.ravel())
        if (rest := ~has_form).any():
            values[rest], is_solved[rest] = super().fit_left_out(left_out, penalties[rest])
        return values, is_solved

    @cached_property
    def _closed_form(self) -> ClosedForm:
        return ClosedForm(self)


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
        if values.ndim == 2:
            return np.abs(values) < _TIED_SCORES
        ordered = np.sort(values)
        return ordered[:, :, -1] - ordered[:, :, -2] < _TIED_SCORES

    def respond(self, values: Floats, fold: Fold) -> Responses:
        values = _of_seen(values, fold.seen)
        winners = (values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)
        decisions = values.astype(np.float32) if self.table.single else values
        return {"predict": fold.seen[winners], "decision_function": decisions}


def _of_seen(values: Floats, seen: Ints) -> Floats:
    """Two classes have one decision value, which is the second's."""
    return values[..., seen if len(seen) > 2 else seen[1] if values.shape[-1] > 1 else 0]


class LeastSquaresSolver(RidgeSolver):
    name = "linear"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **LinearSolver.supported,
        "tol": allow.number(0),
        "n_jobs": allow.n_jobs,
    }
    varied = ()
    # Leaving out such a row at most halves an eigenvalue, so the rank that is found stays.
    most_leverage = 0.5

    def solve_systems(
        self, systems: Floats, size: int, alphas: Floats, pivot: float, is_sound: Mask
    ) -> Floats:
        """The shortest solution, where every direction is clearly kept or clearly null."""
        squares = systems[:, :size, :size]
        squares[~is_sound[:, 0]] = 0
        values, vectors = np.linalg.eigh(squares)
        largest, cut = values[:, -1:], float(self.estimator.tol) ** 2
        is_null = (values <= _NULL * largest) & (cut >= 2 * _NULL)
        smallest = np.where(is_null, largest, values).min(axis=1)
        is_deficient = is_null[:, 0]
        floor = np.where(is_deficient, _CLEAR_OF_NULL, _NULL)
        if self.table.single:
            floor = np.where(is_deficient, np.inf, _CLEAR_OF_NULL)
        is_sound &= (smallest / np.maximum(floor, 2 * cut))[:, None] > largest
        if is_deficient.any():
            # Once the right sides have no part in the null space, filling it changes no solution.
            nulls = vectors * is_null[:, None]
            onto_null, sides = nulls @ nulls.transpose(0, 2, 1), systems[:, size:, :size]
            sides -= sides @ onto_null
            squares += smallest[:, None, None] * onto_null
        return solve_ridge(systems, size, alphas, is_sound, pivot, np.inf)
