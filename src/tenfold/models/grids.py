"""What a search tries when it is not told, each from the simplest model to the most flexible."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from tenfold.core.errors import InputError
from tenfold.models.spec import parse_spec

_NEIGHBOURS = (65, 45, 31, 21, 15, 11, 7, 5, 3, 1)
_ROWS_PER_NEIGHBOUR = 5
_FEW_FEATURES = (5, 10, 20, 50)

# Whether a larger value makes a model more flexible, where that is known.
_FLEXIBILITY = {
    **dict.fromkeys(["n_features", "k", "percentile", "n_components", "degree"], 1),
    **dict.fromkeys(["C", "gamma", "max_depth", "max_leaf_nodes", "max_features"], 1),
    **dict.fromkeys(["n_estimators", "max_iter", "learning_rate", "num_leaves"], 1),
    **dict.fromkeys(["alpha", "ccp_alpha", "n_neighbors", "l2_regularization"], -1),
    **dict.fromkeys(["min_samples_leaf", "min_samples_split", "min_impurity_decrease"], -1),
}


def default_grid(text: str, n_rows: int, spread: Callable[[], float]) -> dict[str, Sequence[Any]]:
    """For a named model, less the parameters that `text` sets.

    `spread` gives the preprocessed table's columns times its variance.
    """
    spec = parse_spec(text)
    if spec.is_imported:
        raise InputError(f"{spec.name} has no default grid; give the values to try.")
    whole = _whole_grid(spec.name, n_rows, spread)
    if grid := {name: values for name, values in whole.items() if name not in spec.params}:
        return grid
    raise InputError(f"{text} has nothing to tune; give a grid, or search by anova or transform.")


def _whole_grid(name: str, n_rows: int, spread: Callable[[], float]) -> dict[str, Sequence[Any]]:
    match name:
        # scikit-learn 1.10 replaces C by its inverse, alpha.
        case "logistic" if hasattr(LogisticRegression(), "alpha"):
            return {"alpha": steps_between(1e3, 1e-3, 13)}
        case "logistic":
            return {"C": steps_between(1e-3, 1e3, 13)}
        case "ridge":
            return {"alpha": steps_between(1e5, 1e-3, 33)}
        case "lasso":
            return {"alpha": steps_between(1, 1e-3, 31)}
        case "adaptive-lasso":
            return {"alpha": steps_between(1, 1e-5, 41)}
        case "tree":
            return {"max_depth": [2, 3, 4, 6, 8, 12, None], "min_samples_leaf": [20, 5, 1]}
        case "forest":
            return {"min_samples_leaf": [10, 3, 1], "max_features": ["sqrt", 0.5]}
        case "boosting":
            sizes = {"max_leaf_nodes": [4, 12, 31], "min_samples_leaf": [20, 3]}
            return {**sizes, "learning_rate": [0.03, 0.1]}
        case "knn":
            counts = [k for k in _NEIGHBOURS if k <= max(1, n_rows // _ROWS_PER_NEIGHBOUR)]
            return {"n_neighbors": counts, "weights": ["uniform", "distance"]}
        case "svm":
            # A hundredth, a tenth and five times what "scale" comes to on all columns.
            low, middle, high = (_rounded(factor / (spread() or 1)) for factor in (0.01, 0.1, 5))
            return {"C": [0.1, 1, 10, 100], "gamma": [low, middle, "scale", high]}
    return {}


def feature_counts(n_features: int, n_rows: int) -> list[int]:
    """A tenth of the features, two tenths and so on; and a few, where a tenth is still many."""
    counts = {share_of(n_features, tenths / 10) for tenths in range(1, 11)}
    limit = n_features if n_features > n_rows else min(counts)
    return sorted(counts | {count for count in _FEW_FEATURES if count < limit})


def share_of(n_features: int, share: float) -> int:
    """As many as SelectPercentile keeps where no scores tie, and at least one."""
    return n_features if share == 1 else max(1, math.ceil(round((n_features - 1) * share, 9)))


def steps_between(first: float, last: float, count: int) -> list[float]:
    """In equal ratios."""
    return list(dict.fromkeys(map(_rounded, np.geomspace(first, last, count))))


def flexibility(parameter: str, values: Sequence[Any]) -> list[float]:
    """A rank for each value. Where it is not known, the values are taken to be in that order."""
    direction = _FLEXIBILITY.get(parameter.rpartition("__")[2])
    # No limit on depth, leaves or features is the largest limit.
    sizes = [math.inf if v is None or (isinstance(v, str) and v == "all") else v for v in values]
    if direction is None or not all(isinstance(size, int | float | np.number) for size in sizes):
        return list(range(len(values)))
    return [direction * float(size) for size in sizes]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
