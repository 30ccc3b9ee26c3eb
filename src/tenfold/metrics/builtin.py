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
class OfTotals:
    """A metric that is a `formula` of totals which add up across test sets.

    `misleads` says, from all the resamples' totals, whether they cannot be scored one by one.
    """

    totals: Callable[[Batch], Floats]
    misleads: Callable[[Floats], bool]
    formula: Callable[[Floats, int], Floats]

    def __call__(self, batch: Batch) -> Floats:
        return self.score(self.totals(batch), batch.positive)

    def score(self, totals: Floats, positive: int) -> Floats:
        with np.errstate(all="ignore"):
            return self.formula(totals, positive)


_of_classes = partial(OfTotals, labels.class_totals, labels.lacks_a_class)
_of_moments = partial(OfTotals, regression.moment_totals, regression.varies_too_little)


@dataclass(frozen=True)
class Metric:
    """`reads` lists the responses that will do, best first. Only a row mean can score one row."""

    function: Callable[[Batch], Floats]
    target: Literal["classes", "two classes", "numbers"]
    reads: tuple[Response, ...] = _LABELS
    bounds: tuple[float, float] = (0.0, 1.0)
    is_row_mean: bool = False
    sign: int = 1

    def score(self, batch: Batch) -> Floats:
        """A score for each resample; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            scores = self.sign * self.function(batch)
        return np.where(np.isfinite(scores) & (batch.total_weight > 0), scores, np.nan)


def _negated(loss: Metric) -> Metric:
    return replace(loss, sign=-1, bounds=(-math.inf, 0.0))


def _mean_error(function: Callable[[Batch], Floats]) -> Metric:
    return _negated(Metric(function, "numbers", is_row_mean=True))


def _probability_loss(function: Callable[[Batch], Floats]) -> Metric:
    return _negated(Metric(function, "classes", _PROBABILITIES, is_row_mean=True))


METRICS: dict[str, Metric] = {
    "accuracy": Metric(labels.accuracy, "classes", is_row_mean=True),
    "balanced_accuracy": Metric(_of_classes(labels.balanced_accuracy), "classes"),
    "matthews_corrcoef": Metric(
        _of_classes(labels.matthews_corrcoef), "classes", bounds=(-1.0, 1.0)
    ),
    **{
        name if average == "binary" else f"{name}_{average}": Metric(
            _of_classes(partial(labels.averaged, ratio, average)),
            "two classes" if average == "binary" else "classes",
        )
        for name, ratio in labels.RATIOS.items()
        for average in ("binary", "micro", "macro", "weighted")
    },
    "roc_auc": Metric(ranking.roc_auc, "two classes", _LEANING),
    "average_precision": Metric(ranking.average_precision, "two classes", _LEANING),
    "roc_auc_ovr": Metric(ranking.roc_auc_ovr, "classes", _PROBABILITIES),
    "neg_log_loss": _probability_loss(probability.log_loss),
    "neg_brier_score": _probability_loss(probability.brier_score),
    "r2": Metric(_of_moments(regression.r2), "numbers", bounds=(-math.inf, 1.0)),
    "explained_variance": Metric(
        _of_moments(regression.explained_variance), "numbers", bounds=(-math.inf, 1.0)
    ),
    "neg_mean_squared_error": _mean_error(regression.mean_squared_error),
    "neg_root_mean_squared_error": _negated(Metric(regression.root_mean_squared_error, "numbers")),
    "neg_mean_absolute_error": _mean_error(regression.mean_absolute_error),
    "neg_mean_absolute_percentage_error": _mean_error(regression.mean_absolute_percentage_error),
}
