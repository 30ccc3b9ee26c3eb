"""Metrics of predicted numbers."""

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.metrics.batch import Batch


def mean_squared_error(batch: Batch) -> Floats:
    return batch.mean(_errors(batch) ** 2)


def root_mean_squared_error(batch: Batch) -> Floats:
    return np.sqrt(mean_squared_error(batch))


def mean_absolute_error(batch: Batch) -> Floats:
    return batch.mean(np.abs(_errors(batch)))


def mean_absolute_percentage_error(batch: Batch) -> Floats:
    sizes = np.maximum(np.abs(batch.truth), np.finfo(np.float64).eps)
    return batch.mean(np.abs(_errors(batch)) / sizes)


def r2(batch: Batch) -> Floats:
    return _share_explained(batch, mean_squared_error(batch))


def explained_variance(batch: Batch) -> Floats:
    return _share_explained(batch, _variance(batch, _errors(batch)))


def _errors(batch: Batch) -> Floats:
    return batch.truth - batch.predicted


def _variance(batch: Batch, values: Floats) -> Floats:
    return batch.mean((values - batch.spread(batch.mean(values))) ** 2)


def _share_explained(batch: Batch, unexplained: Floats) -> Floats:
    """NaN where the test rows all have one value, so that there is nothing to explain."""
    lowest = np.minimum.reduceat(batch.truth, batch.starts)
    varies = lowest < np.maximum.reduceat(batch.truth, batch.starts)
    return np.where(varies, 1 - unexplained / _variance(batch, batch.truth), np.nan)
