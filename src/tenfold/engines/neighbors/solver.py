"""k-nearest neighbours, from one index of the table and one neighbour list for each row.

Both only speed up the search. The answer is exactly the nearest training rows under the
resample's own scaling.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.core.resample import Resample
from tenfold.engines import parameters as allow
from tenfold.engines.neighbors.finder import Finder
from tenfold.engines.neighbors.lists import Lists, least_steps
from tenfold.engines.neighbors.nearest import Nearest, Training, empty_slots
from tenfold.engines.neighbors.rounding import brute_zones, scaler_zone
from tenfold.engines.neighbors.vote import ANSWERED, SHORT, vote
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Columns, Declined, Fold, LeftOut

# Lists cost about as much as searching for every row this many times.
_SEARCHES_PER_ROW_WORTH_LISTS = 2
_MOST_LISTED = 24_000_000
_PLACES_AT_ONCE = 2_000_000
_MOST_COLUMNS_FOR_TREE = 15
_MOST_BLURRED = 0.01
_NO_LABELS, _NO_NUMBERS = np.empty(0, dtype=np.intp), np.empty(0)


class _Answers(NamedTuple):
    """As `vote` fills them."""

    winners: Ints
    shares: Floats
    outcomes: Array


class NeighborsSolver(Solver):
    name = "knn"
    responses = frozenset({"predict", "predict_proba"})
    takes_weights = False
    left_out_at_once = 1024
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "n_neighbors": allow.whole(1),
        "weights": allow.one_of("distance", None),
        "algorithm": allow.one_of("brute", "kd_tree", "ball_tree"),
        "leaf_size": allow.whole(1),
        "p": allow.number(2, 2),
        "metric": allow.one_of("euclidean", "l2"),
        "n_jobs": allow.n_jobs,
    }

    def prepare(self, whole: Fold) -> None:
        table = self.table
        n_rows, n_columns = table.matrix.shape
        self._k = int(self.estimator.n_neighbors)
        self._by_distance = self.estimator.weights == "distance"
        self._labels, self._numbers, self._n_shares = table.target, _NO_NUMBERS, 0
        if not len(table.classes):
            self._labels, self._numbers, self._n_shares = _NO_LABELS, table.target.astype(float), 1
        elif "predict_proba" in self.wanted:
            self._n_shares = len(table.classes)
        self._columns = whole.columns
        factor = np.ones(n_columns) if whole.columns is None else whole.columns.factor
        self._finder = Finder(table, factor, self._k)
        zone = scaler_zone(table, whole.columns)
        self._tree_zones = np.full(n_rows if zone else 0, zone)
        self._lists: Lists | None = None
        self._n_queries, self._threads_per_fit = 0, 1

    def expect(self, batch: Sequence[Resample]) -> None:
        self._threads_per_fit = max(1, self.n_threads // max(1, len(batch)))
        if self._lists is not None or not batch:
            return
        matrix, k, is_scaled = self.table.matrix, self._k, self._columns is not None
        n_rows, n_columns = matrix.shape
        self._n_queries += sum(len(resample.test) for resample in batch)
        if batch[0].n_train == n_rows - 1 and len(batch) >= min(n_rows, self.left_out_at_once):
            # Leave-one-out, where a list needs the row itself, and a margin for a scaler.
            length, has_steps = k + 1 + is_scaled * (2 + k // 8), False
        else:
            # Long enough that few lists run out before they have k training rows.
            copies_per_row = min(1.0, batch[0].n_train / n_rows)
            length, has_steps = math.ceil((k + 3 * math.sqrt(k) + 6) / copies_per_row), is_scaled
            # The fewer the rows, the more a scaler changes between resamples.
            length += is_scaled * round(length * 12 / math.sqrt(n_rows))
            worth = _SEARCHES_PER_ROW_WORTH_LISTS / copies_per_row
            # Between wide rows, distances differ less than a refitted scaler moves them.
            is_wide = not self._finder.has_index and n_columns**2 > n_rows
            if self._n_queries <= worth * n_rows or (is_scaled and is_wide):
                return
        if (length := min(length, n_rows, _MOST_LISTED // n_rows)) > k:
            steps = least_steps(matrix) if has_steps else np.zeros(n_columns)
            self._lists = Lists(matrix, self._finder, length, steps, self.n_threads)

    def solve(self, fold: Fold) -> Responses:
        columns = fold.columns
        zones = self._zones(columns, fold.n_train)
        factors = self._finder.every_row.factors if columns is None else columns.factor[None]
        training = Training(fold.counts, factors, False)
        answers, n_blurred = self._answer(training, fold.rows, zones, self._threads_per_fit)
        if n_blurred > _MOST_BLURRED * len(fold.rows):
            raise Declined("the neighbours depend on rounding, as they can on unscaled columns")
        responses = self._responses(answers)
        if self._n_shares > 1 and len(fold.seen) < self._n_shares:
            responses["predict_proba"] = answers.shares[:, fold.seen]
        return responses

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        columns, (once, factors, _) = left_out.columns, self._finder.every_row
        zones = self._zones(columns, len(once) - 1)
        training = Training(once, factors if columns is None else columns.factor, True)
        answers, _ = self._answer(training, left_out.rows, zones, 1)
        return self._responses(answers), answers.outcomes == ANSWERED

    def _responses(self, answers: _Answers) -> Responses:
        if len(self._labels):
            return {"predict": answers.winners, "predict_proba": answers.shares}
        # A plain mean keeps the target's precision, and a weighted one is always double.
        is_single = self.table.target.dtype == np.float32 and not self._by_distance
        return {"predict": answers.shares[:, 0].astype(np.float32 if is_single else np.float64)}

    def _zones(self, columns: Columns | None, n_train: int) -> Floats:
        """Each row's rounding zone for the search that scikit-learn would use, or none."""
        if self._k > n_train:
            raise Declined("n_neighbors is more than the number of training rows")
        algorithm, n_columns = self.estimator.algorithm, self.table.matrix.shape[1]
        if columns is not None and n_columns > _MOST_COLUMNS_FOR_TREE:
            n_columns = np.count_nonzero(columns.kept)
        is_wide = n_columns > _MOST_COLUMNS_FOR_TREE or self._k >= n_train // 2
        is_brute = algorithm == "brute" or (algorithm == "auto" and is_wide)
        return self._brute_zones if is_brute else self._tree_zones

    @cached_property
    def _brute_zones(self) -> Floats:
        return brute_zones(self.table, self._columns) + scaler_zone(self.table, self._columns)

    @cached_property
    def _lists_may_blur(self) -> bool:
        assert self._lists is not None
        distances = self._lists.nearest.distances
        return bool(np.any((distances > 0) & (distances < self._brute_zones[:, None])))

    def _answer(
        self, training: Training, queries: Ints, zones: Floats, n_threads: int
    ) -> tuple[_Answers, int]:
        """The answers, and how many of them are blurred."""
        lists, step = self._lists, max(1, _PLACES_AT_ONCE // self._k)
        if len(queries) > step:
            spans = (slice(first, first + step) for first in range(0, len(queries), step))
            parts = [self._answer(training.part(s), queries[s], zones, n_threads) for s in spans]
            answers, blurred = zip(*parts, strict=True)
            return _Answers(*map(np.concatenate, zip(*answers, strict=True))), sum(blurred)

        if lists is None or training.factors is not self._finder.every_row.factors:
            return self._answer_afresh(lists, training, queries, zones, n_threads)
        listed_zones = zones if len(zones) and self._lists_may_blur else _NO_NUMBERS
        found, n_troubled = self._vote(lists.nearest, queries, training, queries, listed_zones)
        if n_troubled and len(short := (found.outcomes == SHORT).nonzero()[0]):
            rest, n_blurred = self._answer_afresh(None, training, queries[short], zones, n_threads)
            found.winners[short], found.shares[short], found.outcomes[short] = rest
            n_troubled += n_blurred - len(short)
        return found, n_troubled

    def _answer_afresh(
        self, lists: Lists | None, training: Training, queries: Ints, zones: Floats, n_threads: int
    ) -> tuple[_Answers, int]:
        """By a search, for the queries that `lists` made under another scaling do not settle."""
        slots = np.arange(len(queries))
        if lists is None:
            nearest, unsure = empty_slots(len(queries), self._k), slots
        else:
            labels = _NO_LABELS if self._by_distance else self._labels
            nearest, unsure = lists.rescale(training, queries, self._k, labels, zones)
        if len(unsure):
            self._finder.find(training.part(unsure), queries[unsure], nearest, unsure, n_threads)
        return self._vote(nearest, slots, training, queries, zones)

    def _vote(
        self, nearest: Nearest, slots: Ints, training: Training, queries: Ints, zones: Floats
    ) -> tuple[_Answers, int]:
        size = len(queries)
        winners, outcomes = np.empty(size, np.intp), np.empty(size, np.int8)
        shares = np.empty((size, self._n_shares))
        n_troubled = vote(
            nearest.distances,
            nearest.rows,
            slots,
            queries,
            training.counts,
            training.leaves_out,
            self._k,
            self._by_distance,
            self._labels,
            self._numbers,
            zones,
            np.empty(len(self.table.classes) or 1),
            winners,
            shares,
            outcomes,
        )
        return _Answers(winners, shares, outcomes), n_troubled


class NeighborsRegressionSolver(NeighborsSolver):
    responses = frozenset({"predict"})
