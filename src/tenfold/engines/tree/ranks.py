"""The table as every tree sees it: each value's rank in its column, with rows in order of class."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact
from tenfold.core.threads import map_threads
from tenfold.engines.table import Table
from tenfold.engines.tree.lanes import WIDTH

_CELLS_AT_ONCE = 100_000
# Fewer columns at once would read the same cache lines many times over.
_FEWEST_AT_ONCE = 4
# Summing a slot of flags costs about as much as trying this many columns.
_SLOT_COST = 1.5
NONE_MISSING = -2


class Ranked(NamedTuple):
    """Row i of column j has the value `values[starts[j] + ranks[j * n_rows + i]]`.

    NaN ranks last, at `missing_rank`. A flag is a column with two values, as a one-hot column has;
    `flag_of` numbers those, and is -1 for the others. Row i has the `rare_rank` of the flag
    `raised[slot * n_rows + i]` for each slot. Unused slots hold a spare flag.
    """

    n_rows: int
    n_classes: int
    single: bool
    labels: Array
    class_ends: Ints
    ranks: Array
    starts: Ints
    values: Floats
    missing_rank: Ints
    flag_stride: int
    flag_of: Ints
    rare_rank: Ints
    n_slots: int
    raised: Array


def rank_table(table: Table, share_tried: float, n_threads: int) -> tuple[Ranked, Ints]:
    """The ranks, and each row's place in them. A node tries `share_tried` of the columns."""
    n_rows, n_columns = table.matrix.shape
    order = np.argsort(table.target, kind="stable")
    places = np.empty(n_rows, dtype=np.intp)
    places[order] = np.arange(n_rows)
    ranks = np.empty((n_columns, n_rows), dtype=np.int32)
    n_ranks = np.empty(n_columns, dtype=np.intp)
    width = max(_FEWEST_AT_ONCE, _CELLS_AT_ONCE // n_rows)

    def rank_block(first: int) -> Floats:
        block = slice(first, first + width)
        by_column = np.empty(ranks[block].shape)
        _transpose(table.matrix, first, places, by_column)
        ordered = np.sort(by_column).reshape(-1)
        return ordered[: _rank(by_column, ordered, ranks[block], n_ranks[block])].copy()

    values = np.concatenate(list(map_threads(rank_block, range(0, n_columns, width), n_threads)))
    ends = n_ranks.cumsum()
    has_missing = np.isnan(values[ends - 1])
    ranked = Ranked(
        n_rows,
        len(table.classes),
        table.single,
        table.target[order].astype(np.int32),
        table.class_sizes.cumsum(),
        ranks.reshape(-1),
        ends - n_ranks,
        values,
        np.where(has_missing, n_ranks - 1, NONE_MISSING),
        *_find_flags(ranks, np.flatnonzero((n_ranks == 2) & ~has_missing), share_tried),
    )
    return ranked, places


def suited_to(table: Ranked, columns: Ints, max_features: int) -> Ranked:
    """Without its flags, if a node that draws from these columns would try too few of them."""
    if not table.n_slots:
        return table
    n_flags = np.count_nonzero(table.flag_of[columns] >= 0)
    if n_flags * min(1, max_features / len(columns)) >= table.n_slots * _SLOT_COST:
        return table
    return table._replace(flag_of=np.full_like(table.flag_of, -1), n_slots=0)


def _find_flags(
    ranks: Array, pairs: Ints, share_tried: float
) -> tuple[int, Ints, Ints, int, Array]:
    """The two-valued columns, if it is cheaper to sum them all at each node than when tried."""
    n_columns, n_rows = ranks.shape
    flag_of, rare_rank = np.full((2, n_columns), -1, dtype=np.intp)
    n_raised = np.zeros(n_rows, dtype=np.intp)
    for column in pairs:
        rare_rank[column] = rare = int(2 * np.count_nonzero(ranks[column]) <= n_rows)
        n_raised += ranks[column] == rare
    n_slots = int(n_raised.max())
    if len(pairs) * share_tried < n_slots * _SLOT_COST:
        pairs, n_slots = pairs[:0], 0
    raised = np.full((n_slots, n_rows), len(pairs), dtype=np.int32)
    for flag, column in enumerate(pairs):
        rows = np.flatnonzero(ranks[column] == rare_rank[column])
        n_raised[rows] -= 1
        flag_of[column] = raised[n_raised[rows], rows] = flag
    return (len(pairs) // WIDTH + 1) * WIDTH, flag_of, rare_rank, n_slots, raised.reshape(-1)


@exact
def _transpose(matrix: Floats, first: int, places: Ints, by_column: Floats) -> None:
    for row in range(len(places)):
        for column in range(len(by_column)):
            by_column[column, places[row]] = matrix[row, first + column]


@exact
def _rank(by_column: Floats, ordered: Floats, ranks: Array, n_ranks: Ints) -> int:
    """Move each column's distinct values to the front of `ordered`, and return their number."""
    n_columns, n_rows = by_column.shape
    end = 0
    for column in range(n_columns):
        start, last = end, -math.inf
        for at in range(column * n_rows, (column + 1) * n_rows):
            value = ordered[end] = ordered[at]
            end += (value != last) & (last == last)
            last = value
        n_ranks[column] = size = end - start
        for row in range(n_rows):
            ranks[column, row] = 0
        # All rows bisect in step, so that none waits for another. NaN is below nothing.
        while size > 1:
            half = size >> 1
            for row in range(n_rows):
                is_within = (
                    by_column[column, row]
                    <= ordered[np.uintp(start + ranks[column, row] + half - 1)]
                )
                ranks[column, row] += half * (not is_within)
            size -= half
    return end
