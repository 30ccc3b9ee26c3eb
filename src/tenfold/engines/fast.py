"""A fast engine: a preprocessing stage, a solver, and `refit` for whatever the solver declines."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, pairwise
from time import perf_counter
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Fit, Predictions, Request
from tenfold.core.resample import Resample
from tenfold.engines.refit import Job, RefitEngine
from tenfold.engines.solver import Solver
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined, Fold, LeftOut, Table
from tenfold.engines.threads import map_threads

# A solver that declines this many resamples from the start is not asked again.
_DECLINES_TO_GIVE_UP = 2


class SharedWork:
    """A stage and a solver, ready to fit any resample of one table."""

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

    def can_leave_out(self, batch: Sequence[Resample]) -> bool:
        is_offered = self.solver.left_out_at_once > 0 and not self._request.on_train
        return is_offered and all(one.drawn is None and len(one.test) == 1 for one in batch)

    def fit_left_out(self, batch: Sequence[Resample]) -> Sequence[Fit | Resample]:
        """The fits of leave-one-out resamples, in order. One that needs `fit` stands for itself."""
        started, table = perf_counter(), self.solver.table
        rows = np.concatenate([resample.test for resample in batch])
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

        cuts = list(range(len(places) + 1))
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


class FastEngine:
    """Solves the resamples of a batch in threads."""

    def __init__(self, work: SharedWork, job: Job, n_threads: int, n_jobs: int | None) -> None:
        self._work = work
        self._n_threads = n_threads
        self._refit = RefitEngine(job, n_jobs)
        self._ever_solved = False

    def run(self, batch: Sequence[Resample]) -> Iterator[Fit]:
        if self._refit.why is not None:
            yield from self._refit.run(batch)
            return
        work = self._work
        work.solver.expect(batch)
        if not work.can_leave_out(batch):
            yield from self._one_by_one(batch)
            return
        size = work.solver.left_out_at_once
        blocks = [batch[first : first + size] for first in range(0, len(batch), size)]
        found = list(chain.from_iterable(map_threads(work.fit_left_out, blocks, self._n_threads)))
        unsolved = [outcome for outcome in found if isinstance(outcome, Resample)]
        self._ever_solved |= len(unsolved) < len(batch)
        with closing(self._one_by_one(unsolved)) as others:
            for outcome in found:
                yield outcome if isinstance(outcome, Fit) else next(others)

    def _one_by_one(self, batch: Sequence[Resample]) -> Generator[Fit, None, None]:
        solver = self._work.solver
        seeded = [(resample, solver.draw_seed(solver.estimator)) for resample in batch]
        # From the first decline on, outcomes wait, so that the refits can run together.
        waiting: list[Fit | Declined] = []
        with closing(map_threads(self._try, seeded, self._n_threads)) as outcomes:
            for outcome in outcomes:
                self._ever_solved |= isinstance(outcome, Fit)
                if isinstance(outcome, Fit) and not waiting:
                    yield outcome
                    continue
                waiting.append(outcome)
                if not self._ever_solved and len(waiting) == _DECLINES_TO_GIVE_UP:
                    self._refit.why = str(outcome)
                    break
        if self._refit.why is not None:
            yield from self._refit.run(batch)
            return
        if not waiting:
            return
        pairs = zip(batch[len(batch) - len(waiting) :], waiting, strict=True)
        declined = [resample for resample, outcome in pairs if isinstance(outcome, Declined)]
        refits = iter(list(self._refit.run(declined)))
        for outcome in waiting:
            yield (
                outcome
                if isinstance(outcome, Fit)
                else replace(next(refits), why_refit=str(outcome))
            )

    def _try(self, seeded: tuple[Resample, int]) -> Fit | Declined:
        try:
            return self._work.fit(*seeded)
        except Declined as reason:
            return reason.with_traceback(None)
