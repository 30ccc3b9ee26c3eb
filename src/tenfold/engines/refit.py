"""The reference engine: clone, fit on the training rows, predict. It takes any estimator."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing import active_children
from time import perf_counter
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from tenfold.core.arrays import Array, Ints, count_rows, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import one_line
from tenfold.core.predictions import Fit, Model, Predictions, Request
from tenfold.core.resample import Resample
from tenfold.engines.inner_splits import guard, guardable_parts

# Worker processes take about this long to start, so a shorter job is quicker without them.
_PROCESS_START_SECONDS = 1.5
# Past this size a trial fit would cost more than it could save.
_MOST_CELLS_TRIED = 200_000
# Of both limits, when an earlier call has left the workers running.
_SHARE_IF_RUNNING = 0.2


@dataclass(frozen=True)
class Job:
    """One model on one table: all that a worker needs besides a resample.

    With `guards_inner_splits`, the model's own splits respect copies of a row, groups and time.
    """

    model: Model
    data: Dataset
    request: Request
    _needs_guard: bool = field(init=False, repr=False)
    guards_inner_splits: bool = False

    def __post_init__(self) -> None:
        # Settled here, so that neither a resample nor a worker searches the model again.
        parts = list(guardable_parts(self.model.estimator)) if self.guards_inner_splits else []
        object.__setattr__(self, "_needs_guard", bool(parts))

    def unfitted(self, train: Ints) -> Any:
        """A clone of the model, to be fitted on these rows."""
        estimator = clone(self.model.estimator)
        if self._needs_guard:
            guard(estimator, self.data, train, self.model.fit_params)
        return estimator

    def training_set(self, rows: Ints) -> tuple[Any, Any, dict[str, Any]]:
        """X, y and the arguments of `fit`. An argument with a value per row follows its rows."""
        params = {
            name: take_rows(value, rows) if _is_per_row(value, self.data.n_rows) else value
            for name, value in self.model.fit_params.items()
        }
        return self.features(rows, rows), take_rows(self.data.y, rows), params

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


def refit_one(job: Job, resample: Resample) -> Fit:
    train = resample.train
    X, y, params = job.training_set(train)
    fitted = job.unfitted(train)
    fitted.fit(X, y, **params)
    test = job.predict(fitted, job.features(resample.test, train), resample.test)
    on_train = (
        job.predict(fitted, job.features(train, train), train) if job.request.on_train else None
    )
    return Fit("refit", 0.0, test, on_train)


class RefitEngine:
    """Runs `fit_one` on each resample, in worker processes when the job is long enough."""

    def __init__(
        self,
        job: Job,
        n_jobs: int | None,
        why: str | None = None,
        fit_one: Callable[[Job, Resample], Fit] = refit_one,
    ) -> None:
        self.why = why
        self._job = job
        self._n_jobs = n_jobs
        self._fit_one = fit_one
        self._seconds_here = 0.0
        self._fits_here = 0

    def run(self, batch: Sequence[Resample]) -> Iterator[Fit]:
        done = 0
        while done < len(batch) and self._quicker_here(len(batch) - done):
            fit = _guarded(self._fit_one, self._job, batch[done], self.why)
            self._seconds_here += fit.seconds
            self._fits_here += 1
            done += 1
            yield fit
        if done < len(batch):
            # joblib caps BLAS and OpenMP threads in its workers, but not an estimator's own.
            job = _with_threads(self._job, cpu_count() // effective_n_jobs(self._n_jobs))
            yield from Parallel(self._n_jobs, return_as="generator")(
                delayed(_guarded)(self._fit_one, job, resample, self.why)
                for resample in batch[done:]
            )

    def _quicker_here(self, remaining: int) -> bool:
        if effective_n_jobs(self._n_jobs) == 1:
            return True
        are_running = any(child.name.startswith("LokyProcess") for child in active_children())
        share = _SHARE_IF_RUNNING if are_running else 1
        if not self._fits_here:
            X = self._job.data.X
            n_cells = np.prod(getattr(X, "shape", len(X) if isinstance(X, list) else 0))
            return bool(n_cells <= share * _MOST_CELLS_TRIED)
        projected = self._seconds_here * (1 + remaining / self._fits_here)
        return projected < share * _PROCESS_START_SECONDS


def _guarded(
    fit_one: Callable[[Job, Resample], Fit], job: Job, resample: Resample, why: str | None
) -> Fit:
    """Errors and warnings come back as data, so that one model cannot stop the others."""
    started = perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fit = fit_one(job, resample)
        except Exception as error:
            fit = Fit("refit", 0.0, error=one_line(error))
    return replace(
        fit,
        seconds=perf_counter() - started,
        warnings=tuple(w.message for w in caught if isinstance(w.message, Warning)),
        why_refit=fit.why_refit or (why if fit.engine == "refit" else None),
    )


def _with_threads(job: Job, n_threads: int) -> Job:
    estimator = job.model.estimator
    greedy = {
        name: max(1, n_threads)
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "n_jobs"
        and isinstance(value, int)
        and not 0 <= value <= n_threads
    }
    if not greedy:
        return job
    return replace(job, model=replace(job.model, estimator=clone(estimator).set_params(**greedy)))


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
