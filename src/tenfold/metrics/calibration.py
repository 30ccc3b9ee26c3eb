"""Whether probabilities mean what they say: a logistic regression of the outcome on their logits.

The slope is 1 if they do, and less if they are too extreme. The intercept is fitted with the slope
held at 1; it is 0 if they are right on average, and more if they are too low.
"""

from functools import partial

import numpy as np
from scipy.special import expit, logit

from tenfold.core.arrays import Floats
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import OfRows

# Trees and neighbours give probabilities of 0 and 1, which have no logit.
_SMALLEST_PROBABILITY = 1e-6
_MOST_STEPS = 60
_TOLERANCE = 1e-7


def _fit(with_slope: bool, batch: Batch, span: slice) -> tuple[float, Floats]:
    """The coefficient and each row's effect on it; NaN where the likelihood has no maximum."""
    probabilities = batch.probabilities[span, batch.positive].astype(np.float64)
    logits = logit(np.clip(probabilities, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY))
    outcomes, weights = batch.truth[span] == batch.positive, batch.weights[span]
    undefined = np.nan, np.full(len(logits), np.nan)
    positives, negatives = logits[outcomes & (weights > 0)], logits[~outcomes & (weights > 0)]
    if not (len(positives) and len(negatives)):
        return undefined
    if with_slope and not (positives.min() < negatives.max() and negatives.min() < positives.max()):
        return undefined
    design = np.array([np.ones(len(logits)), logits][: 1 + with_slope])
    offsets = 0.0 if with_slope else logits
    coefficients = np.zeros(len(design))
    for _ in range(_MOST_STEPS):
        fitted = expit(coefficients @ design + offsets)
        residuals = weights * (outcomes - fitted)
        inverse = np.linalg.pinv((design * (weights * fitted * (1 - fitted))) @ design.T)
        step = inverse @ (design @ residuals)
        if np.abs(step).max() < _TOLERANCE:
            return float((coefficients + step)[-1]), inverse[-1] @ design * residuals
        # From zero, steps toward a slope fall short. One toward an intercept can overshoot far.
        coefficients += step if with_slope else np.clip(step, -1, 1)
    return undefined


def _fit_whole(with_slope: bool, batch: Batch) -> tuple[float, Floats]:
    return batch.once((_fit, with_slope), partial(_fit, with_slope, batch, slice(None)))


def _coefficients(with_slope: bool, batch: Batch) -> Floats:
    if len(batch.sizes) == 1:
        return np.array([_fit_whole(with_slope, batch)[0]])
    return np.array([_fit(with_slope, batch, span)[0] for span in batch.spans()])


def _effects(with_slope: bool, batch: Batch) -> Floats:
    return _fit_whole(with_slope, batch)[1]


SLOPE = OfRows(partial(_coefficients, True), partial(_effects, True))
INTERCEPT = OfRows(partial(_coefficients, False), partial(_effects, False))
