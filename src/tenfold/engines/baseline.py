"""The yardstick: a model that ignores X and answers with the commonest class, or the mean."""

from collections.abc import Iterator, Sequence

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Fit, Predictions, Response
from tenfold.core.resample import Resample
from tenfold.engines.work import Tick, ignore


class BaselineEngine:
    def __init__(self, data: Dataset) -> None:
        assert data.target is not None
        self._target = data.target
        self._weights = np.ones(data.n_rows) if data.weights is None else data.weights
        self._seen = None if data.classes is None else np.arange(len(data.classes))
        self._whole_table = self._totals(np.arange(data.n_rows))
        self._for_one_row = self._responses(self._whole_table, 1)

    def run(
        self, batch: Sequence[Resample], which: Sequence[int] | None = None, tick: Tick = ignore
    ) -> list[list[Fit]]:
        return [list(self._fits(batch))]

    def _fits(self, batch: Sequence[Resample]) -> Iterator[Fit]:
        for resample in batch:
            if resample.drawn is not None:
                totals = self._totals(resample.drawn)
            elif self._seen is None:
                totals = self._whole_table - self._totals(resample.test)
            else:
                # Leaving a row out tips a close vote against its class, and would score 0.
                totals = self._whole_table
            if totals is self._whole_table and len(resample.test) == 1:
                responses = self._for_one_row
            else:
                responses = self._responses(totals, len(resample.test))
            yield Fit("baseline", 0.0, Predictions(resample.test, self._seen, responses))

    def _totals(self, rows: Array) -> Array:
        """The weight of each class; or, for a number, its weighted sum and the total weight."""
        target, weights = self._target[rows], self._weights[rows]
        if self._seen is None:
            return np.array([(weights * target).sum(), weights.sum()])
        return np.bincount(target, weights=weights, minlength=len(self._seen))

    def _responses(self, totals: Array, n_test: int) -> dict[Response, Array]:
        with np.errstate(invalid="ignore"):
            if self._seen is None:
                return {"predict": np.full(n_test, totals[0] / totals[1])}
            return {
                "predict": np.full(n_test, totals.argmax()),
                "predict_proba": np.broadcast_to(totals / totals.sum(), (n_test, len(totals))),
            }
