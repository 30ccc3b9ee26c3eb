"""Rows that are equal and of one class. They act as one row, with their bounds summed."""

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.engines.table import Table

# Fewer twins than this share of the rows do not repay the summing.
_LEAST_SHARE = 0.02


def first_twins(table: Table) -> Ints | None:
    """For each row, the first that equals it. None if nearly all rows differ."""
    words, labels = table.matrix.view(np.uint32), table.target
    odd = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64) * 2 + 1
    hashes = np.einsum("rw,w->r", words, odd) + labels.astype(np.uint64)
    if np.count_nonzero(np.diff(np.sort(hashes)) == 0) < _LEAST_SHARE * len(labels):
        return None
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = firsts[groups]
    is_twin = (words == words[firsts]).all(axis=1) & (labels == labels[firsts])
    return np.where(is_twin, firsts, np.arange(len(labels)))
