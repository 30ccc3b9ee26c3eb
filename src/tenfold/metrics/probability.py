"""Losses of predicted probabilities."""

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import RowMean


def _log_losses(batch: Batch) -> Floats:
    return _surprise(batch.probabilities[np.arange(len(batch.truth)), batch.truth])


def _log_loss_by_chance(batch: Batch) -> float:
    return batch.mean(_surprise(batch.probabilities) @ _class_shares(batch))[0]


def _squared_errors(batch: Batch) -> Floats:
    errors = batch.probabilities.astype(np.float64)
    errors[np.arange(len(errors)), batch.truth] -= 1
    return _brier(errors**2, batch)


def _brier_by_chance(batch: Batch) -> float:
    shares = _class_shares(batch)
    squares = (batch.probabilities - shares) ** 2 + shares * (1 - shares)
    return batch.mean(_brier(squares, batch))[0]


def _brier(squares: Floats, batch: Batch) -> Floats:
    """Summed over classes; halved for two classes, which count each error twice."""
    return squares.sum(axis=1) / (2 if batch.n_classes == 2 else 1)


def _surprise(probabilities: Array) -> Floats:
    smallest = np.finfo(probabilities.dtype).eps
    return -np.log(np.clip(probabilities.astype(np.float64), smallest, 1 - smallest))


def _class_shares(batch: Batch) -> Floats:
    return batch.actual_totals[0] / batch.total_weight[0]


LOG_LOSS = RowMean(_log_losses, _log_loss_by_chance)
BRIER_SCORE = RowMean(_squared_errors, _brier_by_chance)
