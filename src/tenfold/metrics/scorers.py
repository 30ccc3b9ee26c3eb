"""scikit-learn's scorers, applied to stored predictions so that they need no fitted estimator."""

from collections.abc import Callable, Collection
from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags

from tenfold.core.arrays import Array, Floats
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import RESPONSES, Predictions, Response

_MADE_BY_MAKE_SCORER = type(get_scorer("accuracy"))


class _StandIn(BaseEstimator):
    """Looks like a fitted estimator with the `offered` methods, each answered by `answer`."""

    def __init__(
        self, classes: Array | None, offered: Collection[str], answer: Callable[[Any], Array]
    ) -> None:
        self._is_classifier = classes is not None
        if classes is not None:
            self.classes_ = classes
        for name in offered:
            setattr(self, name, self._method(name, answer))

    @staticmethod
    def _method(name: str, answer: Callable[[Any], Array]) -> Callable[[Any], Array]:
        def method(_: Any) -> Array:
            return answer(name)

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self._is_classifier else "regressor"
        return tags


class _Asked(Exception):
    pass


def response_read_by(scorer: Any, offered: Collection[str], data: Dataset) -> Response | None:
    """The one response that a scorer reads, or None if it may need the estimator itself."""
    if type(scorer) is not _MADE_BY_MAKE_SCORER or data.target is None:
        return None

    def interrupt(name: str) -> Array:
        raise _Asked(name)

    try:
        scorer(_StandIn(data.classes, offered, interrupt), None, None)
    except _Asked as asked:
        return asked.args[0] if asked.args[0] in RESPONSES else None
    except (AttributeError, ValueError):
        pass
    return None


def offered_by(estimator: Any) -> list[str]:
    # A stack with its default final model shows no method until it is fitted.
    optional = ("predict_proba", "decision_function", "predict_log_proba")
    return ["predict", *(name for name in optional if hasattr(estimator, name))]


def replay(scorer: Any, part: Predictions, response: Response, y: Any, data: Dataset) -> float:
    """What the scorer would return for the model that made these predictions."""
    values, classes = part.responses[response], None
    if data.classes is not None:
        classes = data.classes[part.seen]
        values = data.classes[values] if response == "predict" else values
    weights = None if data.weights is None else data.weights[part.rows]
    return call_scorer(scorer, _StandIn(classes, [response], lambda _: values), None, y, weights)


def call_scorer(scorer: Any, fitted: Any, X: Any, y: Any, weights: Floats | None) -> float:
    if weights is None:
        return float(scorer(fitted, X, y))
    return float(scorer(fitted, X, y, sample_weight=weights))


def takes_weights(scorer: Any) -> bool:
    parameters = signature(scorer).parameters.values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
