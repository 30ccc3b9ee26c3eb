"""Candidates that select features from a table that is filled or reshaped for each resample."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from tenfold.core.resample import Resample
from tenfold.core.threads import map_threads
from tenfold.engines.folds import Folds
from tenfold.engines.selection.ranking import Estimate, Ranking
from tenfold.engines.selection.work import SelectingWork
from tenfold.engines.table import Declined
from tenfold.engines.work import Outcome, Outcomes, attempt


class RemadeSelectingWork:
    """A thread makes a resample's table, ranks it and fits on it.

    scikit-learn cannot rank in a thread, so resamples that need it wait for a second round. Their
    tables are then made again, which keeps no more of them in memory than there are threads.
    """

    def __init__(self, folds: Folds, selecting: SelectingWork, n_threads: int) -> None:
        self._stage, self._finals = folds.stage, folds.finals
        self._selecting, self._n_threads = selecting, n_threads

    def run(self, batch: Sequence[Resample], which: Sequence[int]) -> Outcomes:
        self._stage.expect(batch)
        seeds = [self._finals.draw_seeds(which) for _ in batch]
        unsure: dict[int, Ranking] = {}
        settled: dict[int, Ranking | Declined] = {}

        def fit(place: int) -> list[Outcome]:
            resample, ranking = batch[place], settled.get(place)
            try:
                if isinstance(ranking, Declined):
                    raise ranking
                if ranking is None:
                    work, (ranking, is_sure, _) = self._estimate(resample)
                    if not is_sure:
                        unsure[place] = ranking
                        return []
                else:
                    work = self._selecting.behind(self._stage.remade(resample))
                fits = work.fit(resample, ranking, which, seeds[place])
            except Declined as reason:
                fits = [reason.with_traceback(None)] * len(which)
            return [(candidate, place, fit) for candidate, fit in zip(which, fits, strict=True)]

        with closing(map_threads(fit, range(len(batch)), self._n_threads)) as parts:
            yield from filter(None, parts)
        for place in sorted(unsure):
            settled[place] = attempt(self._selecting.ranker.settle, batch[place], unsure[place])
        yield from map_threads(fit, list(settled), self._n_threads)

    def _estimate(self, resample: Resample) -> tuple[SelectingWork, Estimate]:
        work = self._selecting.behind(stage := self._stage.remade(resample))
        estimate = work.ranker.estimate(resample)
        # To remove a few columns' slack is far cheaper than scikit-learn's transform of them all.
        if np.take(stage.slack, estimate.disputed).any():
            work = self._selecting.behind(self._stage.remade(resample, estimate.disputed))
            estimate = work.ranker.estimate(resample)
        return work, estimate
