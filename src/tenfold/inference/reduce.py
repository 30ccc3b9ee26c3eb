"""The interval that suits a run's resamples, or none where no valid one is known."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.summary import Estimate, Note
from tenfold.inference.corrected_t import corrected_t
from tenfold.inference.wilson import wilson
from tenfold.metrics.builtin import METRICS, Metric
from tenfold.resampling.plan import Kind, Plan

_WHY_NO_INTERVAL = {
    "bootstrap": (
        "Scores are out-of-bag means, which run low because each fit sees fewer distinct rows. "
        "No interval is given for the bootstrap; folds or random splits give one."
    ),
    "leave-one-out": "No interval is given for leave-one-out; folds or random splits give one.",
    "forward": "No interval is given when all test rows come after the training rows.",
}


@dataclass(frozen=True)
class Inference:
    """What is left of a finished plan once its resamples are gone."""

    kind: Kind
    n_resamples: int
    test_to_train: float
    n_rows_tested: int
    level: float

    @classmethod
    def of(cls, plan: Plan, level: float) -> "Inference":
        ratio = sum(plan.n_test) / sum(plan.n_train)
        return cls(plan.kind, len(plan.n_test), ratio, plan.n_rows_tested, level)

    def notes(self) -> list[Note]:
        if self.kind in _WHY_NO_INTERVAL:
            return [Note("no-interval", _WHY_NO_INTERVAL[self.kind])]
        if self.n_resamples == 1:
            return [Note("no-interval", "One split gives no interval; use two or more.")]
        return []

    def score(self, scores: Floats, metric: Metric | None) -> Estimate:
        """The estimate from a model's defined scores, inside the metric's range."""
        estimate = replace(self.difference(scores), p_value=None)
        if (
            estimate.low is None
            and self._supports_interval(scores)
            and metric is METRICS["accuracy"]
        ):
            estimate = wilson(estimate.value, self.n_rows_tested, self.level)
        if estimate.low is None or estimate.high is None:
            return estimate
        lowest, highest = metric.bounds if metric else (-math.inf, math.inf)
        return replace(estimate, low=max(estimate.low, lowest), high=min(estimate.high, highest))

    def difference(self, differences: Floats) -> Estimate:
        """The estimate from paired differences. Values that do not vary give no interval."""
        if self._supports_interval(differences) and _varies(differences):
            return corrected_t(differences, self.test_to_train, self.level)
        method = "oob" if self.kind == "bootstrap" else "mean"
        return Estimate(float(np.mean(differences)), None, None, method)

    def _supports_interval(self, scores: Floats) -> bool:
        return self.kind == "splits" and len(scores) > 1


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())
