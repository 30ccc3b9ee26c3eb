"""Lasso and elastic net, also on a target that is standardised for each resample."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso
from sklearn.preprocessing import StandardScaler

from tenfold.core.arrays import Floats, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.linear.descent import WIDTH, descend
from tenfold.engines.linear.products import predict
from tenfold.engines.linear.solver import LinearSolver
from tenfold.engines.linear.tall import Normal
from tenfold.engines.linear.wide import ByColumn, Sample
from tenfold.engines.scalers import SCALERS
from tenfold.engines.solver import Responses, Unfinished
from tenfold.engines.table import Declined, Fold, LeftOut

# The duality gap is a difference of sums of squares, so a smaller tol is lost in its rounding.
_LEAST_TOL, _LEAST_TOL_IF_SINGLE = 1e-13, 1e-4
# Past this, the cross-products cost more than the few sweeps that a fit usually needs.
_MOST_COLUMNS_MULTIPLIED = 300
_INVERSE_ATOL, _INVERSE_RTOL = 1e-9, 1e-7


class Problems(NamedTuple):
    """`values` as `descend` takes them; and for each, in a column, the total weight of its rows and
    the amount of the target that the estimator sees as 1."""

    values: Floats
    is_wide: bool
    total_weights: Floats
    units: Floats | float

    def norms(self) -> Floats:
        """The sums of squares of the columns and the target."""
        if self.is_wide:
            return np.einsum("ijk,ijk->ij", self.values, self.values)
        return self.values.diagonal(axis1=1, axis2=2)

    def stretched(self, factors: Floats) -> "Problems":
        """With each column multiplied by its factor."""
        factors = np.hstack([factors, np.ones((len(factors), 1))])
        values = self.values * factors[:, :, None]
        return self._replace(values=values if self.is_wide else values * factors[:, None])


class LassoSolver(LinearSolver):
    name = "lasso"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **LinearSolver.supported,
        "alpha": allow.positive,
        "l1_ratio": allow.number(1e-12, 1),
        "max_iter": allow.whole(1),
        "tol": allow.number(_LEAST_TOL),
        "warm_start": allow.boolean,
        "positive": allow.boolean,
        "random_state": allow.random_state,
    }
    width = WIDTH
    varied: ClassVar[tuple[str, ...]] = ("alpha", "l1_ratio")
    unsound = "the fit does not converge within max_iter"

    def prepare(self, whole: Fold) -> None:
        if self.table.single and self.estimator.tol < _LEAST_TOL_IF_SINGLE:
            raise Declined("in float32, the fit depends on rounding at this tol")
        super().prepare(whole)

    def is_wide(self, fold: Fold) -> bool:
        return self.n_columns > _MOST_COLUMNS_MULTIPLIED or super().is_wide(fold)

    def target_unit(self, fits: Fold | LeftOut, is_sound: Mask) -> Floats | float:
        """The amount of the target that the estimator sees as 1."""
        return 1.0

    def fit_tall(
        self, normal: Normal, fits: Fold | LeftOut, penalties: Floats, is_sound: Mask
    ) -> Floats:
        units = self.target_unit(fits, is_sound)
        problems = Problems(normal.squares, False, normal.total_weights[:, None], units)
        return self.minimise(problems, penalties, is_sound)

    def fit_columns(
        self, arranged: ByColumn, fold: Fold, penalties: Floats, is_sound: Mask
    ) -> Floats:
        total_weight = np.square(arranged.sample.roots).sum().reshape(1, 1)
        units = self.target_unit(fold, is_sound)
        problems = Problems(arranged.values[None], True, total_weight, units)
        return self.minimise(problems, penalties, is_sound)

    def fit_wide(self, sample: Sample, fold: Fold, penalties: Floats, is_sound: Mask) -> Floats:
        arranged = self.wide.by_column(sample, fold.columns, self.width)
        slopes = self.fit_columns(arranged, fold, penalties, is_sound) * arranged.factor
        centres, levels = arranged.centre[None], sample.levels[None]
        return predict(self.table.matrix, fold.rows, centres, slopes, levels)

    def answer_unsound(self, values: Floats, fold: Fold) -> Responses | Declined:
        """The same sweeps give the same unfinished fit, unless float32's rounding piles up."""
        if self.table.single or not np.isfinite(values).all():
            return super().answer_unsound(values, fold)
        return Unfinished(self.respond(values, fold))

    def minimise(self, problems: Problems, penalties: Floats, is_sound: Mask) -> Floats:
        """As `fit_tall`, in either form."""
        both = problems.total_weights * penalties[:, 0]
        lasso = both * penalties[:, 1]
        is_positive = bool(self.estimator.positive)
        return self.descend(problems, lasso * problems.units, both - lasso, is_positive, is_sound)

    def descend(
        self, problems: Problems, lasso: Floats, ridge: Floats, is_positive: bool, is_sound: Mask
    ) -> Floats:
        limits = float(self.estimator.tol), int(self.estimator.max_iter), is_positive
        return descend(problems.values, problems.is_wide, lasso, ridge, *limits, is_sound)


class ScaledTargetSolver(LassoSolver):
    """TransformedTargetRegressor: dividing the target is the same as multiplying the L1 penalty."""

    @staticmethod
    def covers(regressor: object) -> bool:
        return type(regressor) in (Lasso, ElasticNet)

    @classmethod
    def penalties_of(cls, estimator: Any) -> list[float]:
        return super().penalties_of(estimator.regressor)

    @classmethod
    def kind_of(cls, estimator: Any) -> str:
        step = estimator.transformer and vars(estimator.transformer)
        return f"{super().kind_of(estimator.regressor)} {step} {estimator.check_inverse}"

    @classmethod
    def check(cls, estimator: Any) -> None:
        net = estimator.regressor
        if not cls.covers(net):
            kind = type(estimator if net is None else net).__name__
            raise Declined(f"there is no fast engine for {kind} on a transformed target")
        super().check(net)
        wrapper = {
            "regressor": lambda _: bool(net.fit_intercept),
            "transformer": lambda step: type(step) is StandardScaler,
            "check_inverse": allow.boolean,
        }
        allow.check_parameters(estimator, wrapper)

    def prepare(self, whole: Fold) -> None:
        sizes = np.abs(self.table.target)
        rounding = 8 * np.finfo(sizes.dtype).eps * sizes.max()
        if self.estimator.check_inverse and rounding > _INVERSE_ATOL + _INVERSE_RTOL * sizes.min():
            raise Declined("check_inverse may warn of the rounding of this target")
        step, self.estimator = self.estimator.transformer, self.estimator.regressor
        super().prepare(whole)
        step = StandardScaler(with_std=False) if step is None else step
        self._scaler = SCALERS[StandardScaler](step, self.targets.reshape(1, -1), False, None)

    def target_unit(self, fits: Fold | LeftOut, is_sound: Mask) -> Floats:
        if isinstance(fits, Fold):
            return self._scaler.learn(fits.counts)[1:2]
        terms, is_accurate = self._scaler.learn_left_out(fits.rows)
        is_sound &= is_accurate[:, None]
        return terms[1]
