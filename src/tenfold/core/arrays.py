"""Names for array types, and rows by position from any kind of table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def count_rows(table: Any) -> int:
    return table.shape[0] if hasattr(table, "shape") else len(table)


def take_rows(table: Any, rows: Ints) -> Any:
    """The rows at these positions, keeping the table's type, column names and dtypes."""
    if hasattr(table, "iloc"):
        return table.take(rows)
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    return table[rows]
