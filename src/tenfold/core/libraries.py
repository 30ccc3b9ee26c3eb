"""Telling another library's estimators without importing it."""

from typing import Any


def is_from(estimator: Any, library: str) -> bool:
    """A subclass of one of its classes counts too."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(estimator).__mro__)


def is_sampler(step: Any) -> bool:
    """As in imbalanced-learn: it changes the rows that the steps after it are fitted on."""
    return hasattr(step, "fit_resample")
