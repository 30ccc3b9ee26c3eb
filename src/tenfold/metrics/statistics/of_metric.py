"""A built-in metric on fixed predictions, by the quickest way that its form allows."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.dataset import Dataset
from tenfold.core.jit import exact
from tenfold.core.predictions import Predictions
from tenfold.metrics import ranking
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import Metric
from tenfold.metrics.forms import OfTotals, Reach, RowMean
from tenfold.metrics.statistics.ranked import Ranked
from tenfold.metrics.statistics.statistic import Statistic
from tenfold.metrics.statistics.sums import Mean, OfSums


class OfMetric(Statistic):
    def __init__(self, metric: Metric, data: Dataset, whole: Predictions, positive: int) -> None:
        super().__init__(0, len(whole.rows))
        self._metric, self._data, self._whole, self._positive = metric, data, whole, positive
        self._batch = Batch([whole], data, positive)
        self.bounds = metric.bounds_for(data.n_classes)
        self._values = self._choose()

    def values(self, counts: Array) -> Floats:
        return self._values(counts)

    def effects(self, counts: Array) -> Floats:
        batch = self._batch if (counts == 1).all() else self._drawn(self._whole, counts[None])
        effects = np.zeros(len(counts))
        effects[batch.rows] = self._metric.sign * self._metric.form.effects(batch) / batch.weights
        return effects

    def reach(self, share: float) -> Reach:
        return self._metric.form.reach(self._batch, share) if self.bounds[1] == 1 else (0.0, 0.0)

    def _choose(self) -> Callable[[Array], Floats]:
        form, sign, batch = self._metric.form, self._metric.sign, self._batch
        if isinstance(form, RowMean):
            return Mean(sign * form.values(batch)).values
        if isinstance(form, OfTotals) and not batch.n_classes:
            terms = form.totals.of(Batch([self._whole], self._data, self._positive, by_row=True))
            return OfSums(terms[1:], lambda sums: sign * form.score(sums, self._positive)).values
        if isinstance(form, OfTotals):
            return self._by_cell()
        if (contests := ranking.CONTESTS.get(form)) is not None:
            walks = [Ranked(*contest) for contest in contests(batch)]
            by_precision = form is ranking.AVERAGE_PRECISION
            return lambda counts: np.mean([w.areas(counts, by_precision) for w in walks], axis=0)
        return lambda counts: self._metric.score(self._drawn(self._whole, counts))

    def _by_cell(self) -> Callable[[Array], Floats]:
        """One row stands for all that have its class and its predicted label."""
        batch = self._batch
        pairs = batch.truth * batch.n_classes + batch.predicted
        _, firsts, cells = np.unique(pairs, return_index=True, return_inverse=True)
        stand_ins, classes = self._whole.part(firsts), np.unique(batch.truth)
        # Without one of two classes, a score would be no replicate of the sample's.
        needed = classes if len(classes) == 2 else classes[:0]

        def values(counts: Array) -> Floats:
            totals = np.zeros((len(counts), len(firsts)), dtype=np.intp)
            _add_to_cells(counts, cells, totals)
            drawn = self._drawn(stand_ins, totals)
            scores = self._metric.score(drawn)
            return np.where(drawn.actual_totals[:, needed].all(axis=1), scores, np.nan)

        return values

    def _drawn(self, rows: Predictions, counts: Array) -> Batch:
        return Batch.drawn(rows, self._data, self._positive, counts)


@exact
def _add_to_cells(counts: Array, cells: Ints, totals: Ints) -> None:
    for resample in range(len(counts)):
        for row in range(len(cells)):
            totals[resample, np.uintp(cells[row])] += counts[resample, row]
