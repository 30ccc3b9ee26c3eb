"""Nadeau and Bengio's corrected t interval, for folds and random splits."""

import numpy as np

from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence
from tenfold.inference.spread import Spread


def corrected_t(evidence: Evidence, design: Design) -> Spread | None:
    """None unless there are two or more scores that vary.

    Resamples share training rows, so their scores are correlated, and the usual variance of a mean
    is too small by about `test_to_train` times the variance of one score.
    """
    scores = evidence.defined_scores
    if design.kind != "splits" or len(scores) < 2 or np.ptp(scores) <= 1e-12 * np.abs(scores).max():
        return None
    variance = (1 / len(scores) + design.test_to_train) * float(np.var(scores, ddof=1))
    return Spread("corrected-t", evidence.value, variance, freedom=len(scores) - 1)
