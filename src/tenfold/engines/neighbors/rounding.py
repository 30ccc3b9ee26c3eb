"""Where scikit-learn's own rounding would decide which rows are nearest.

A row's zone is the squared distance below which scikit-learn keeps fewer than four digits.
"""

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.table import Columns, Table

_DIGITS = 1e4
_VALUES_AT_ONCE = 100_000


def scaler_zone(table: Table, columns: Columns | None) -> float:
    """MinMaxScaler multiplies before it shifts, which loses digits of a column far from zero."""
    if columns is None:
        return 0.0
    rounding = float(np.finfo(np.float32 if table.single else np.float64).eps) / 2
    return float(np.sum((_DIGITS * rounding * columns.terms[3]) ** 2))


def brute_zones(table: Table, columns: Columns | None) -> Floats:
    """Brute search expands distances about zero, and loses digits far from it."""
    norms, step = np.empty(len(table.matrix)), _VALUES_AT_ONCE // table.matrix.shape[1] + 1
    for first in range(0, len(norms), step):
        seen = table.matrix[first : first + step]
        seen = seen if columns is None else (seen - columns.shift) * columns.factor
        np.einsum("ij,ij->i", seen, seen, out=norms[first : first + step])
    return _DIGITS * float(np.finfo(np.float64).eps) * norms
