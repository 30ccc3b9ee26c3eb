"""XGBoost takes only the labels 0 to K-1, so it is given codes for any others."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from tenfold.core.libraries import is_from


def needs_codes(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return needs_codes(estimator.steps[-1][1])
    if is_from(estimator, "xgboost"):
        return bool(is_classifier(estimator))
    # A wrapper without probabilities, such as one against one, makes labels of its own.
    if isinstance(estimator, FrozenEstimator) or not hasattr(estimator, "predict_proba"):
        return False
    return hasattr(estimator, "estimator") and needs_codes(estimator.estimator)


def are_codes(y: Any) -> bool:
    labels = pd.unique(np.asarray(y))
    return labels.dtype.kind in "iu" and set(labels) == set(range(len(labels)))


def with_codes(estimator: Any) -> Any:
    """For an unfitted clone that `needs_codes`, which may be changed in place.

    A vote of one is plain scikit-learn, codes the labels, and predicts as its only member does.
    """
    if isinstance(estimator, Pipeline):
        name, final = estimator.steps[-1]
        return estimator.set_params(**{name: with_codes(final)})
    if isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
        # A vote goes to the likeliest class, whatever the threshold.
        return estimator.set_params(estimator=with_codes(estimator.estimator))
    return VotingClassifier([("model", estimator)], voting="soft")
