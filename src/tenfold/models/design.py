"""A table as a matrix whose every column has a coefficient that can be read."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from tenfold.core.arrays import Floats
from tenfold.core.calendar import date_part
from tenfold.core.errors import InputError
from tenfold.models.columns import MOST_LEVELS, as_frame, is_dates

MOST_COEFFICIENTS = 5_000


def design_matrix(X: Any) -> tuple[Floats, list[str]]:
    """Text becomes a column for each level but the commonest, which is their reference."""
    frame, columns, names = as_frame(X), [], []
    is_named = hasattr(X, "columns")
    for place, (heading, column) in enumerate(frame.items()):
        name = str(heading) if is_named else f"x{place}"
        if types.is_numeric_dtype(column) or types.infer_dtype(column) == "decimal":
            columns.append(column.to_numpy(dtype=np.float64))
            names.append(name)
        elif is_dates(column):
            columns.append(date_part("days").fit_transform(column.to_frame()).iloc[:, 0].to_numpy())
            names.append(f"{name} (days)")
        elif column.dtype.kind == "m":
            raise InputError(
                f"Column {name!r} holds durations; convert it to numbers, or leave it out."
            )
        else:
            codes, levels = pd.factorize(column.astype(str), sort=True)
            if len(levels) > MOST_LEVELS:
                raise InputError(
                    f"Column {name!r} has {len(levels):,} levels; the limit is {MOST_LEVELS}."
                )
            usual = int(np.bincount(codes).argmax())
            for code in [*range(usual), *range(usual + 1, len(levels))]:
                columns.append(codes == code)
                names.append(f"{name}: {levels[code]} vs {levels[usual]}")
        if len(columns) > MOST_COEFFICIENTS:
            raise InputError(
                f"The model would have over {MOST_COEFFICIENTS:,} coefficients, the limit."
            )
    if not columns:
        raise InputError("X has no column that varies.")
    if len({*names, "intercept"}) <= len(names):
        raise InputError("The columns of X must have distinct names, other than 'intercept'.")
    return np.ascontiguousarray(np.array(columns, dtype=np.float64).T), names
