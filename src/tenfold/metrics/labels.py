"""Metrics of predicted labels, from each class's totals. As in scikit-learn, 0/0 is 0."""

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


def class_totals(batch: Batch) -> Floats:
    """`[kind, resample, class]`: correct, predicted and actual weight, and rows of any weight."""
    return batch.class_totals


def lacks_a_class(totals: Floats) -> bool:
    """Such a test set scores 0 for that class, or ignores it, whatever the model does."""
    actual = totals[2]
    return not actual[:, actual.sum(axis=0) > 0].all()


def balanced_accuracy(totals: Floats, positive: int) -> Floats:
    correct, _, actual, _ = totals
    return _divide(correct, actual).sum(axis=1) / np.count_nonzero(actual, axis=1)


def matthews_corrcoef(totals: Floats, positive: int) -> Floats:
    correct, predicted, actual, _ = totals
    weight = actual.sum(axis=1)
    covariance = correct.sum(axis=1) * weight - (actual * predicted).sum(axis=1)
    actual_variance = weight**2 - (actual**2).sum(axis=1)
    predicted_variance = predicted.sum(axis=1) ** 2 - (predicted**2).sum(axis=1)
    return _divide(covariance, np.sqrt(actual_variance * predicted_variance))


def averaged(ratio: Ratio, average: str, totals: Floats, positive: int) -> Floats:
    """A per-class ratio, averaged as "binary", "micro", "macro" or "weighted"."""
    correct, predicted, actual, occurrences = totals
    above, below = ratio(correct, predicted, actual)
    if average == "micro":
        return _divide(above.sum(axis=1), below.sum(axis=1))
    per_class = _divide(above, below)
    if average == "binary":
        return per_class[:, positive]
    if average == "weighted":
        return (per_class * actual).sum(axis=1) / actual.sum(axis=1)
    return per_class.sum(axis=1) / np.count_nonzero(occurrences, axis=1)


def _divide(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below != 0)
