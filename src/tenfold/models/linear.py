"""The linear models whose coefficients are asked for, and what must hold for those to be read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import qr
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tenfold.core.arrays import Floats
from tenfold.core.errors import InputError, unknown
from tenfold.models.named import NAMED

_NAMES = ("linear", "logistic", "ridge", "lasso", "adaptive-lasso")
# On standard columns, this moves no coefficient that the data settles, and keeps the rest finite.
_SLIGHT_PENALTY = 1e-4
_DEPENDENT = 1e-6


def for_coefficients(name: str) -> Pipeline:
    """As the named models, but logistic regression goes all the way to its maximum likelihood."""
    if name not in _NAMES:
        raise unknown("linear model", name, _NAMES)
    if name == "logistic":
        final = LogisticRegression(tol=1e-8, max_iter=10_000)
        # scikit-learn 1.10 replaces C by its inverse, alpha.
        penalty = (
            {"alpha": _SLIGHT_PENALTY} if hasattr(final, "alpha") else {"C": 1 / _SLIGHT_PENALTY}
        )
        final.set_params(**penalty)
    else:
        final = NAMED["regression"][name]()
    return Pipeline([("scale", StandardScaler()), ("model", final)])


def is_least_squares(estimator: Any, with_intercept: bool = False) -> bool:
    """On all of the columns, however they are scaled."""
    *steps, final = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    is_plain = type(final) is LinearRegression and not final.positive
    has_all = all(type(step).__name__.endswith("Scaler") for step in steps)
    return is_plain and has_all and (bool(final.fit_intercept) or not with_intercept)


def selects(estimator: Any) -> bool:
    """Whether it has an L1 penalty."""
    final = _final(estimator)
    if isinstance(final, LogisticRegression) or hasattr(final, "penalty"):
        penalty = getattr(final, "penalty", None)
        is_by_ratio = penalty in ("deprecated", "elasticnet") or not hasattr(final, "penalty")
        return penalty == "l1" or (is_by_ratio and bool(np.any(getattr(final, "l1_ratio", 0))))
    return any(word in type(final).__name__ for word in ("Lasso", "ElasticNet", "Lars"))


def check_identified(estimator: Any, matrix: Floats, names: Sequence[str]) -> None:
    """With next to no penalty, columns that repeat each other could share their effect anyhow."""
    final = _final(estimator)
    has_intercept = bool(getattr(final, "fit_intercept", True))
    if isinstance(final, LogisticRegression):
        penalty = final.alpha if final.C == "deprecated" else 1 / final.C
        if penalty > _SLIGHT_PENALTY:
            return
    elif not is_least_squares(estimator):
        return
    n_rows, n_columns = matrix.shape
    if n_rows <= n_columns + has_intercept:
        raise InputError(
            f"{n_rows:,} rows are too few for {n_columns + has_intercept:,} coefficients with no "
            "penalty; use ridge or lasso."
        )
    gaps = (matrix - matrix[0]) - (matrix - matrix[0]).mean(axis=0) if has_intercept else matrix
    lengths = np.linalg.norm(gaps, axis=0)
    (triangle,) = qr(gaps / np.where(lengths, lengths, 1), mode="r")
    if len(repeated := np.flatnonzero(np.abs(triangle.diagonal()) < _DEPENDENT)):
        raise InputError(
            f"Column {names[repeated[0]]!r} is constant or follows from the columns before it, so "
            "the data cannot settle its coefficient; leave it out, or use ridge."
        )


def _final(estimator: Any) -> Any:
    if isinstance(estimator, Pipeline):
        return _final(estimator[-1])
    return (
        _final(estimator.regressor)
        if isinstance(estimator, TransformedTargetRegressor)
        else estimator
    )
