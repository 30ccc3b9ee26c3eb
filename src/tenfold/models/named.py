"""Models by name, as plain scikit-learn pipelines."""

from collections.abc import Callable, Collection
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tenfold.core.errors import InputError, listing, unknown
from tenfold.core.libraries import is_from
from tenfold.models.adaptive_lasso import AdaptiveLasso
from tenfold.models.columns import preprocessing
from tenfold.models.imported import imported_estimator, task_of_estimator
from tenfold.models.spec import Spec, parse_spec
from tenfold.models.transforms import LINEAR


def _on_standard_target(regressor: Any) -> TransformedTargetRegressor:
    """For models whose settings are in the target's units, which could be anything."""
    return TransformedTargetRegressor(regressor, transformer=StandardScaler(), check_inverse=False)


NAMED: dict[str, dict[str, Callable[[], Any]]] = {
    "classification": {
        "logistic": lambda: LogisticRegression(max_iter=1000),
        "tree": DecisionTreeClassifier,
        "forest": RandomForestClassifier,
        # Early stopping would start at 10,000 rows, on a split that ignores groups and time.
        "boosting": lambda: HistGradientBoostingClassifier(early_stopping=False),
        "knn": KNeighborsClassifier,
        "svm": SVC,
    },
    "regression": {
        "linear": LinearRegression,
        "ridge": Ridge,
        "lasso": lambda: _on_standard_target(Lasso(alpha=0.01, max_iter=10_000)),
        "adaptive-lasso": lambda: _on_standard_target(AdaptiveLasso(alpha=0.001, max_iter=10_000)),
        "tree": DecisionTreeRegressor,
        "forest": RandomForestRegressor,
        "boosting": lambda: HistGradientBoostingRegressor(early_stopping=False),
        "knn": KNeighborsRegressor,
        "svm": lambda: _on_standard_target(SVR()),
    },
}
DEFAULTS = {
    "classification": ["logistic", "tree", "knn", "svm"],
    "regression": ["ridge", "tree", "knn", "svm"],
}
_NAMES = {name for models in NAMED.values() for name in models}
_LIBRARIES = {"lightgbm": "LGBM", "xgboost": "XGB"}
_OF_TREES = ("tree", "forest", "boosting")


def named_model(
    text: str, task: str, X: Any, transform: str = "standard", unused: Collection[Any] = ()
) -> Pipeline:
    """The model that `text` names, behind the preprocessing that `X` needs, less `unused` columns.

    It is a name or an import path, and may have parameters.
    """
    spec = parse_spec(text)
    final = final_step(spec, task)
    is_needless = spec.name in _OF_TREES and transform in LINEAR
    steps = preprocessing(X, "none" if is_needless else transform, unused)
    if not steps and any(is_from(final, library) for library in _LIBRARIES):
        # These refuse a frame whose column names hold brackets, commas and the like.
        as_array = FunctionTransformer(
            validate=True, accept_sparse=True, feature_names_out="one-to-one"
        )
        steps = [("array", as_array)]
    return Pipeline([*steps, ("model", final)])


def final_step(spec: Spec, task: str) -> Any:
    if spec.is_imported:
        return imported_estimator(spec)
    if spec.name not in NAMED[task]:
        if spec.name in _NAMES:
            raise InputError(
                f"{spec.name!r} is no model for {task}; choose from {listing(NAMED[task])}."
            )
        if prefix := _LIBRARIES.get(spec.name):
            kind = "Classifier" if task == "classification" else "Regressor"
            raise InputError(f"Give {spec.name} by its import path, {spec.name}:{prefix}{kind}.")
        raise unknown("model", spec.name, NAMED[task])
    final = NAMED[task][spec.name]()
    inner = getattr(final, "regressor", final)
    known = inner.get_params()
    for name in (name for name in spec.params if name not in known):
        raise unknown(f"{spec.name} parameter", name, known)
    inner.set_params(**spec.params)
    return final


def task_of(text: str) -> str | None:
    """The task of a model that has only one."""
    if (spec := parse_spec(text)).is_imported:
        return task_of_estimator(imported_estimator(spec))
    tasks = [task for task, models in NAMED.items() if spec.name in models]
    return tasks[0] if len(tasks) == 1 else None
