"""Nadeau and Bengio's corrected t interval, for folds and random splits."""

import math

import numpy as np
from scipy.special import stdtr, stdtrit

from tenfold.core.arrays import Floats
from tenfold.core.summary import Estimate


def corrected_t(scores: Floats, test_to_train: float, level: float) -> Estimate:
    """The mean of two or more scores that vary, with the p-value for a true mean of zero.

    Resamples share training rows, so their scores are correlated, and the usual variance of a mean
    is too small by about `test_to_train` times the variance of one score.
    """
    count, mean = len(scores), float(np.mean(scores))
    error = math.sqrt((1 / count + test_to_train) * np.var(scores, ddof=1))
    half_width = float(stdtrit(count - 1, (1 + level) / 2)) * error
    p_value = float(2 * stdtr(count - 1, -abs(mean) / error))
    return Estimate(mean, mean - half_width, mean + half_width, "corrected-t", p_value)
