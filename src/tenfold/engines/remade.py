"""A table that is filled or reshaped anew for each resample. Only its encoding is shared."""

from collections.abc import Sequence

from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.core.threads import map_threads
from tenfold.engines.folds import Folds
from tenfold.engines.shared_work import SharedWork
from tenfold.engines.table import Declined
from tenfold.engines.work import Outcome, Outcomes


class RemadeWork:
    def __init__(self, folds: Folds, n_threads: int) -> None:
        self._folds = folds
        self._n_threads = n_threads

    def run(self, batch: Sequence[Resample], which: Sequence[int]) -> Outcomes:
        self._folds.stage.expect(batch)
        seeds = [self._folds.finals.draw_seeds(which) for _ in batch]

        def fit(place: int) -> list[Outcome]:
            resample, folds = batch[place], self._folds
            try:
                stage = folds.stage.remade(resample)
                fits = SharedWork(folds.behind(stage)).fit(resample, which, seeds[place])
            except Declined as reason:
                fits = [reason.with_traceback(None)] * len(which)
            for one in fits:
                if isinstance(one, Fit):
                    one.warnings = stage.raised + one.warnings
            return [(candidate, place, fit) for candidate, fit in zip(which, fits, strict=True)]

        return map_threads(fit, range(len(batch)), self._n_threads)
