"""A saved model's first step: from a frame that pandas read, to the columns that were scored.

It must load without Tenfold, so its functions are all those of pandas or of Python itself.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

# What `str` makes of a gap.
_GAPS = ("nan", "<NA>")


def as_read(X: pd.DataFrame, missing: Collection[str]) -> Any:
    """Fitted. It takes the columns of `X` by name, and `missing` are the marks for a gap."""
    numbers = [name for name, dtype in X.dtypes.items() if types.is_numeric_dtype(dtype)]
    marks = [*missing, *(number for mark in missing for number in _as_numbers(mark))]
    to_numbers = make_pipeline(
        _step(pd.DataFrame.replace, to_replace=marks, value=np.nan),
        _step(pd.DataFrame.astype, dtype=float),
    )
    branches = [("numbers", to_numbers, numbers)]
    for place, name in enumerate(X.columns.difference(numbers, sort=False)):
        branches.append((f"text_{place}", _to_levels(X[name], missing), [name]))
    reader = ColumnTransformer(branches, verbose_feature_names_out=False)
    return reader.set_output(transform="pandas").fit(X.head())


def _to_levels(column: pd.Series, missing: Collection[str]) -> Any:
    """Each cell becomes the level that it spells, a gap, or "", which is no level."""
    levels = list(column.dropna().unique())
    ignores_case = len({level.casefold() for level in levels}) == len(levels)
    tidy: list[Callable[[str], str]] = [str, str.strip, *([str.casefold] if ignores_case else [])]
    # pandas reads the category "None" as a gap, so a gap is the commoner of the two.
    gap = "None" if (column == "None").sum() > column.isna().sum() else np.nan
    spellings: list[tuple[Any, Any]] = [
        *((mark, np.nan) for mark in missing),
        *((mark, gap) for mark in _GAPS),
        *((number, level) for level in levels for number in _as_numbers(level)),
        *((level, level) for level in levels),
    ]
    lookup = defaultdict[str, Any](str)
    for spelling, level in spellings:
        lookup[str(spelling).casefold() if ignores_case else str(spelling)] = level
    return make_pipeline(
        *(_step(pd.DataFrame.map, func=func) for func in (*tidy, lookup.__getitem__)),
        _step(pd.DataFrame.astype, dtype=object),
    )


def _as_numbers(text: str) -> list[float]:
    """What pandas may make of a code such as 007."""
    found: list[float] = []
    with suppress(ValueError):
        found += [float(text)] if np.isfinite(float(text)) else []
        found.append(int(text))
    return found


def _step(method: Callable[..., Any], **arguments: Any) -> FunctionTransformer:
    return FunctionTransformer(method, kw_args=arguments, feature_names_out="one-to-one")
