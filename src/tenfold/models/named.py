"""Models by name, as plain scikit-learn pipelines."""

from collections.abc import Callable, Collection
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tenfold.core.errors import InputError, listing, unknown
from tenfold.models.adaptive_lasso import AdaptiveLasso
from tenfold.models.columns import preprocessing
from tenfold.models.transforms import LINEAR


def _on_standard_target(regressor: Any) -> TransformedTargetRegressor:
    """For models whose settings are in the target's units, which could be anything."""
    return TransformedTargetRegressor(regressor, transformer=StandardScaler(), check_inverse=False)


NAMED: dict[str, dict[str, Callable[[], Any]]] = {
    "classification": {
        "logistic": lambda: LogisticRegression(max_iter=1000),
        "tree": DecisionTreeClassifier,
        "forest": RandomForestClassifier,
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
        "knn": KNeighborsRegressor,
        "svm": lambda: _on_standard_target(SVR()),
    },
}
DEFAULTS = {
    "classification": ["logistic", "tree", "knn", "svm"],
    "regression": ["ridge", "tree", "knn", "svm"],
}


def named_model(
    name: str, task: str, X: Any, transform: str = "standard", unused: Collection[Any] = ()
) -> Pipeline:
    """The model with this name, behind the preprocessing that `X` needs, less `unused` columns."""
    if name not in NAMED[task]:
        if any(name in models for models in NAMED.values()):
            raise InputError(
                f"{name!r} is no model for {task}; choose from {listing(NAMED[task])}."
            )
        raise unknown("model", name, NAMED[task])
    is_needless = name in ("tree", "forest") and transform in LINEAR
    steps = preprocessing(X, "none" if is_needless else transform, unused)
    return Pipeline([*steps, ("model", NAMED[task][name]())])


def task_of(name: str) -> str | None:
    """The task of a name that has only one."""
    tasks = [task for task, models in NAMED.items() if name in models]
    return tasks[0] if len(tasks) == 1 else None
