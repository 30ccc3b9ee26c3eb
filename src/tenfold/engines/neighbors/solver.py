"""k-nearest neighbours, from one index of the table and one neighbour list for each row.

Both only speed up the search. The answer is exactly the nearest training rows under the
resample's own scaling.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Ints, Mask
from tenfold.core.resample import Resample
from tenfold.engines import parameters as allow
from tenfold.engines.neighbors.finder import Finder
from tenfold.engines.neighbors.lists import Lists, least_steps
from tenfold.engines.neighbors.nearest import Training, empty_slots
from tenfold.engines.neighbors.poll import (
    NO_LABELS,
    NO_NUMBERS,
    TOO_FEW_ROWS,
    Answers,
    Poll,
    Setting,
    Voters,
    plan_poll,
)
from tenfold.engines.neighbors.rounding import Zones, brute_zones, scaler_zone
from tenfold.engines.neighbors.vote import ANSWERED, SHORT
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Columns, Declined, Fold, LeftOut
from tenfold.engines.work import only_answer

# Lists cost about as much as searching for every row this many times.
_SEARCHES_PER_ROW_WORTH_LISTS = 2
_MOST_LISTED = 24_000_000
_PLACES_AT_ONCE = 2_000_000
_NO_ZONES = Zones(NO_NUMBERS, NO_NUMBERS)


class NeighborsSolver(Solver):
    name = "knn"
    responses = frozenset({"predict", "predict_proba"})
    takes_weights = False
    left_out_at_once = 1024
    path = "tenfold.engines.neighbors.path:NeighborsPath"
    prefixes = "tenfold.engines.neighbors.prefixes:NeighborsPrefixes"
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
        self._setting = Setting.of(self.estimator)
        self._voters = Voters(table, "predict_proba" in self.wanted)
        self._columns = whole.columns
        factor = np.ones(n_columns) if whole.columns is None else whole.columns.factor
        self._finder = Finder(table, factor, self._setting.k)
        zone = scaler_zone(table, whole.columns)
        self._tree_zones = Zones(np.full(n_rows if zone else 0, zone), NO_NUMBERS)
        self._lists: Lists | None = None
        self._n_queries, self._threads_per_fit = 0, 1

    def expect(self, batch: Sequence[Resample]) -> None:
        self.expect_up_to(self._setting.k, batch)

    def expect_up_to(self, k: int, batch: Sequence[Resample]) -> None:
        self._threads_per_fit = max(1, self.n_threads // max(1, len(batch)))
        if self._lists is not None or not batch:
            return
        matrix, is_scaled = self.table.matrix, self._columns is not None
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
        return only_answer(self.solve_each(fold, (self._setting,)))

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        return only_answer(self.solve_each_left_out(left_out, (self._setting,)))

    def solve_each(
        self, fold: Fold, settings: tuple[Setting, ...]
    ) -> Sequence[Responses | Declined]:
        """For any settings, since nothing but the speed depends on the estimator's own."""
        columns = fold.columns
        poll = self._plan(settings, columns, fold.n_train)
        factors = self._finder.every_row.factors if columns is None else columns.factor[None]
        training = Training(fold.counts, factors, False)
        answers, n_blurred = self._answer(poll, training, fold.rows, self._threads_per_fit)
        return self._voters.hand_out(poll, fold, answers, n_blurred)

    def solve_each_left_out(
        self, left_out: LeftOut, settings: tuple[Setting, ...]
    ) -> Sequence[tuple[Responses, Mask] | Declined]:
        columns, (once, factors, _) = left_out.columns, self._finder.every_row
        poll = self._plan(settings, columns, len(once) - 1)
        training = Training(once, factors if columns is None else columns.factor, True)
        answers, _ = self._answer(poll, training, left_out.rows, 1)
        return [
            Declined(TOO_FEW_ROWS)
            if line is None
            else (self._voters.responses(answers, line, one), answers.outcomes[line] == ANSWERED)
            for one, line in poll.lines
        ]

    def _plan(self, settings: tuple[Setting, ...], columns: Columns | None, n_train: int) -> Poll:
        n_columns = self.table.matrix.shape[1]
        if columns is not None:
            n_columns = int(np.count_nonzero(columns.kept))
        return plan_poll(settings, n_train, n_columns)

    @cached_property
    def _both_zones(self) -> Zones:
        brute = brute_zones(self.table, self._columns) + scaler_zone(self.table, self._columns)
        return self._tree_zones._replace(brute=brute)

    @cached_property
    def _lists_may_blur(self) -> bool:
        assert self._lists is not None
        distances = self._lists.nearest.distances
        return bool(np.any((distances > 0) & (distances < self._both_zones.brute[:, None])))

    def _answer(
        self, poll: Poll, training: Training, queries: Ints, n_threads: int
    ) -> tuple[Answers, int]:
        """The answers, and a count that is zero only if none of them is blurred."""
        lists, step = self._lists, max(1, _PLACES_AT_ONCE // poll.largest_k)
        if len(queries) > step:
            spans = (slice(first, first + step) for first in range(0, len(queries), step))
            parts = [self._answer(poll, training.part(s), queries[s], n_threads) for s in spans]
            answers, blurred = zip(*parts, strict=True)
            joined = (np.concatenate(field, axis=1) for field in zip(*answers, strict=True))
            return Answers(*joined), sum(blurred)

        if lists is None or training.factors is not self._finder.every_row.factors:
            return self._answer_afresh(poll, lists, training, queries, n_threads)
        zones = self._both_zones if poll.has_brute else self._tree_zones
        if not ((poll.has_brute or len(zones.tree)) and self._lists_may_blur):
            zones = _NO_ZONES
        found, n_troubled = self._voters.vote(
            poll, lists.nearest, queries, training, queries, zones
        )
        if n_troubled and (is_short := found.outcomes == SHORT).any():
            short = is_short.any(axis=0).nonzero()[0]
            rest, n_blurred = self._answer_afresh(poll, None, training, queries[short], n_threads)
            found.winners[:, short], found.shares[:, short], found.outcomes[:, short] = rest
            n_troubled += n_blurred - int(np.count_nonzero(is_short))
        return found, n_troubled

    def _answer_afresh(
        self, poll: Poll, lists: Lists | None, training: Training, queries: Ints, n_threads: int
    ) -> tuple[Answers, int]:
        """By a search, for the queries that `lists` made under another scaling do not settle."""
        slots, k = np.arange(len(queries)), poll.largest_k
        zones = self._both_zones if poll.has_brute else self._tree_zones
        if lists is None:
            nearest, unsure = empty_slots(len(queries), k), slots
        else:
            needs_order = poll.n_lines > 1 or poll.walks[0].by_distance
            labels = NO_LABELS if needs_order else self._voters.labels
            widest = zones.brute if poll.has_brute else zones.tree
            nearest, unsure = lists.rescale(training, queries, k, labels, widest)
        if len(unsure):
            self._finder.find(training.part(unsure), queries[unsure], nearest, unsure, n_threads)
        return self._voters.vote(poll, nearest, slots, training, queries, zones)


class NeighborsRegressionSolver(NeighborsSolver):
    responses = frozenset({"predict"})
