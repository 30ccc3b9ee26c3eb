"""Stand-ins for the scores of test sets that are too small to be scored alone."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Floats


def pseudo_scores(score: Callable[[Floats], Floats], totals: Floats) -> Floats:
    """A value per resample, whose mean is the score of all their totals (axis 1) added up.

    Their spread is the jackknife's, from leaving out one resample at a time. For a mean over equal
    test sets they are the resamples' own scores, so they can stand wherever those do.
    """
    pooled = totals.sum(axis=1, keepdims=True)
    count = totals.shape[1]
    without_each = score(pooled - totals)
    if count == 1 or np.isnan(without_each).any():
        return np.repeat(score(pooled), count)
    return score(pooled) + (count - 1) * (without_each.mean() - without_each)
