"""The features that a fitted pipeline's selector was offered, by name."""

from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline

from tenfold.core.arrays import Array
from tenfold.core.predictions import Kept


def kept_by(fitted: Any) -> Kept | None:
    """By the last selector of a pipeline, if it has one."""
    steps = [step for _, step in fitted.steps] if isinstance(fitted, Pipeline) else []
    for place, step in reversed(list(enumerate(steps))):
        if isinstance(step, SelectorMixin):
            is_kept = step.get_support()
            names = getattr(step, "feature_names_in_", None)
            if names is None:
                names = names_out(fitted[:place], len(is_kept))
            return Kept(names, np.flatnonzero(is_kept))
    return None


def names_out(head: Any, n_columns: int) -> Array:
    """Where the steps cannot name their columns, those are numbered as scikit-learn does."""
    try:
        names = head.get_feature_names_out()
    except (AttributeError, IndexError, ValueError):
        names = None
    if names is None or len(names) != n_columns:
        names = [f"x{column}" for column in range(n_columns)]
    return np.asarray(names, dtype=object)
