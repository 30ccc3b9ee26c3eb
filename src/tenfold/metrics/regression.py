"""Metrics of predicted numbers."""

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import RowMean, Totals

# Test sets of about 15 independent rows fall short by this much.
_MOST_SHORTFALL = 1.25
_MOST_CANCELLED = 1 - 1e-5


def absolute_errors(batch: Batch) -> Floats:
    return np.abs(_errors(batch))


def relative_errors(batch: Batch) -> Floats:
    return absolute_errors(batch) / np.maximum(np.abs(batch.truth), np.finfo(np.float64).eps)


def root_mean_squared_error(totals: Floats, positive: int) -> Floats:
    weight, _, _, _, squared_errors = totals
    return np.sqrt(squared_errors / weight)


def r2(totals: Floats, positive: int) -> Floats:
    weight, _, _, _, squared_errors = totals
    return 1 - squared_errors / weight / _target_variance(totals)


def explained_variance(totals: Floats, positive: int) -> Floats:
    weight, _, _, errors, squared_errors = totals
    return 1 - (squared_errors / weight - (errors / weight) ** 2) / _target_variance(totals)


def loses_digits(batch: Batch) -> Mask:
    """The resamples whose target, or error, varies too little about its mean for these totals."""
    weight, sums, squares, errors, squared_errors = _moment_totals(batch)
    return (sums**2 > _MOST_CANCELLED * weight * squares) | (
        errors**2 > _MOST_CANCELLED * weight * squared_errors
    )


def _moments(batch: Batch) -> list[Floats]:
    """One, then the target and the error, each with its square."""
    # About one of the table's own values, so that a large mean costs no accuracy.
    _, centre, _ = np.sort(batch.all_truth[[0, len(batch.all_truth) // 2, -1]])
    truth, errors = batch.truth - centre, _errors(batch)
    return [np.ones(len(truth)), truth, truth**2, errors, errors**2]


def _moment_totals(batch: Batch) -> Floats:
    return np.array(batch.once(_moments, lambda: list(map(batch.total, _moments(batch)))))


def _shuffled_moments(batch: Batch) -> Floats:
    totals = _moment_totals(batch)
    totals[-1] = batch.total_weight * _squared_error_by_chance(batch)
    return totals


def _squared_error_by_chance(batch: Batch) -> float:
    centre = batch.mean(batch.truth)
    return batch.mean((batch.truth - centre) ** 2 + (batch.predicted - centre) ** 2)[0]


def _moment_sizes(totals: Floats) -> Floats:
    weight, _, squares, _, squared_errors = totals
    sums = np.sqrt([weight * squares, weight * squared_errors])
    return np.array([weight, sums[0], squares, sums[1], squared_errors])


def _extreme_rows(totals: Floats, gradient: Floats) -> Floats:
    """A row at the mean with a usual error, and one of usual spread with no error."""
    _, mean, square, error, squared_error = totals / totals[0]
    return np.array([[1, mean, mean**2, error, squared_error], [1, mean, square, 0, 0]]).T


def _varies_too_little(totals: Floats) -> bool:
    """R² divides by a test set's own variance, which a few rows, or one group, understate.

    The mean of such test sets' root errors runs low as well.
    """
    with np.errstate(all="ignore"):
        shortfall = _target_variance(totals.sum(axis=1)) / _target_variance(totals)
    return not shortfall.mean() <= _MOST_SHORTFALL


def _target_variance(totals: Floats) -> Floats:
    """NaN where the rows all have one value, so that there is nothing to explain."""
    weight, sums, squares, _, _ = totals
    variance = squares / weight - (sums / weight) ** 2
    return np.where(variance > 1e-13 * squares / weight, variance, np.nan)


def _errors(batch: Batch) -> Floats:
    return batch.truth - batch.predicted


SQUARED_ERROR = RowMean(lambda batch: _errors(batch) ** 2, _squared_error_by_chance)
MOMENT_TOTALS = Totals(
    of=_moment_totals,
    misleads=_varies_too_little,
    shuffled=_shuffled_moments,
    sizes=_moment_sizes,
    by_row=lambda batch, gradient: gradient @ np.array(_moments(batch)),
    extremes=_extreme_rows,
)
