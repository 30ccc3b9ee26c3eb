"""Neighbours on the first few ranked columns, from distances that grow along the ranking."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact
from tenfold.engines.neighbors.nearest import Training, empty_slots
from tenfold.engines.neighbors.poll import Setting, Voters, plan_poll
from tenfold.engines.neighbors.rounding import ranked_zones
from tenfold.engines.selection.prefixes import Ask, Prefixes
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold
from tenfold.engines.work import attempt

# Every query is measured against every row, which suits a table that is small or wide.
_FEW_ROWS, _MOST_ROWS_PER_COLUMN = 300, 2
# In terms of a distance: a table of its own, each cell of it, and a term of its matrix products.
_TABLE_COST, _CELL_COST, _PRODUCT_COST = 4_000_000, 80, 0.3
# The sums of this many queries stay in the processor's cache while the columns pass.
_QUERIES_AT_ONCE = 8


class NeighborsPrefixes(Prefixes):
    def prepare(self) -> None:
        n_rows, n_columns = self.table.matrix.shape
        if n_rows > max(_FEW_ROWS, _MOST_ROWS_PER_COLUMN * n_columns):
            raise Declined("a tall table is searched faster through an index")
        self._by_column = np.ascontiguousarray(self.table.matrix.T)
        self._settings = [Setting.of(estimator) for estimator in self.finals.estimators]
        self._voters = Voters(self.table, "predict_proba" in self.finals.request.responses)

    def solve(self, fold: Fold, order: Ints, asks: Sequence[Ask]) -> Sequence[Responses | Declined]:
        (n_columns, n_rows), queries = self._by_column.shape, fold.rows
        settings = {
            size: tuple(self._settings[ask.setting] for ask in alike)
            for size, alike in groupby(asks, lambda ask: ask.size)
        }
        sizes, order = list(settings), np.ascontiguousarray(order[: asks[-1].size])
        per_column = n_rows * (_CELL_COST + _PRODUCT_COST * len(queries))
        if len(queries) * n_rows * len(order) > _TABLE_COST * len(sizes) + per_column * sum(sizes):
            raise Declined("matrix products are faster for so many queries")

        factor = np.ones(n_columns) if fold.columns is None else fold.columns.factor
        training, slots = Training(fold.counts, factor[None], False), np.arange(len(queries))
        sums, rows, n_added = np.zeros((len(queries), n_rows)), fold.counts.nonzero()[0], 0
        found: list[Responses | Declined] = []
        for size, zones in zip(sizes, ranked_zones(self.table, fold, order, sizes), strict=True):
            if isinstance(poll := attempt(plan_poll, settings[size], fold.n_train, size), Declined):
                found += [poll] * len(settings[size])
                continue
            nearest = empty_slots(len(queries), min(poll.largest_k, len(rows)))
            _add_columns(self._by_column, factor, order[n_added:size], queries, sums)
            _list_nearest(sums, rows, *nearest)
            answers = self._voters.vote(poll, nearest, slots, training, queries, zones)
            found += self._voters.hand_out(poll, fold, *answers)
            n_added = size
        return found


@exact
def _add_columns(
    by_column: Floats, factor: Floats, columns: Ints, queries: Ints, sums: Floats
) -> None:
    """One term at a time, so that a sum does not depend on the sizes at which it was read."""
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        for column in columns:
            for query in range(first, min(first + _QUERIES_AT_ONCE, len(queries))):
                own, scale = by_column[column, queries[query]], factor[column]
                for row in range(sums.shape[1]):
                    gap = (own - by_column[column, row]) * scale
                    sums[query, row] += gap * gap


@exact
def _list_nearest(sums: Floats, rising: Ints, distances: Floats, rows: Array) -> None:
    """A row passes only those that are strictly further, which keeps the tie rule."""
    length = rows.shape[1]
    for query in range(len(sums)):
        size, bound = 0, math.inf
        for row in rising:
            distance = sums[query, row]
            if distance >= bound and size == length:
                continue
            size = min(size + 1, length)
            hole = size - 1
            while hole and distance < distances[query, hole - 1]:
                distances[query, hole] = distances[query, hole - 1]
                rows[query, hole] = rows[query, hole - 1]
                hole -= 1
            distances[query, hole], rows[query, hole] = distance, row
            bound = distances[query, size - 1]
