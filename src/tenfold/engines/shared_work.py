"""A preprocessing stage and a solver, prepared once for all resamples of a table."""

from collections.abc import Sequence
from itertools import chain, pairwise
from time import perf_counter
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.predictions import Fit, Predictions, Request
from tenfold.core.resample import Resample, rows_left_out
from tenfold.engines.solver import Solver
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined, Fold, LeftOut, Table
from tenfold.engines.threads import map_threads


class SharedWork:
    def __init__(
        self,
        family: type[Solver],
        estimator: Any,
        stage: Stage,
        table: Table,
        weights: Floats | None,
        request: Request,
        n_threads: int,
    ) -> None:
        if stage.has_missing and not family.takes_missing:
            raise Declined("X has missing values")
        self.solver = family(estimator, table, request.responses, n_threads)
        self._stage = stage
        self._weights = weights
        self._request = request
        self._all_classes = np.arange(len(table.classes)) if len(table.classes) else None
        self.solver.prepare(self._view(Resample(len(table.target), np.empty(0, dtype=np.intp))))

    def _view(self, resample: Resample, seed: int = 0) -> Fold:
        table, counts = self.solver.table, resample.counts()
        class_counts = table.class_sizes
        if len(table.classes) and resample.drawn is not None:
            class_counts = np.bincount(table.target[resample.drawn], minlength=len(table.classes))
        elif len(table.classes):
            held_out = np.bincount(table.target[resample.test], minlength=len(table.classes))
            class_counts = class_counts - held_out
        rows = resample.test
        if self._request.on_train:
            rows = np.concatenate([rows, resample.train])
        columns = self._stage.learn(counts)
        return Fold(resample, counts, class_counts, rows, self._weights, columns, seed)

    def fit(self, resample: Resample, seed: int) -> Fit:
        started = perf_counter()
        fold = self._view(resample, seed)
        responses = self.solver.solve(fold)
        seen = None if self._all_classes is None else fold.seen
        test = Predictions(fold.rows, seen, {name: responses[name] for name in self.solver.wanted})
        train = None
        if self._request.on_train:
            n_test = len(resample.test)
            test, train = test.part(slice(n_test)), test.part(slice(n_test, None))
        return Fit(self.solver.name, perf_counter() - started, test, train)

    def fit_in_blocks(self, batch: Sequence[Resample]) -> Sequence[Fit | Resample]:
        """Take in a batch, and make those fits that are quicker together: leave-one-out's.

        The outcomes are in order. A resample that still needs `fit` stands for itself.
        """
        self.solver.expect(batch)
        size = 0 if self._request.on_train else self.solver.left_out_at_once
        if not size or (rows := rows_left_out(batch)) is None:
            return batch

        def fit(first: int) -> Sequence[Fit | Resample]:
            return self._fit_left_out(batch[first : first + size], rows[first : first + size])

        outcomes = map_threads(fit, range(0, len(batch), size), self.solver.n_threads)
        return list(chain.from_iterable(outcomes))

    def _fit_left_out(self, batch: Sequence[Resample], rows: Ints) -> Sequence[Fit | Resample]:
        started, table = perf_counter(), self.solver.table
        places = np.arange(len(rows))
        if self._all_classes is not None:
            places = places[table.class_sizes[table.target[rows]] > 1]
        columns, suits = self._stage.learn_left_out(rows[places])
        if not len(places := places[suits]):
            return batch
        try:
            responses, is_solved = self.solver.solve_left_out(LeftOut(rows[places], columns))
        except Declined:
            return batch
        if not len(places := places[is_solved]):
            return batch
        responses = {name: responses[name][is_solved] for name in self.solver.wanted}
        solved = Predictions(rows[places], self._all_classes, responses)
        seconds = (perf_counter() - started) / len(places)

        cuts: Sequence[int] = range(len(places) + 1)
        if self._request.joins_left_out:
            cuts = [0, *(np.flatnonzero(np.diff(places) > 1) + 1).tolist(), len(places)]
        outcomes: list[Fit | Resample] = []
        done, positions = 0, places.tolist()
        for first, end in pairwise(cuts):
            outcomes += batch[done : positions[first]]
            part = solved.part(slice(first, end))
            outcomes.append(Fit(self.solver.name, seconds * (end - first), part))
            done = positions[end - 1] + 1
        return [*outcomes, *batch[done:]]
