"""Where scikit-learn's own rounding would decide which rows are nearest.

A row's zone is the squared distance below which scikit-learn keeps fewer than four digits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.table import Columns, Fold, Table

_DIGITS = 1e4
_BRUTE_SHARE = _DIGITS * float(np.finfo(np.float64).eps)
_VALUES_AT_ONCE = 100_000


class Zones(NamedTuple):
    """Each row's zone under either search. An empty array says that none matters."""

    tree: Floats
    brute: Floats


def scaler_zone(table: Table, columns: Columns | None) -> float:
    return 0.0 if columns is None else float(_scaler_terms(table, columns).sum())


def _scaler_terms(table: Table, columns: Columns) -> Floats:
    """MinMaxScaler multiplies before it shifts, which loses digits of a column far from zero."""
    rounding = float(np.finfo(np.float32 if table.single else np.float64).eps) / 2
    return (_DIGITS * rounding * columns.terms[3]) ** 2


def brute_zones(table: Table, columns: Columns | None) -> Floats:
    """Brute search expands distances about zero, and loses digits far from it."""
    norms, step = np.empty(len(table.matrix)), _VALUES_AT_ONCE // table.matrix.shape[1] + 1
    for first in range(0, len(norms), step):
        seen = table.matrix[first : first + step]
        seen = seen if columns is None else (seen - columns.shift) * columns.factor
        np.einsum("ij,ij->i", seen, seen, out=norms[first : first + step])
    return _BRUTE_SHARE * norms


def ranked_zones(table: Table, fold: Fold, order: Ints, sizes: Sequence[int]) -> Iterator[Zones]:
    """Of `fold.rows` alone, on the first columns of `order`. `sizes` rise to its length."""
    seen, terms = table.matrix[fold.rows].take(order, axis=1), np.zeros(len(order))
    if (columns := fold.columns) is not None:
        seen = (seen - columns.shift[order]) * columns.factor[order]
        terms = _scaler_terms(table, columns)[order]
    starts, n_rows = [0, *sizes[:-1]], len(table.matrix)
    norms = np.add.reduceat(seen * seen, starts, axis=1).cumsum(axis=1)
    for zone, own_norms in zip(np.add.reduceat(terms, starts).cumsum(), norms.T, strict=True):
        brute = np.zeros(n_rows)
        brute[fold.rows] = _BRUTE_SHARE * own_norms + zone
        yield Zones(np.full(n_rows if zone else 0, zone), brute)
