"""KNeighborsClassifier, from one index of the table and one neighbour list for each row.

Both only speed up the search. The answer is exactly the nearest training rows under the
resample's own scaling.
"""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.resample import Resample
from tenfold.engines import parameters as allow
from tenfold.engines.neighbors.index import build_index
from tenfold.engines.neighbors.lists import read_lists, remeasure_lists
from tenfold.engines.neighbors.nearest import Nearest, none_yet, sort_nearest_first, vote
from tenfold.engines.neighbors.search import search
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold
from tenfold.engines.threads import map_threads

# Lists cost about as much as searching for every row this many times.
_SEARCHES_PER_ROW_WORTH_LISTS = 2
_MOST_LISTED = 32_000_000
_PLACES_AT_ONCE = 1_000_000
_ROWS_LISTED_AT_ONCE = 2048
_MOST_COLUMNS_FOR_TREE = 15
# Squared distances under this share of a row's squared norm keep fewer than four digits there.
_ROUNDING_ZONE = 1e4 * float(np.finfo(np.float64).eps)
_MOST_BLURRED = 0.01


class NeighborsSolver(Solver):
    name = "knn"
    responses = frozenset({"predict", "predict_proba"})
    takes_weights = False
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "n_neighbors": allow.whole(1),
        "weights": allow.one_of("distance", None),
        "algorithm": allow.one_of("brute", "kd_tree", "ball_tree"),
        "leaf_size": allow.whole(1),
        "p": allow.number(2, 2),
        "metric": allow.one_of("euclidean", "l2"),
        "n_jobs": allow.either(allow.whole(1), allow.whole(-1024, -1)),
    }

    def prepare(self, whole: Fold) -> None:
        table = self.table
        self._k = int(self.estimator.n_neighbors)
        self._factor = (
            np.ones(table.matrix.shape[1]) if whole.columns is None else whole.columns.factor
        )
        self._index = build_index(table.matrix, table.origin, self._factor)
        seen = table.as_seen(whole.columns)
        self._rounding_zones = _ROUNDING_ZONE * np.einsum("ij,ij->i", seen, seen)
        self._lists: Nearest | None = None
        self._n_queries = 0

    def expect(self, batch: Sequence[Resample]) -> None:
        n_rows = len(self.table.matrix)
        self._n_queries += sum(len(resample.test) for resample in batch)
        if self._lists is None and self._n_queries > _SEARCHES_PER_ROW_WORTH_LISTS * n_rows:
            # Long enough that few lists run out before they have k training rows.
            copies_per_row = min(1.0, batch[0].n_train / n_rows)
            length = math.ceil((self._k + 3 * math.sqrt(self._k) + 4) / copies_per_row)
            length = min(length, n_rows, _MOST_LISTED // n_rows)
            if length > self._k:
                self._lists = self._list_all_rows(length)

    def solve(self, fold: Fold) -> Responses:
        if self._k > fold.n_train:
            raise Declined("n_neighbors is more than the number of training rows")
        shares = np.zeros((len(fold.rows), len(self.table.classes)))
        by_distance = self.estimator.weights == "distance"
        step = max(1, _PLACES_AT_ONCE // self._k)
        for first in range(0, len(fold.rows), step):
            nearest = self._nearest(fold, fold.rows[first : first + step])
            self._check_rounding(fold, fold.rows[first : first + step], nearest.distances[:, 0])
            if by_distance:
                # Summed in one order, whichever way the neighbours were found.
                sort_nearest_first(nearest)
            vote(nearest, self.table.target, by_distance, shares[first : first + step])
        return self.from_votes(fold, shares)

    def _check_rounding(self, fold: Fold, queries: Ints, kth_distances: Floats) -> None:
        """scikit-learn's brute search expands distances about zero, losing digits far from it."""
        n_columns = len(self._factor) if fold.columns is None else fold.columns.kept.sum()
        is_wide = n_columns > _MOST_COLUMNS_FOR_TREE or self._k >= fold.n_train // 2
        if self.estimator.algorithm == "brute" or (self.estimator.algorithm == "auto" and is_wide):
            is_blurred = (kth_distances > 0) & (kth_distances < self._rounding_zones[queries])
            if np.count_nonzero(is_blurred) > _MOST_BLURRED * len(queries):
                raise Declined("the neighbours depend on rounding, as they can on unscaled columns")

    def _nearest(self, fold: Fold, queries: Ints) -> Nearest:
        matrix, columns = self.table.matrix, fold.columns
        factor = self._factor if columns is None else columns.factor
        nearest, settled = none_yet(len(queries), self._k), np.zeros(len(queries), dtype=bool)
        if self._lists is not None and columns is None:
            read_lists(self._lists, fold.counts, queries, nearest, settled)
        elif self._lists is not None and columns is not None:
            least_ratio = (factor / self._factor)[columns.kept].min() ** 2 * (1 - 1e-9)
            remeasure_lists(
                self._lists, matrix, factor, least_ratio, fold.counts, queries, nearest, settled
            )
            # A dropped level is zero in every training row, so only rows that have it differ.
            settled &= ~matrix[queries[:, None], np.flatnonzero(~columns.kept)].any(axis=1)
        if len(unsettled := np.flatnonzero(~settled)):
            unsettled = unsettled[np.argsort(self._index.places[queries[unsettled]])]
            found = self._search(queries[unsettled], fold.counts, factor, self._k)
            nearest.distances[unsettled], nearest.rows[unsettled] = found
        return nearest

    def _search(self, queries: Ints, counts: Ints, factor: Floats, k: int) -> Nearest:
        nearest = none_yet(len(queries), k)
        search(self._index, self.table.matrix, factor, counts, queries, nearest)
        return nearest

    def _list_all_rows(self, length: int) -> Nearest:
        n_rows = len(self.table.matrix)
        lists, once = none_yet(n_rows, length), np.ones(n_rows, dtype=np.intp)

        def fill(rows: Ints) -> None:
            nearest = self._search(rows, once, self._factor, length)
            sort_nearest_first(nearest)
            lists.distances[rows], lists.rows[rows] = nearest

        blocks = np.array_split(self._index.rows[:n_rows], -(-n_rows // _ROWS_LISTED_AT_ONCE))
        for _ in map_threads(fill, blocks, self.n_threads):
            pass
        return lists
