"""Metrics of predicted labels. A ratio with nothing to count is 0, as in scikit-learn."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.metrics.batch import Batch

# From the weight of (correct, predicted, actual) rows to a numerator and a denominator.
Ratio = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

RATIOS: dict[str, Ratio] = {
    "precision": lambda correct, predicted, actual: (correct, predicted),
    "recall": lambda correct, predicted, actual: (correct, actual),
    "f1": lambda correct, predicted, actual: (2 * correct, predicted + actual),
    "jaccard": lambda correct, predicted, actual: (correct, predicted + actual - correct),
}


def accuracy(batch: Batch) -> Floats:
    return batch.mean(batch.truth == batch.predicted)


def balanced_accuracy(batch: Batch) -> Floats:
    recalls = _divide(batch.correct_totals, batch.actual_totals)
    return recalls.sum(axis=1) / np.count_nonzero(batch.actual_totals, axis=1)


def matthews_corrcoef(batch: Batch) -> Floats:
    actual, predicted = batch.actual_totals, batch.predicted_totals
    total = actual.sum(axis=1)
    covariance = batch.correct_totals.sum(axis=1) * total - (actual * predicted).sum(axis=1)
    actual_variance = total**2 - (actual**2).sum(axis=1)
    predicted_variance = predicted.sum(axis=1) ** 2 - (predicted**2).sum(axis=1)
    return _divide(covariance, np.sqrt(actual_variance * predicted_variance))


def averaged(ratio: Ratio, average: str, batch: Batch) -> Floats:
    """A per-class ratio, averaged as "binary", "micro", "macro" or "weighted"."""
    above, below = ratio(batch.correct_totals, batch.predicted_totals, batch.actual_totals)
    if average == "micro":
        return _divide(above.sum(axis=1), below.sum(axis=1))
    per_class = _divide(above, below)
    if average == "binary":
        return per_class[:, batch.positive]
    if average == "weighted":
        return (per_class * batch.actual_totals).sum(axis=1) / batch.total_weight
    occurs = batch.by_class(batch.truth) + batch.by_class(batch.predicted)
    return per_class.sum(axis=1) / np.count_nonzero(occurs, axis=1)


def _divide(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below != 0)
