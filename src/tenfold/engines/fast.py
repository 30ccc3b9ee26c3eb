"""A fast engine: a preprocessing stage, a solver, and `refit` for whatever the solver declines."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Fit, Predictions, Request
from tenfold.core.resample import Resample
from tenfold.engines.refit import Job, RefitEngine
from tenfold.engines.solver import Solver
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined, Fold, Table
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
        self.solver.prepare(self._view(Resample(len(table.labels), np.empty(0, dtype=np.intp))))

    def _view(self, resample: Resample, seed: int = 0) -> Fold:
        table, counts = self.solver.table, resample.counts()
        class_counts = np.bincount(table.labels, weights=counts, minlength=len(table.classes))
        rows = resample.test
        if self._request.on_train:
            rows = np.concatenate([rows, resample.train])
        return Fold(counts, class_counts, rows, self._weights, self._stage.learn(counts), seed)

    def fit(self, resample: Resample, seed: int) -> Fit:
        started = perf_counter()
        fold = self._view(resample, seed)
        responses = self.solver.solve(fold)
        test = Predictions(
            fold.rows, fold.seen, {name: responses[name] for name in self._request.responses}
        )
        train = None
        if self._request.on_train:
            n_test = len(resample.test)
            test, train = test.part(slice(n_test)), test.part(slice(n_test, None))
        return Fit(self.solver.name, perf_counter() - started, test, train)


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
        solver = self._work.solver
        solver.expect(batch)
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
