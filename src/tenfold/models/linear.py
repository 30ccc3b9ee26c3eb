"""The linear models whose coefficients are asked for, and what must hold for those to be read."""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tenfold.core.errors import unknown
from tenfold.models.named import NAMED

_NAMES = ("linear", "logistic", "ridge", "lasso", "adaptive-lasso")
# On standard columns, this moves no coefficient that the data settles, and keeps the rest finite.
_SLIGHT_PENALTY = 1e-4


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


def is_least_squares(estimator: Any) -> bool:
    """On all of the columns, however they are scaled."""
    *steps, final = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    is_plain = type(final) is LinearRegression and not final.positive
    has_all = all(type(step).__name__.endswith("Scaler") for step in steps)
    return is_plain and has_all


def selects(estimator: Any) -> bool:
    """Whether it has an L1 penalty."""
    final = _final(estimator)
    if isinstance(final, LogisticRegression) or hasattr(final, "penalty"):
        penalty = getattr(final, "penalty", None)
        is_by_ratio = penalty in ("deprecated", "elasticnet") or not hasattr(final, "penalty")
        return penalty == "l1" or (is_by_ratio and bool(np.any(getattr(final, "l1_ratio", 0))))
    return any(word in type(final).__name__ for word in ("Lasso", "ElasticNet", "Lars"))


def is_unpenalised(estimator: Any) -> bool:
    """Least squares, or a logistic regression with next to no penalty."""
    if not isinstance(final := _final(estimator), LogisticRegression):
        return is_least_squares(estimator)
    return (final.alpha if final.C == "deprecated" else 1 / final.C) <= _SLIGHT_PENALTY


def has_intercept(estimator: Any) -> bool:
    return bool(getattr(_final(estimator), "fit_intercept", True))


def _final(estimator: Any) -> Any:
    if isinstance(estimator, Pipeline):
        return _final(estimator[-1])
    return (
        _final(estimator.regressor)
        if isinstance(estimator, TransformedTargetRegressor)
        else estimator
    )
