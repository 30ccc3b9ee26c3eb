"""What a task asks of an engine, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Ints

# Responses go by the names of the estimator's methods.
Response = Literal["predict", "predict_proba", "decision_function"]
RESPONSES: tuple[Response, ...] = ("predict", "predict_proba", "decision_function")


@dataclass(frozen=True)
class Model:
    """An unfitted estimator, and the keyword arguments of its `fit` for the whole table."""

    estimator: Any
    fit_params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """The responses wanted on the test rows, and on the training rows too if `on_train`.

    `scorers` are called as `scorer(fitted, X, y, weights)`, so only `refit` can serve them. With
    `joins_left_out`, consecutive leave-one-out resamples may come back as one fit of their rows.
    With `kept_features`, a pipeline that selects features says which it kept.
    """

    responses: frozenset[Response]
    scorers: Mapping[str, Callable[..., float]] = field(default_factory=dict)
    on_train: bool = False
    joins_left_out: bool = False
    kept_features: bool = False


@dataclass(slots=True)
class Predictions:
    """One fitted model's responses on some rows.

    `seen` lists the classes that it was trained on, as positions in the table's classes. Labels
    are such positions too. The other responses are as the estimator gives them, so their columns
    follow `seen`. `scores` has the result of each requested scorer, or why it failed.
    """

    rows: Ints
    seen: Ints | None
    responses: Mapping[Response, Array]
    scores: Mapping[str, float | str] = field(default_factory=dict)

    def part(self, span: slice | Ints) -> "Predictions":
        responses = {name: values[span] for name, values in self.responses.items()}
        return Predictions(self.rows[span], self.seen, responses)

    def without(self, response: Response) -> "Predictions":
        responses = {name: values for name, values in self.responses.items() if name != response}
        return Predictions(self.rows, self.seen, responses)

    def probabilities(self, n_classes: int) -> Array:
        """With a column for every class of the table."""
        values = self.responses["predict_proba"]
        if self.seen is None or len(self.seen) == n_classes:
            return values
        aligned = np.zeros((len(values), n_classes), dtype=values.dtype)
        aligned[:, self.seen] = values
        return aligned


def as_one(parts: Sequence[Predictions], n_classes: int) -> Predictions:
    """The responses of several fits, as if from one."""
    responses = {
        name: np.concatenate(
            [
                part.probabilities(n_classes) if name == "predict_proba" else part.responses[name]
                for part in parts
            ]
        )
        for name in parts[0].responses
    }
    rows = np.concatenate([part.rows for part in parts])
    return Predictions(rows, np.arange(n_classes) if n_classes else None, responses)


class Kept(NamedTuple):
    """The features that a selector was offered, and the places of those that it kept."""

    names: Array
    places: Ints


@dataclass(slots=True)
class Fit:
    """The outcome of one resample: predictions, or the `error` that prevented them."""

    engine: str
    seconds: float
    test: Predictions | None = None
    train: Predictions | None = None
    error: str | None = None
    warnings: tuple[Warning, ...] = ()
    why_refit: str | None = None
    kept: Kept | None = None
