"""The reference engine: clone, fit on the training rows, predict. It takes any estimator."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from tenfold.core.arrays import Array, Ints, count_rows, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import one_line
from tenfold.core.libraries import is_sampler
from tenfold.core.predictions import Fit, Model, Predictions, Request
from tenfold.core.resample import Resample
from tenfold.engines.feature_names import kept_by
from tenfold.engines.inner_splits import guard, guardable_parts
from tenfold.engines.label_codes import are_codes, needs_codes, with_codes
from tenfold.engines.openmp import MOST_CELLS_FOR_ONE_THREAD, has_booster, in_one_thread


@dataclass(frozen=True)
class Job:
    """One model on one table: all that a worker needs besides a resample.

    With `guards_inner_splits`, the model's own splits respect copies of a row, groups and time,
    and a booster gets labels and threads that suit it. A drop-in leaves its model as it is.
    """

    model: Model
    data: Dataset
    request: Request
    guards_inner_splits: bool = False

    @cached_property
    def _needs_guard(self) -> bool:
        return self.guards_inner_splits and bool(list(guardable_parts(self.model.estimator)))

    @cached_property
    def _needs_codes(self) -> bool:
        has_classes = self.data.classes is not None
        return self.guards_inner_splits and has_classes and needs_codes(self.model.estimator)

    @cached_property
    def _wants_one_thread(self) -> bool:
        is_small = np.prod(getattr(self.data.X, "shape", np.inf)) <= MOST_CELLS_FOR_ONE_THREAD
        return bool(self.guards_inner_splits and is_small and has_booster(self.model.estimator))

    def threads(self) -> AbstractContextManager[Any]:
        """To fit and predict within."""
        return in_one_thread() if self._wants_one_thread else nullcontext()

    def unfitted(self, train: Ints) -> Any:
        """A clone of the model, to be fitted on these rows."""
        estimator = clone(self.model.estimator)
        if self._needs_guard:
            guard(estimator, self.data, train, self.model.fit_params)
        if self._needs_codes and not are_codes(take_rows(self.data.y, train)):
            return with_codes(estimator)
        return estimator

    def training_set(self, rows: Ints) -> tuple[Any, Any, dict[str, Any]]:
        """X, y and the arguments of `fit`."""
        return self.features(rows, rows), take_rows(self.data.y, rows), self.params(rows)

    def params(self, rows: Ints) -> dict[str, Any]:
        """An argument with a value per row follows its rows."""
        return {
            name: take_rows(value, rows) if _is_per_row(value, self.data.n_rows) else value
            for name, value in self.model.fit_params.items()
        }

    def fit_head(self, n_steps: int, train: Ints) -> tuple[Any, Any]:
        """A pipeline's first steps, fitted on these rows; and what they make of those rows."""
        pipeline = self.unfitted(train)
        X, y, params = self.training_set(train)
        later = dict(pipeline.steps[n_steps:])
        own = {name: v for name, v in params.items() if name.partition("__")[0] not in later}
        head = pipeline[:n_steps]
        if head.steps and is_sampler(head.steps[-1][1]):
            # A sampler has no `transform`, so it cannot be the last step.
            head.steps.append((pipeline.steps[n_steps][0], "passthrough"))
        return head, head.fit_transform(X, y, **own)

    def features(self, rows: Ints, train: Ints) -> Any:
        X = take_rows(self.data.X, rows)
        # A precomputed kernel or distance has a column for each training row.
        return X[:, train] if get_tags(self.model.estimator).input_tags.pairwise else X

    def predict(self, fitted: Any, X: Any, rows: Ints) -> Predictions:
        responses = {name: _respond(fitted, name, X) for name in self.request.responses}
        seen = None
        if (classes := self.data.classes) is not None:
            seen = _positions(classes, getattr(fitted, "classes_", classes))
        if "predict" in responses:
            labels = responses["predict"].reshape(len(rows))
            responses["predict"] = labels if classes is None else _positions(classes, labels)
        return Predictions(rows, seen, responses, self._scores(fitted, X, rows))

    def _scores(self, fitted: Any, X: Any, rows: Ints) -> Mapping[str, float | str]:
        scores: dict[str, float | str] = {}
        weights = None if self.data.weights is None else self.data.weights[rows]
        for name, scorer in self.request.scorers.items():
            try:
                scores[name] = scorer(fitted, X, take_rows(self.data.y, rows), weights)
            except Exception as error:
                scores[name] = one_line(error)
        return scores


def refit(jobs: Sequence[Job], resample: Resample) -> list[Fit]:
    (job,), train = jobs, resample.train
    X, y, params = job.training_set(train)
    fitted = job.unfitted(train)
    with job.threads():
        fitted.fit(X, y, **params)
        test = job.predict(fitted, job.features(resample.test, train), resample.test)
        on_train = (
            job.predict(fitted, job.features(train, train), train) if job.request.on_train else None
        )
    kept = kept_by(fitted) if job.request.kept_features else None
    return [Fit("refit", 0.0, test, on_train, kept=kept)]


def _respond(fitted: Any, response: str, X: Any) -> Array:
    # A search can end on a model that has no decision values. Probabilities rank rows as well.
    if response == "decision_function" and not hasattr(fitted, response):
        shares = np.asarray(fitted.predict_proba(X))
        return shares[:, 1] if shares.shape[1] == 2 else shares
    return np.asarray(getattr(fitted, response)(X))


def _is_per_row(value: Any, n_rows: int) -> bool:
    is_table = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return is_table and count_rows(value) == n_rows


def _positions(classes: Array, labels: Any) -> Ints:
    labels = np.asarray(labels)
    positions = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    if (strange := classes[positions] != labels).any():
        raise ValueError(f"the model gave the label {labels[strange][0]}, which is not in y")
    return positions
