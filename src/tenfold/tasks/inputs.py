"""A verb's data, checked. Each fault becomes one sentence before any model runs."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tenfold.core.arrays import Array, Floats, Ints, count_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError

# Whole numbers with more distinct values than this are taken for quantities, not class labels.
MOST_NUMERIC_CLASSES = 20
MOST_CLASSES = 10_000


def check_level_and_jobs(level: Any, n_jobs: Any) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    if not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)):
        raise InputError(
            f"The number of jobs must be 1 or more, or -1 for all cores, not {n_jobs!r}."
        )


def checked_seed(seed: Any) -> int:
    """A fresh one for None."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise InputError(f"The seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    return int(seed)


def infer_task(y: Any) -> str:
    """Text is classification, as are a few whole numbers that each occur several times."""
    values = as_values(y)
    if values.dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return "classification"
    distinct = np.unique(values[np.isfinite(values)])
    few = len(distinct) <= max(2, min(MOST_NUMERIC_CLASSES, values.size // 2))
    return "classification" if few and (distinct % 1 == 0).all() else "regression"


def checked_features(X: Any) -> Any:
    """X in a form whose rows can be taken by position."""
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "shape"):
        if not isinstance(X, Iterable) or isinstance(X, str | dict):
            raise InputError(
                f"X must be an array, a frame or a sparse matrix, not {type(X).__name__}."
            )
        X = _from_rows(list(X))
    if not len(getattr(X, "shape", [0])) or count_rows(X) < 2:
        raise InputError("X must have at least two rows.")
    if 0 in getattr(X, "shape", ()):
        raise InputError("X has no columns to learn from.")
    if (column := _first_infinite_column(X)) is not None:
        raise InputError(
            f"Column {column!r} has infinite values; remove them or mark them missing."
        )
    return X


def checked_dataset(X: Any, y: Any, task: str, sample_weight: Any) -> Dataset:
    n_rows = count_rows(X)
    values = per_row("y", y, n_rows)
    weights = None if sample_weight is None else _checked_weights(sample_weight, n_rows)
    if task == "regression" and values.dtype.kind not in "biuf":
        raise InputError("The target holds text, so it cannot be predicted by regression.")
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError("The target has infinite values; remove those rows.")
    if values.ndim > 1:
        return Dataset(X, y if hasattr(y, "shape") else values, None, None, weights)
    y = y if isinstance(y, pd.Series) and y.dtype == values.dtype != object else values
    if task == "regression":
        if values.min() == values.max():
            raise InputError(f"The target is always {values[0]}, so there is nothing to predict.")
        return Dataset(X, y, values.astype(np.float64), None, weights)

    if values.dtype.kind == "f" and (values % 1).any():
        raise InputError("The target holds fractions, which a classifier cannot take as classes.")
    classes, codes = encode("The target", values)
    if len(classes) == 1:
        raise InputError(
            f"The target has only one class, {classes.tolist()[0]!r}; it needs two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(f"The target has {len(classes):,} classes; the limit is {MOST_CLASSES:,}.")
    if len(classes) == n_rows:
        raise InputError("Every row has a class of its own, so no model could learn the target.")
    return Dataset(X, y, codes, classes, weights)


def checked_groups(groups: Any, n_rows: int) -> Ints | None:
    if groups is None:
        return None
    values = per_row("groups", groups, n_rows)
    if values.ndim > 1:
        raise InputError("groups must be one column.")
    names, codes = encode("groups", values)
    if len(names) == 1:
        raise InputError("All rows are in one group, so none can be held out.")
    return codes


def encode(name: str, values: Array) -> tuple[Array, Ints]:
    """Sorted distinct values, and each row's position among them."""
    codes, distinct = pd.factorize(values)
    try:
        order = np.argsort(distinct)
    except TypeError as error:
        raise InputError(f"{name} mixes text and numbers; make it one or the other.") from error
    return distinct[order], np.argsort(order)[codes]


def as_values(column: Any) -> Array:
    values = np.asarray(column.toarray() if sparse.issparse(column) else column)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.dtype == object and values.ndim == 1:
        series = pd.Series(values, dtype=object)
        match pd.api.types.infer_dtype(series):
            case "decimal":
                series = series.astype(float)
            case "interval" | "period":
                series = series.map(str, na_action="ignore")
        return series.infer_objects().to_numpy()
    return values


def per_row(name: str, given: Any, n_rows: int) -> Array:
    values = as_values(given)
    if not values.ndim:
        raise InputError(f"{name} must have a value for each row of X, but it is {given!r}.")
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but {name} has {len(values)}.")
    if n_missing := np.count_nonzero(pd.isna(values)):
        raise InputError(f"{name} is missing in {n_missing} of {n_rows} rows; remove those rows.")
    return values


def _checked_weights(given: Any, n_rows: int) -> Floats:
    weights = per_row("sample_weight", given, n_rows)
    is_numeric = weights.ndim == 1 and weights.dtype.kind in "biuf"
    if not (is_numeric and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("sample_weight must be finite, non-negative numbers, not all zero.")
    return weights.astype(np.float64)


def _from_rows(rows: list[Any]) -> Any:
    """A list of rows becomes an array. Documents and records stay a list, for a vectoriser."""
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return rows
    if len({len(row) for row in rows}) > 1:
        return rows
    table = np.array(rows)
    return table if table.dtype.kind in "biuf" else np.array(rows, dtype=object)


def _first_infinite_column(X: Any) -> Any:
    if sparse.issparse(X):
        return next(iter(X.indices[np.isinf(X.data)].tolist()), None)
    if isinstance(X, pd.DataFrame):
        floats = X.loc[:, [dtype.kind == "f" for dtype in X.dtypes]]
        infinite = np.isinf(floats.to_numpy(dtype=np.float64, na_value=np.nan)).any(axis=0)
        return next(iter(floats.columns[infinite]), None)
    if hasattr(X, "columns"):
        columns = ((name, X[name].to_numpy()) for name in X.columns)
        return next(
            (name for name, v in columns if v.dtype.kind == "f" and np.isinf(v).any()), None
        )
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        infinite = np.isinf(X).reshape(len(X), -1).any(axis=0)
        return next(iter(np.flatnonzero(infinite).tolist()), None)
    return None
