"""Metrics of the order in which a model ranks rows. They are NaN where a class is absent."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Array, Floats, Mask
from tenfold.metrics.batch import Batch

# From the weight of positive and of negative rows at each distinct score, highest score first.
Area = Callable[[Floats, Floats], float]


def roc_auc(batch: Batch) -> Floats:
    return _areas(_under_roc, batch, batch.leaning, batch.truth == batch.positive)


def average_precision(batch: Batch) -> Floats:
    return _areas(_under_precision, batch, batch.leaning, batch.truth == batch.positive)


def roc_auc_ovr(batch: Batch) -> Floats:
    # Of two classes, scikit-learn looks at the second alone; rounding can set the two apart.
    classes = range(batch.n_classes) if batch.n_classes > 2 else [1]
    areas = [
        _areas(_under_roc, batch, batch.probabilities[:, k], batch.truth == k) for k in classes
    ]
    return np.mean(areas, axis=0)


def _areas(area: Area, batch: Batch, scores: Array, is_positive: Mask) -> Floats:
    areas = np.full(len(batch.parts), np.nan)
    for index, span in enumerate(batch.spans()):
        if not np.isfinite(scores[span]).all():
            continue
        order = np.argsort(scores[span])[::-1] + span.start
        ranked, weights = scores[order], batch.weights[order]
        distinct = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))
        positives = np.add.reduceat(weights * is_positive[order], distinct)
        negatives = np.add.reduceat(weights * ~is_positive[order], distinct)
        areas[index] = area(positives, negatives)
    return areas


def _under_roc(positives: Floats, negatives: Floats) -> float:
    """The chance that a positive row outranks a negative one; a tie counts as half."""
    outranking = np.cumsum(positives) - positives / 2
    return (outranking * negatives).sum() / (positives.sum() * negatives.sum())


def _under_precision(positives: Floats, negatives: Floats) -> float:
    precisions = np.cumsum(positives) / np.cumsum(positives + negatives)
    return np.nansum(precisions * positives) / positives.sum()
