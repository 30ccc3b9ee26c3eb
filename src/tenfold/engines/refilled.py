"""A table whose gaps are filled anew for each resample. Only its encoding can be shared."""

from collections.abc import Callable, Sequence

from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.shared_work import SharedWork
from tenfold.engines.stage import Stage


class RefilledWork:
    def __init__(self, stage: Stage, start: Callable[[Stage], SharedWork]) -> None:
        self._stage = stage
        self._start = start

    def fit_in_blocks(self, batch: Sequence[Resample]) -> Sequence[Fit | Resample]:
        return batch

    def fit(self, resample: Resample, seed: int) -> Fit:
        return self._start(self._stage.filled(resample.train)).fit(resample, seed)
