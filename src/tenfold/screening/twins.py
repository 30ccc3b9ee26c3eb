"""Rows that are identical in both X and y."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tenfold.core.arrays import Floats, Ints
from tenfold.core.dataset import Dataset
from tenfold.screening.table import as_table

_BLOCK_CELLS = 20_000


def twin_codes(data: Dataset) -> Ints | None:
    """A code from 0 for each row, shared by twins. None if there are none, or it cannot be told."""
    rows, codes = np.arange(data.n_rows), np.zeros(data.n_rows, dtype=np.intp)
    for given in (data.X, data.y if data.target is None else data.target):
        table = as_table(_row_bytes(given) if sparse.issparse(given) else given)
        if table.X.shape[0] != data.n_rows:
            return None
        start, stop = 0, 1
        # Each block of columns is read only for the rows that still have a match.
        while start < len(table.names):
            cells = table.read(rows if len(rows) < data.n_rows else None, slice(start, stop))
            if not cells.are_comparable:
                return None
            codes = pd.factorize(codes * len(rows) + _row_codes(cells.values))[0]
            has_match = np.bincount(codes)[codes] > 1
            rows, codes = rows[has_match], codes[has_match]
            if not len(rows):
                return None
            start, stop = stop, stop + max(1, _BLOCK_CELLS // len(rows))
    everyone = -1 - np.arange(data.n_rows)
    everyone[rows] = codes
    return pd.factorize(everyone)[0]


def _row_codes(values: Floats) -> Ints:
    if len(values) == 1:
        return pd.factorize(values[0], use_na_sentinel=False)[0]
    # Bytes are compared, so zero and missing must each be written in one way.
    by_row = np.ascontiguousarray(np.where(np.isnan(values), np.nan, values + 0.0).T)
    return np.unique(by_row.view(f"V{by_row[0].nbytes}").ravel(), return_inverse=True)[1]


def _row_bytes(matrix: Any) -> list[bytes]:
    matrix = matrix.reshape(matrix.shape[0], -1).tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data[np.isnan(matrix.data)] = np.nan if matrix.dtype.kind == "f" else 0
    return [
        matrix.indices[start:stop].tobytes() + matrix.data[start:stop].tobytes()
        for start, stop in pairwise(matrix.indptr.tolist())
    ]
