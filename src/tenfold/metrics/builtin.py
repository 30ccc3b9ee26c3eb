"""The metrics that are computed a batch at a time, under scikit-learn's names and signs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Response
from tenfold.metrics import calibration, labels, probability, ranking, regression
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import Form, OfTotals, RowMean

_LABELS: tuple[Response, ...] = ("predict",)
_PROBABILITIES: tuple[Response, ...] = ("predict_proba",)
_LEANING: tuple[Response, ...] = ("decision_function", "predict_proba")

# A ratio of counts as small as these is far, on average, from the ratio in the population.
_FEWEST_FOR_A_RATIO = 4

_of_classes = partial(OfTotals, labels.CLASS_TOTALS)
_of_moments = partial(OfTotals, regression.MOMENT_TOTALS)


@dataclass(frozen=True)
class Metric:
    """`reads` lists the responses that will do, best first.

    Test sets with less than `fewest_of_a_class` rows of the rarest class are scored together.
    A metric that is the root of a row mean names it in `root_of`.
    """

    form: Form
    target: Literal["classes", "two classes", "numbers"]
    reads: tuple[Response, ...] = _LABELS
    bounds: tuple[float, float] = (0.0, 1.0)
    two_class_bounds: tuple[float, float] | None = None
    sign: int = 1
    fewest_of_a_class: float = 0
    root_of: RowMean | None = None
    higher_is_better: bool = True

    @property
    def row_mean(self) -> RowMean | None:
        return self.form if isinstance(self.form, RowMean) else self.root_of

    @property
    def is_share_of_variance(self) -> bool:
        """Divided by a test set's own variance, it runs low by about one over the set's rows."""
        return self.target == "numbers" and self.sign > 0

    def bounds_for(self, n_classes: int) -> tuple[float, float]:
        return (self.two_class_bounds if n_classes == 2 else None) or self.bounds

    def score(self, batch: Batch) -> Floats:
        """A score for each resample; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            scores = self.sign * self.form(batch)
        return np.where(np.isfinite(scores) & (batch.total_weight > 0), scores, np.nan)


def _loss(form: Form) -> Metric:
    return Metric(form, "numbers", bounds=(-math.inf, 0.0), sign=-1)


def _probability_loss(form: Form) -> Metric:
    return replace(_loss(form), target="classes", reads=_PROBABILITIES)


def _likelihood_ratio(formula: Callable[[Floats, int], Floats], sign: int) -> Metric:
    """Always pooled, since a test set with no false positive has no ratio."""
    bounds = (0.0, math.inf) if sign > 0 else (-math.inf, 0.0)
    return Metric(
        _of_classes(formula), "two classes", bounds=bounds, sign=sign, fewest_of_a_class=math.inf
    )


def _calibration(form: Form) -> Metric:
    return Metric(
        form,
        "two classes",
        _PROBABILITIES,
        bounds=(-math.inf, math.inf),
        fewest_of_a_class=math.inf,
        higher_is_better=False,
    )


METRICS: dict[str, Metric] = {
    "accuracy": Metric(labels.ACCURACY, "classes"),
    "balanced_accuracy": Metric(_of_classes(labels.balanced_accuracy), "classes"),
    "matthews_corrcoef": Metric(
        _of_classes(labels.matthews_corrcoef),
        "classes",
        bounds=(-1.0, 1.0),
        fewest_of_a_class=_FEWEST_FOR_A_RATIO,
    ),
    **{
        name if average == "binary" else f"{name}_{average}": Metric(
            _of_classes(partial(labels.averaged, ratio, average)),
            "two classes" if average == "binary" else "classes",
            fewest_of_a_class=0 if name == "recall" or average == "micro" else _FEWEST_FOR_A_RATIO,
        )
        for name, ratio in labels.RATIOS.items()
        for average in ("binary", "micro", "macro", "weighted")
    },
    "specificity": Metric(_of_classes(labels.specificity), "two classes"),
    "positive_likelihood_ratio": _likelihood_ratio(labels.positive_likelihood_ratio, 1),
    "neg_negative_likelihood_ratio": _likelihood_ratio(labels.negative_likelihood_ratio, -1),
    "roc_auc": Metric(ranking.ROC_AUC, "two classes", _LEANING),
    "average_precision": Metric(
        ranking.AVERAGE_PRECISION, "two classes", _LEANING, fewest_of_a_class=_FEWEST_FOR_A_RATIO
    ),
    "roc_auc_ovr": Metric(ranking.ROC_AUC_OVR, "classes", _PROBABILITIES),
    "neg_log_loss": _probability_loss(probability.LOG_LOSS),
    "neg_brier_score": replace(
        _probability_loss(probability.BRIER_SCORE), bounds=(-2.0, 0.0), two_class_bounds=(-1.0, 0.0)
    ),
    "calibration_slope": _calibration(calibration.SLOPE),
    "calibration_intercept": _calibration(calibration.INTERCEPT),
    "r2": Metric(_of_moments(regression.r2), "numbers", bounds=(-math.inf, 1.0)),
    "explained_variance": Metric(
        _of_moments(regression.explained_variance), "numbers", bounds=(-math.inf, 1.0)
    ),
    "neg_mean_squared_error": _loss(regression.SQUARED_ERROR),
    "neg_root_mean_squared_error": replace(
        _loss(_of_moments(regression.root_mean_squared_error)), root_of=regression.SQUARED_ERROR
    ),
    "neg_mean_absolute_error": _loss(RowMean(regression.absolute_errors)),
    "neg_mean_absolute_percentage_error": _loss(RowMean(regression.relative_errors)),
}
CALIBRATION = ("neg_brier_score", "calibration_slope", "calibration_intercept")
