"""A verb's `time`, as each row's place in time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError, unknown
from tenfold.tasks.dates import from_text, refuse_packed_dates
from tenfold.tasks.inputs import per_row


def in_time_order(data: Dataset, time: Any) -> tuple[Dataset, list[Any]]:
    """The data with its times, and the columns of X that were named as time and hold dates."""
    if time is None:
        return data, []
    names = _names(time, data)
    columns = [data.X[name] for name in names] or _columns(time, data.n_rows)
    keys = [_sortable(column, data.n_rows) for column in columns]
    times = np.zeros(data.n_rows, dtype=np.intp)
    for key in keys:
        ranks, distinct = pd.factorize(key, sort=True)
        times = np.unique(times * len(distinct) + ranks, return_inverse=True)[1]
    if not times.any():
        raise InputError("All rows have the same time, so none comes after another.")
    dates = distinct if len(keys) == 1 and isinstance(distinct, pd.DatetimeIndex) else None
    date_columns = [name for name, key in zip(names, keys, strict=False) if key.dtype.kind in "mM"]
    return replace(data, times=times, dates=dates), date_columns


def _names(time: Any, data: Dataset) -> list[Any]:
    """The columns of X that `time` names, unless it has the values themselves."""
    listed = [time] if isinstance(time, str) else time
    is_names = isinstance(listed, list | tuple) and all(isinstance(name, str) for name in listed)
    if not is_names or len(listed) == data.n_rows:
        return []
    if not hasattr(data.X, "columns"):
        raise InputError(f"X has no named columns, so time must be the values, not {time!r}.")
    for name in listed:
        if name not in list(data.X.columns):
            raise unknown("column", name, data.X.columns)
    return list(listed)


def _columns(time: Any, n_rows: int) -> list[Any]:
    if isinstance(time, pd.MultiIndex):
        time = time.to_frame()
    if isinstance(time, pd.DataFrame):
        columns = [column for _, column in time.items()]
    elif hasattr(time, "get_columns"):
        columns = time.get_columns()
    elif isinstance(time, list | tuple) and len(time) != n_rows and all(map(np.ndim, time)):
        columns = list(time)
    else:
        columns = list(np.asarray(time).T) if np.ndim(time) == 2 else [time]
    if not columns:
        raise InputError("time names no column.")
    return columns


def _sortable(column: Any, n_rows: int) -> "pd.Index[Any]":
    values = per_row("time", column, n_rows)
    if values.ndim > 1:
        raise InputError("Each column of time must have one value for each row.")
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return pd.Index(pd.Categorical(column).codes)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.PeriodIndex(column).to_timestamp()
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.DatetimeIndex(column)
    if values.dtype.kind in "iuf":
        refuse_packed_dates(np.unique(values))
    if values.dtype.kind in "biufmM":
        return pd.Index(values)
    codes, distinct = pd.factorize(values)
    if types.infer_dtype(distinct) in ("date", "datetime"):
        return pd.to_datetime(distinct, utc=True)[codes]
    return from_text([str(value).strip() for value in distinct])[codes]
