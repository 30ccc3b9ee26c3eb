"""Preprocessing that suits a table's columns. Every step learns from training rows alone."""

from collections.abc import Collection, Sequence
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
from tenfold.core.calendar import DATE_PARTS, date_part
from tenfold.core.errors import InputError
from tenfold.models.transforms import transformer

# Rarer levels of a text column share one column, so that the encoded table stays small.
MOST_LEVELS, _FEWEST_LEVELS = 100, 10
# One-hot columns may fill this many cells, or this many times the table's own.
_MOST_ENCODED_CELLS, _MOST_GROWTH = 2**26, 5

_BOXED_NUMBERS = {"decimal", "floating", "integer", "mixed-integer-float"}

Steps = list[tuple[str, Any]]


def preprocessing(X: Any, transform: str, unused: Collection[Any] = ()) -> Steps:
    """Steps that encode text and dates, fill gaps with the median, and transform numbers."""
    step = transformer(transform, count_rows(X), sparse.issparse(X))
    scaling: Steps = [] if step is None else [("scale", step)]
    if sparse.issparse(X):
        return scaling
    frame = as_frame(X)
    # By name where there are names, so that the pipeline reads well and survives reordering.
    named = all(isinstance(name, str) for name in frame.columns) and frame.columns.is_unique
    keys = list(frame.columns) if named else list(range(frame.shape[1]))
    numbers, dates, n_levels = [], [], {}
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
        elif is_dates(column):
            dates.append(position)
        elif dtype.kind == "m":
            raise InputError(
                f"Column {key!r} holds durations; convert it to numbers, or leave it out."
            )
        else:
            n_levels[position] = column.nunique()

    def for_numbers(places: list[int]) -> Steps:
        fill = SimpleImputer(strategy="median", keep_empty_features=True)
        return (
            [("fill", fill), *scaling] if frame.iloc[:, places].isna().any(axis=None) else scaling
        )

    if len(numbers) == len(keys):
        return for_numbers(numbers)
    most = levels_kept(list(n_levels.values()), frame.shape)
    few_levels = [at for at, count in n_levels.items() if count <= most]
    many_levels = [at for at, count in n_levels.items() if count > most]
    branches = [
        ("numbers", _as_one_step(for_numbers(numbers)), numbers),
        ("levels", _encoder(frame.iloc[:, few_levels], None), few_levels),
        ("commonest_levels", _encoder(frame.iloc[:, many_levels], most), many_levels),
    ]
    for part in DATE_PARTS if dates else ():
        varies = date_part(part).fit_transform(frame.iloc[:, dates]).nunique() > 1
        places = [
            at for at, is_of_use in zip(dates, varies, strict=True) if is_of_use or part == "days"
        ]
        branches.append((part, Pipeline([("date", date_part(part)), *for_numbers(places)]), places))
    used = [(name, step, [keys[at] for at in places]) for name, step, places in branches if places]
    return [("columns", ColumnTransformer(used))]


def levels_kept(n_levels: Sequence[int], shape: tuple[int, int]) -> int:
    """The most one-hot columns for each text column, where those have so many levels."""
    n_rows, n_columns = shape
    room = max(_MOST_ENCODED_CELLS // n_rows, _MOST_GROWTH * n_columns)
    limits = range(MOST_LEVELS, _FEWEST_LEVELS, -1)
    return next((n for n in limits if np.minimum(n_levels, n).sum() <= room), _FEWEST_LEVELS)


def is_dates(column: pd.Series) -> bool:
    return types.infer_dtype(column) in ("datetime64", "datetime", "date")


def plain_name(feature: str) -> str:
    """Without the name of the branch that made it."""
    branch, _, rest = feature.partition("__")
    if rest and branch in DATE_PARTS:
        return f"{rest} ({branch})"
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
