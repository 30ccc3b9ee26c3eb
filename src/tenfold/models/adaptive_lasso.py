"""The adaptive lasso of Zou (2006), as a scikit-learn regressor."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Lasso, Ridge
from sklearn.utils.validation import check_is_fitted, validate_data

from tenfold.core.arrays import Floats
from tenfold.core.errors import InputError


class AdaptiveLasso(RegressorMixin, BaseEstimator):
    """A lasso that spares the slopes which a ridge fit finds large, and drops the rest sooner.

    With `first` the slopes of `Ridge(ridge_alpha)`, it minimises

        mean squared error / 2 + alpha * sum(|slope| / |first| ** gamma)

    A slope whose `first` is zero stays zero. Both penalties depend on the units of the columns, so
    scale them first. `max_iter` and `tol` are those of `Lasso`. `X` is dense, and the work is done
    in float64.

    After `fit` it has `coef_`, `intercept_`, the first stage's `ridge_coef_`, and `n_iter_`.

    Zou, H. (2006). The adaptive lasso and its oracle properties. JASA 101, 1418-1429.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        gamma: float = 1.0,
        ridge_alpha: float = 1.0,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
    ) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.ridge_alpha = ridge_alpha
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit both stages, each with the same weights."""
        self._check_parameters()
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        ridge = Ridge(self.ridge_alpha, fit_intercept=self.fit_intercept)
        self.ridge_coef_ = ridge.fit(X, y, sample_weight).coef_
        # To stretch a column is to divide the penalty on its slope.
        stretches = np.abs(self.ridge_coef_) ** self.gamma
        lasso = Lasso(
            self.alpha, fit_intercept=self.fit_intercept, max_iter=self.max_iter, tol=self.tol
        ).fit(X * stretches, y, sample_weight)
        self.coef_ = lasso.coef_ * stretches
        self.intercept_ = float(lasso.intercept_)
        # Finding that zero is already the answer counts as a sweep.
        self.n_iter_ = max(1, lasso.n_iter_)
        return self

    def predict(self, X: Any) -> Floats:
        """A number for each row."""
        check_is_fitted(self, "coef_")
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_ + self.intercept_

    def _check_parameters(self) -> None:
        for name in ("alpha", "ridge_alpha", "tol"):
            value = getattr(self, name)
            self._require(name, _is_finite(value) and value >= 0, "a number, 0 or more")
        self._require("gamma", _is_finite(self.gamma) and self.gamma > 0, "a number above 0")
        is_count = isinstance(self.max_iter, Integral) and self.max_iter >= 1
        self._require("max_iter", is_count, "a whole number, 1 or more")
        is_boolean = isinstance(self.fit_intercept, bool | np.bool_)
        self._require("fit_intercept", is_boolean, "True or False")

    def _require(self, name: str, is_valid: bool, allowed: str) -> None:
        if not is_valid:
            value = getattr(self, name)
            raise InputError(f"AdaptiveLasso's {name} must be {allowed}, not {value!r}.")


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
