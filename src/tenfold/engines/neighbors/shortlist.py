"""The rows that may be among one query's k nearest, judged in single precision.

A search notes every counted row within its bound, which is the k-th screened distance so far plus
a margin for rounding. Only the rows within the last bound are measured exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.core.jit import as_index, exact_inline
from tenfold.engines.neighbors.nearest import Nearest, confirm

ROUNDING = float(np.finfo(np.float32).eps)
# Screened coordinates are at most 1, and squares below this may have underflowed.
UNDERFLOW = 1e-34


def screening_unit(reach: Floats, factor: Floats) -> Floats:
    """The factors, shrunk together so that values within `reach` of the origin become at most 1."""
    return factor / max((reach * factor).max(), 1e-100)


class Shortlist(NamedTuple):
    """`heap[1 : k + 1]` has the k least screened distances, with the greatest first."""

    heap: Array
    rows: Array
    screened: Array
    distances: Floats


def empty_shortlist(n_rows: int, k: int) -> Shortlist:
    heap = np.full(1 << k.bit_length(), -math.inf, dtype=np.float32)
    heap[1 : k + 1] = math.inf
    return Shortlist(
        heap, np.empty(n_rows, np.uint32), np.empty(n_rows, np.float32), np.empty(2 * k + 16)
    )


@exact_inline
def note(shortlist: Shortlist, size: int, row: np.uint32, screened: np.float32, copies: int) -> int:
    """Returns the new size."""
    heap = shortlist.heap
    shortlist.rows[size], shortlist.screened[size] = row, screened
    for _ in range(min(copies, len(heap))):
        # Always down to the bottom: a branch on the values would be mispredicted.
        value, place = (screened if screened < heap[1] else heap[1]), 1
        while 2 * place < len(heap):
            left, right = heap[2 * place], heap[2 * place + 1]
            greater = right if right > left else left
            heap[place] = greater if greater > value else value
            value = greater if greater < value else value
            place = 2 * place + (right > left)
        heap[place] = value
    return size + (copies > 0)


@exact_inline
def settle(
    shortlist: Shortlist,
    size: int,
    bound: np.float32,
    matrix: Floats,
    factors: Floats,
    scaling: int,
    own_row: int,
    nearest: Nearest,
    slot: int,
) -> None:
    """Fill the slot, and make the shortlist ready for another query."""
    heap, rows, screened, distances = shortlist
    k, n_within = nearest.rows.shape[1], as_index(0)
    for at in range(size):
        rows[n_within] = rows[at]
        n_within += screened[at] <= bound
    for at in range(confirm(matrix, factors, scaling, own_row, rows, n_within, distances, k)):
        nearest.distances[slot, at], nearest.rows[slot, at] = distances[at], rows[at]
    for at in range(k):
        heap[at + 1] = math.inf
