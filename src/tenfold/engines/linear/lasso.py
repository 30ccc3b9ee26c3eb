"""Lasso and elastic net, also on a target that is standardised for each resample."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso
from sklearn.preprocessing import StandardScaler

from tenfold.core.arrays import Floats, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.linear.descent import descend
from tenfold.engines.linear.products import predict
from tenfold.engines.linear.solver import LinearSolver
from tenfold.engines.linear.tall import Normal
from tenfold.engines.linear.wide import Sample
from tenfold.engines.scalers import SCALERS
from tenfold.engines.table import Declined, Fold, LeftOut

# The duality gap is a difference of sums of squares, so a smaller tol is lost in its rounding.
_LEAST_TOL, _LEAST_TOL_IF_SINGLE = 1e-13, 1e-4
# Past this, the cross-products cost more than the few sweeps that a fit usually needs.
_MOST_COLUMNS_MULTIPLIED = 300
_INVERSE_ATOL, _INVERSE_RTOL = 1e-9, 1e-7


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

    def fit_tall(self, normal: Normal, fits: Fold | LeftOut) -> Floats:
        return self._descend(normal.squares, False, normal.total_weights, fits, normal.is_sound)

    def fit_wide(self, sample: Sample, fold: Fold, is_sound: Mask) -> Floats:
        problem, centre, factor = self.wide.by_column(sample, fold.columns)
        total_weight = np.square(sample.roots).sum(keepdims=True)
        slopes = self._descend(problem[None], True, total_weight, fold, is_sound) * factor
        return predict(self.table.matrix, fold.rows, centre[None], slopes, sample.levels[None])

    def _descend(
        self,
        problems: Floats,
        is_wide: bool,
        total_weights: Floats,
        fits: Fold | LeftOut,
        is_sound: Mask,
    ) -> Floats:
        net = self.estimator
        penalties = float(net.alpha) * total_weights
        return descend(
            problems,
            is_wide,
            penalties * (float(net.l1_ratio) * self.target_unit(fits, is_sound)),
            penalties * (1 - float(net.l1_ratio)),
            float(net.tol),
            int(net.max_iter),
            bool(net.positive),
            is_sound,
        )


class ScaledTargetSolver(LassoSolver):
    """TransformedTargetRegressor: dividing the target is the same as multiplying the L1 penalty."""

    @classmethod
    def check(cls, estimator: Any) -> None:
        net = estimator.regressor
        if type(net) not in (Lasso, ElasticNet):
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
            return self._scaler.learn(fits.counts)[1]
        terms, is_accurate = self._scaler.learn_left_out(fits.rows)
        is_sound &= is_accurate
        return terms[1, :, 0]
