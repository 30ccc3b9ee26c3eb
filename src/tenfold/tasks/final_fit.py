"""A winner, fitted on all rows just as it was on each resample."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from tenfold.engines.refit import Job


def fit_on_all_rows(job: Job, scored: Any) -> Any:
    """`scored` is the job's own estimator, or that in the wrapper which holds a threshold."""
    rows = np.arange(job.data.n_rows)
    X, y, params = job.training_set(rows)
    fitted = job.unfitted(rows)
    with job.threads():
        fitted.fit(X, y, **params)
    if scored is job.model.estimator:
        return fitted
    # The wrapper would not hand on the arguments of `fit`.
    return clone(scored).set_params(estimator=FrozenEstimator(fitted)).fit(X, y)
