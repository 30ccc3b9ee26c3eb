"""All that is kept of one model's fits. It grows with the rows, and hardly with the resamples."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.core.held_out import HeldOut
from tenfold.core.predictions import Predictions, as_one
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import RowMean
from tenfold.metrics.scoring import Scoring
from tenfold.metrics.tally import Tally
from tenfold.resampling.plan import Plan

MOST_CLASSES_CONFUSED = 1_000


class Ledger:
    """`held_out` has the plan's own resamples, and `series` whatever else a method scores.

    Only `listed` metrics go through the method; the rest are estimated from held-out rows alone.
    """

    def __init__(self, scoring: Scoring, plan: Plan, listed: Sequence[str]) -> None:
        self.scoring = scoring
        self._plan = plan
        self.listed = listed
        self.held_out = Tally(scoring, list(filter(self._has_scores, scoring.names)))
        self.series = defaultdict[str, Tally](lambda: Tally(scoring, listed))
        self.chance: dict[str, float] = {}
        self._kept: list[Predictions] = []
        self._latecomers: list[Predictions] = []
        self._has_prediction = np.zeros(plan.data.n_rows, dtype=bool)
        self._times_tested = np.zeros(plan.data.n_rows)
        self._row_sums = defaultdict[RowMean, Floats](lambda: np.zeros(plan.data.n_rows))
        self._confusion: Floats | None = None

    def hold_out(self, parts: Sequence[Predictions | None]) -> None:
        n_to_keep = max(0, len(self._plan.kept_tests) - len(self.held_out.fitted))
        if (batch := self.held_out.add(parts)) is None:
            return
        if kept := list(filter(None, parts[:n_to_keep])):
            self._kept.append(self._poolable(kept))
            self._has_prediction[self._kept[-1].rows] = True
        if len(parts) > n_to_keep:
            self._keep_latecomers(parts[n_to_keep:])
        # With a float, and one index below, NumPy takes a way that is many times faster.
        np.add.at(self._times_tested, batch.rows, 1.0)
        if self._plan.is_full_size:
            metrics = filter(None, map(self.scoring.metric, self.listed))
            for form in {metric.row_mean for metric in metrics if metric.row_mean}:
                np.add.at(self._row_sums[form], batch.rows, form.values(batch))
        if 0 < (n_classes := batch.n_classes) <= MOST_CLASSES_CONFUSED and (
            "predict" in batch.parts[0].responses
        ):
            if self._confusion is None:
                self._confusion = np.zeros((n_classes, n_classes))
            cells = batch.truth * n_classes + batch.predicted
            np.add.at(self._confusion.reshape(-1), cells, batch.weights)

    def _keep_latecomers(self, parts: Sequence[Predictions | None]) -> None:
        """Past the kept resamples, only the rows that are tested for the first time."""
        if self._has_prediction.all():
            return
        for part in filter(None, parts):
            if len(new := np.flatnonzero(~self._has_prediction[part.rows])):
                self._has_prediction[part.rows] = True
                self._latecomers.append(self._poolable([part.part(new)]))

    def predictions(self) -> HeldOut | None:
        """None for several targets, or if the scorers called the model themselves."""
        data, parts = self._plan.data, [*self._kept, *self._latecomers]
        if data.target is None or not parts or "predict" not in parts[0].responses:
            return None
        index = data.X.index if hasattr(data.X, "iloc") else None
        return HeldOut(parts, data.target, data.classes, self.scoring.positive, data.weights, index)

    def pooled(self, used: Mask) -> Batch | None:
        """The kept predictions of these resamples, which were all fitted, as one test set."""
        n_kept = len(self._plan.kept_tests)
        fitted, used = self.fitted[:n_kept], used[:n_kept]
        if not (self._kept and used.any()):
            return None
        if (used == fitted).all():
            return self._all_kept
        rows = np.repeat(used[fitted], np.array(self._plan.n_test[:n_kept])[fitted])
        return self.scoring.batch([self._all_kept.parts[0].part(np.flatnonzero(rows))])

    @cached_property
    def _all_kept(self) -> Batch:
        self._kept = [as_one(self._kept, self._plan.data.n_classes)]
        return self.scoring.batch(self._kept)

    def forget_batch(self) -> None:
        """Free what was worked out from the kept predictions, which is several times their size."""
        vars(self).pop("_all_kept", None)

    @property
    def fitted(self) -> Mask:
        return np.array(self.held_out.fitted, dtype=bool)

    @property
    def is_void(self) -> bool:
        """Every fit failed, or every one that tested a second class."""
        data, fitted = self._plan.data, self.held_out.fitted
        if all(fitted) or not any(fitted) or data.classes is None:
            return not any(fitted)
        tested, planned = (
            np.count_nonzero(np.bincount(np.asarray(data.target), counts))
            for counts in (self._times_tested, self._plan.times_tested)
        )
        return bool(tested == 1 < planned)

    def mean_of_rows(self, form: RowMean) -> float:
        """Each row's mean value over the resamples that left it out, averaged over those rows."""
        tested = self._times_tested > 0
        means = self._row_sums[form][tested] / self._times_tested[tested]
        return float(means @ self._weights[tested] / self._weights[tested].sum())

    def confusion(self) -> Floats | None:
        """Actual class by predicted class, scaled so that a class's tested rows count once."""
        if self._confusion is None:
            return None
        target = np.asarray(self._plan.data.target)
        sizes = np.bincount(target, self._weights * (self._times_tested > 0))
        totals = self._confusion.sum(axis=1)
        return self._confusion * (sizes / np.where(totals > 0, totals, 1))[:, None]

    @property
    def _weights(self) -> Floats:
        data = self._plan.data
        return np.ones(data.n_rows) if data.weights is None else data.weights

    def _has_scores(self, name: str) -> bool:
        metric = self.scoring.metric(name)
        if not self._plan.leaves_one_out:
            return name in self.listed or not (metric and metric.fewest_of_a_class == np.inf)
        return isinstance(metric.form, RowMean) if metric else name not in self.scoring.reads

    def _poolable(self, parts: Sequence[Predictions]) -> Predictions:
        """Without decision values for many classes, whose columns depend on the classes seen."""
        n_classes = self._plan.data.n_classes
        if n_classes > 2 and "decision_function" in parts[0].responses:
            parts = [part.without("decision_function") for part in parts]
        return as_one(parts, n_classes)
