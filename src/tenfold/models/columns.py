"""Preprocessing that suits a table's columns. Every step learns from training rows alone."""

from collections.abc import Collection
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tenfold.core.arrays import count_rows
from tenfold.core.errors import InputError
from tenfold.models.transforms import transformer

# Rarer levels of a text column share one column, so that the encoded table stays small.
MOST_LEVELS = 100

_BOXED_NUMBERS = {"decimal", "floating", "integer", "mixed-integer-float"}

Steps = list[tuple[str, Any]]


def preprocessing(X: Any, transform: str, unused: Collection[Any] = ()) -> Steps:
    """Pipeline steps that one-hot encode text, fill gaps with the median, and transform numbers."""
    step = transformer(transform, count_rows(X), sparse.issparse(X))
    scaling: Steps = [] if step is None else [("scale", step)]
    if sparse.issparse(X):
        return scaling
    frame = as_frame(X)
    # By name where there are names, so that the pipeline reads well and survives reordering.
    named = all(isinstance(name, str) for name in frame.columns) and frame.columns.is_unique
    keys = list(frame.columns) if named else list(range(frame.shape[1]))
    numbers, few_levels, many_levels = [], [], []
    for position, (key, dtype) in enumerate(zip(keys, frame.dtypes, strict=True)):
        column = frame.iloc[:, position]
        if column.name in unused:
            continue
        if types.is_numeric_dtype(dtype):
            numbers.append(position)
        elif types.is_object_dtype(dtype) and types.infer_dtype(column) in _BOXED_NUMBERS:
            if _has_pandas_na(column):
                raise InputError(
                    f"Column {key!r} holds numbers as objects; convert it with pd.to_numeric."
                )
            numbers.append(position)
        elif dtype.kind in "mM":
            raise InputError(
                f"Column {key!r} holds dates or durations; convert it to numbers, or leave it out."
            )
        elif column.nunique() > MOST_LEVELS:
            many_levels.append(position)
        else:
            few_levels.append(position)

    for_numbers: Steps = []
    if frame.iloc[:, numbers].isna().to_numpy().any():
        for_numbers.append(("fill", SimpleImputer(strategy="median", keep_empty_features=True)))
    for_numbers += scaling
    if len(numbers) == len(keys):
        return for_numbers
    branches = [
        ("numbers", _as_one_step(for_numbers), numbers),
        ("levels", _encoder(frame.iloc[:, few_levels], None), few_levels),
        ("commonest_levels", _encoder(frame.iloc[:, many_levels], MOST_LEVELS), many_levels),
    ]
    used = [(name, step, [keys[at] for at in places]) for name, step, places in branches if places]
    return [("columns", ColumnTransformer(used))]


def plain_name(feature: str) -> str:
    """Without the name of the branch that made it."""
    branch, _, rest = feature.partition("__")
    return rest if rest and branch in ("numbers", "levels", "commonest_levels") else feature


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.infer_objects()
    if hasattr(X, "columns"):
        return pd.DataFrame({name: X[name].to_numpy() for name in X.columns}).infer_objects()
    if np.ndim(X) != 2:
        raise InputError("A named model needs X as a table, with a column for each feature.")
    return pd.DataFrame(X, copy=False).infer_objects()


def _as_one_step(steps: Steps) -> Any:
    if len(steps) > 1:
        return Pipeline(steps)
    return steps[0][1] if steps else "passthrough"


def _encoder(text: pd.DataFrame, most_levels: int | None) -> Any:
    """A missing value is a level of its own."""
    steps: Steps = []
    # The encoder takes neither pandas' NA nor a mix of text and numbers.
    if any(
        _has_pandas_na(column) or "mixed" in types.infer_dtype(column) for _, column in text.items()
    ):
        as_text = FunctionTransformer(methodcaller("astype", str), feature_names_out="one-to-one")
        steps.append(("text", as_text))
    encode = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=most_levels)
    return _as_one_step([*steps, ("encode", encode)])


def _has_pandas_na(column: pd.Series) -> bool:
    return any(value is pd.NA for value in column[column.isna()].unique())
