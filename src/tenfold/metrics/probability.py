"""Losses of predicted probabilities."""

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.metrics.batch import Batch


def log_loss(batch: Batch) -> Floats:
    smallest = np.finfo(batch.probabilities.dtype).eps
    return batch.mean(-np.log(np.clip(_given_to_truth(batch), smallest, 1 - smallest)))


def brier_score(batch: Batch) -> Floats:
    """Squared error summed over classes; halved for two classes, which count each error twice."""
    errors = batch.probabilities.astype(np.float64)
    errors[np.arange(len(errors)), batch.truth] -= 1
    return batch.mean((errors**2).sum(axis=1)) / (2 if batch.n_classes == 2 else 1)


def _given_to_truth(batch: Batch) -> Array:
    return batch.probabilities[np.arange(len(batch.truth)), batch.truth].astype(np.float64)
