"""The metrics that are computed a batch at a time, under scikit-learn's names and signs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Response
from tenfold.metrics import labels, probability, ranking, regression
from tenfold.metrics.batch import Batch

_LABELS: tuple[Response, ...] = ("predict",)
_PROBABILITIES: tuple[Response, ...] = ("predict_proba",)
_LEANING: tuple[Response, ...] = ("decision_function", "predict_proba")


@dataclass(frozen=True)
class Metric:
    """`reads` lists the responses that will do, best first.

    `across_fits` says how rows predicted by different fits can be combined, as leave-one-out
    must: by the mean of their scores, by scoring them as one test set, or not at all.
    """

    function: Callable[[Batch], Floats]
    target: Literal["classes", "two classes", "numbers"]
    reads: tuple[Response, ...] = _LABELS
    bounds: tuple[float, float] = (0.0, 1.0)
    across_fits: Literal["mean", "pool", "never"] = "pool"
    sign: int = 1

    def score(self, batch: Batch) -> Floats:
        """A score for each resample; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            scores = self.sign * self.function(batch)
        return np.where(np.isfinite(scores) & (batch.total_weight > 0), scores, np.nan)


def _negated(loss: Metric) -> Metric:
    return replace(loss, sign=-1, bounds=(-math.inf, 0.0))


def _mean_error(function: Callable[[Batch], Floats]) -> Metric:
    return _negated(Metric(function, "numbers", across_fits="mean"))


def _probability_loss(function: Callable[[Batch], Floats]) -> Metric:
    return _negated(Metric(function, "classes", _PROBABILITIES, across_fits="mean"))


METRICS: dict[str, Metric] = {
    "accuracy": Metric(labels.accuracy, "classes", across_fits="mean"),
    "balanced_accuracy": Metric(labels.balanced_accuracy, "classes"),
    "matthews_corrcoef": Metric(labels.matthews_corrcoef, "classes", bounds=(-1.0, 1.0)),
    **{
        name if average == "binary" else f"{name}_{average}": Metric(
            partial(labels.averaged, ratio, average),
            "two classes" if average == "binary" else "classes",
        )
        for name, ratio in labels.RATIOS.items()
        for average in ("binary", "micro", "macro", "weighted")
    },
    "roc_auc": Metric(ranking.roc_auc, "two classes", _LEANING, across_fits="never"),
    "average_precision": Metric(
        ranking.average_precision, "two classes", _LEANING, across_fits="never"
    ),
    "roc_auc_ovr": Metric(ranking.roc_auc_ovr, "classes", _PROBABILITIES, across_fits="never"),
    "neg_log_loss": _probability_loss(probability.log_loss),
    "neg_brier_score": _probability_loss(probability.brier_score),
    "r2": Metric(regression.r2, "numbers", bounds=(-math.inf, 1.0)),
    "explained_variance": Metric(regression.explained_variance, "numbers", bounds=(-math.inf, 1.0)),
    "neg_mean_squared_error": _mean_error(regression.mean_squared_error),
    "neg_root_mean_squared_error": _negated(Metric(regression.root_mean_squared_error, "numbers")),
    "neg_mean_absolute_error": _mean_error(regression.mean_absolute_error),
    "neg_mean_absolute_percentage_error": _mean_error(regression.mean_absolute_percentage_error),
}
