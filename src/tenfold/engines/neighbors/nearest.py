"""Exact distances, and the order of rows by them.

Of rows at the same distance, the one earlier in the table is nearer: that is the tie rule, and it
makes every route to the answer give the same one.
"""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact, exact_inline


class Training(NamedTuple):
    """Each row's copies, and the columns' factors: one row of them, or a row for each query.

    With `leaves_out`, each query has no copies of its own row.
    """

    counts: Ints
    factors: Floats
    leaves_out: bool

    def part(self, queries: slice | Ints) -> "Training":
        return self if len(self.factors) == 1 else self._replace(factors=self.factors[queries])


class Nearest(NamedTuple):
    """`[slot, place]` arrays of squared distances and distinct rows, nearest first.

    A slot is filled only so far as it takes to reach the number of copies that was asked for.
    """

    distances: Floats
    rows: Array


def empty_slots(n_slots: int, length: int) -> Nearest:
    return Nearest(np.empty((n_slots, length)), np.empty((n_slots, length), dtype=np.uint32))


@exact
def confirm(
    matrix: Floats,
    factors: Floats,
    scaling: int,
    own_row: int,
    rows: Array,
    size: int,
    distances: Floats,
    wanted: int,
) -> int:
    """Measure `rows[:size]`, and put the `wanted` nearest first. Returns how many there are."""
    kept, last_distance, last_row = 0, math.inf, np.uint32(0)
    n_columns = matrix.shape[1]
    for at in range(size):
        row = rows[at]
        # Four sums, so that each addition need not wait for the last.
        a = b = c = d = 0.0
        for column in range(n_columns):
            gap = (matrix[own_row, column] - matrix[row, column]) * factors[scaling, column]
            a, b, c, d = b, c, d, a + gap * gap
        distances[kept], rows[kept] = (a + b) + (c + d), row
        kept += _is_nearer(distances[kept], row, last_distance, last_row)
        if at == size - 1 or kept == 2 * wanted + 16:
            step = 1
            while 9 * step < kept:
                step = 3 * step + 1
            # Shell's sort, which for a short list is plain insertion.
            while step:
                for place in range(step, kept):
                    distance, row, hole = distances[place], rows[place], place
                    while hole >= step and _is_nearer(
                        distance, row, distances[hole - step], rows[hole - step]
                    ):
                        distances[hole], rows[hole] = distances[hole - step], rows[hole - step]
                        hole -= step
                    distances[hole], rows[hole] = distance, row
                step //= 3
            if kept >= wanted:
                kept, last_distance, last_row = wanted, distances[wanted - 1], rows[wanted - 1]
    return kept


@exact_inline
def _is_nearer(
    distance: float, row: np.uint32, other_distance: float, other_row: np.uint32
) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & bool(row < other_row))
