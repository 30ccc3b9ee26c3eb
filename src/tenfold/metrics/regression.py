"""Metrics of predicted numbers."""

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.metrics.batch import Batch

# Test sets of about 15 independent rows fall short by this much.
_MOST_SHORTFALL = 1.25


def mean_squared_error(batch: Batch) -> Floats:
    return batch.mean(_errors(batch) ** 2)


def root_mean_squared_error(batch: Batch) -> Floats:
    return np.sqrt(mean_squared_error(batch))


def mean_absolute_error(batch: Batch) -> Floats:
    return batch.mean(np.abs(_errors(batch)))


def mean_absolute_percentage_error(batch: Batch) -> Floats:
    sizes = np.maximum(np.abs(batch.truth), np.finfo(np.float64).eps)
    return batch.mean(np.abs(_errors(batch)) / sizes)


def moment_totals(batch: Batch) -> Floats:
    """`[kind, resample]`: the weight, then the sum and squares of the target and of the errors."""
    # About one of the table's own values, so that a large mean costs no accuracy.
    truth, errors = batch.truth - batch.all_truth[0], _errors(batch)
    sums = [batch.total(values) for values in (truth, truth**2, errors, errors**2)]
    return np.array([batch.total_weight, *sums])


def varies_too_little(totals: Floats) -> bool:
    """R² divides by a test set's own variance, which a few rows, or one group, understate."""
    with np.errstate(all="ignore"):
        shortfall = _target_variance(totals.sum(axis=1)) / _target_variance(totals)
    return not shortfall.mean() <= _MOST_SHORTFALL


def r2(totals: Floats, positive: int) -> Floats:
    weight, _, _, _, squared_errors = totals
    return 1 - squared_errors / weight / _target_variance(totals)


def explained_variance(totals: Floats, positive: int) -> Floats:
    weight, _, _, errors, squared_errors = totals
    return 1 - (squared_errors / weight - (errors / weight) ** 2) / _target_variance(totals)


def _target_variance(totals: Floats) -> Floats:
    """NaN where the rows all have one value, so that there is nothing to explain."""
    weight, sums, squares, _, _ = totals
    variance = squares / weight - (sums / weight) ** 2
    return np.where(variance > 1e-13 * squares / weight, variance, np.nan)


def _errors(batch: Batch) -> Floats:
    return batch.truth - batch.predicted
