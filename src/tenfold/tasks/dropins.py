"""scikit-learn's cross-validation functions, with the same signatures and results.

A call takes the fast path when a fast engine covers it. Any other call, and any call in which a
fit or a scorer raises, goes to scikit-learn's own function, so its errors and warnings are kept.
"""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from time import perf_counter
from typing import Any

import numpy as np
import sklearn
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer_names
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target

from tenfold.core.arrays import Array, Floats, count_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.core.predictions import Fit, Model, Predictions, Request, Response
from tenfold.core.resample import Resample
from tenfold.engines.choose import count_threads, fast_engine
from tenfold.engines.refit import Job
from tenfold.engines.table import Declined
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.scorers import offered_by
from tenfold.metrics.scoring import Scoring
from tenfold.resampling.batches import batches, resamples
from tenfold.tasks.inputs import encode


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """As `sklearn.model_selection.cross_validate`."""
    call = _Call(estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch)
    try:
        if return_estimator or not _is_error_score(error_score):
            raise Declined
        return _validate_fast(call, scoring, return_train_score, return_indices)
    except Declined:
        pass
    return call.delegate(
        model_selection.cross_validate,
        scoring=scoring,
        return_train_score=return_train_score,
        return_estimator=return_estimator,
        return_indices=return_indices,
        error_score=error_score,
    )


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
) -> Floats:
    """As `sklearn.model_selection.cross_val_score`."""
    call = _Call(estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch)
    try:
        if isinstance(scoring, list | tuple | set | dict) or not _is_error_score(error_score):
            raise Declined
        return _validate_fast(call, scoring)["test_score"]
    except Declined:
        pass
    return call.delegate(model_selection.cross_val_score, scoring=scoring, error_score=error_score)


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Array:
    """As `sklearn.model_selection.cross_val_predict`."""
    call = _Call(estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch)
    try:
        return _predict_fast(call, method)
    except Declined:
        pass
    return call.delegate(model_selection.cross_val_predict, method=method)


class _Call:
    """The arguments that the three functions share, kept so that they can be used twice."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        groups: Any,
        cv: Any,
        n_jobs: Any,
        verbose: Any,
        params: Any,
        pre_dispatch: Any,
    ) -> None:
        self.estimator, self.X, self.y = estimator, X, y
        self._options = {
            "groups": groups,
            "cv": list(cv) if isinstance(cv, Iterator) else cv,
            "n_jobs": n_jobs,
            "verbose": verbose,
            "params": params,
            "pre_dispatch": pre_dispatch,
        }
        self._warnings: list[Warning] = []

    def delegate(self, function: Any, **more: Any) -> Any:
        return function(self.estimator, self.X, self.y, **self._options, **more)

    def dataset(self) -> Dataset:
        n_jobs, params = self._options["n_jobs"], self._options["params"]
        if (
            self._options["verbose"]
            or sklearn.get_config()["enable_metadata_routing"]
            or not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0))
            or not (params is None or isinstance(params, dict))
        ):
            raise Declined
        try:
            X, y = indexable(self.X, self.y)
            if not is_classifier(self.estimator) or np.ndim(y) != 1:
                raise Declined
            classes, codes = encode("y", np.asarray(y))
            if codes.min() < 0 or type_of_target(classes) not in ("binary", "multiclass"):
                raise Declined
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            raise Declined from error
        assert count_rows(X) == len(codes)
        return Dataset(X, y, codes, classes)

    def fits(
        self, data: Dataset, request: Request, fitted_on: Dataset | None = None
    ) -> Iterator[tuple[list[Resample], list[Fit]]]:
        """Batches of resamples with their fits, which have all succeeded."""
        n_jobs, cv = self._options["n_jobs"], self._options["cv"]
        model = Model(self.estimator, self._options["params"] or {})
        engine = fast_engine(Job(model, fitted_on or data, request), n_jobs)
        if isinstance(getattr(cv, "random_state", None), np.random.RandomState):
            # Splitting advances the generator, and scikit-learn may yet need the same splits.
            self._options["cv"] = copy.deepcopy(cv)
        if not (
            cv is None or isinstance(cv, Integral | list | tuple) or hasattr(cv, "get_n_splits")
        ):
            raise Declined
        splitter = model_selection.check_cv(cv, data.y, classifier=True)
        stream = resamples(splitter, data, self._options["groups"])
        try:
            for batch in batches(stream, data.n_rows, count_threads(n_jobs)):
                fits = list(engine.run(batch))
                if any(fit.error is not None for fit in fits):
                    raise Declined
                self._warnings += [warning for fit in fits for warning in fit.warnings]
                yield batch, fits
        except InputError as error:
            raise Declined from error

    def repeat_warnings(self) -> None:
        for warning in self._warnings:
            warnings.warn(warning, stacklevel=4)


def _is_error_score(value: Any) -> bool:
    return isinstance(value, Real) or (isinstance(value, str) and value == "raise")


def _validate_fast(
    call: _Call, scoring: Any, on_train: bool = False, return_indices: bool = False
) -> dict[str, Any]:
    data = call.dataset()
    scorers = _exact_scoring(scoring, call.estimator, data)
    sides = ["test", "train"] if on_train else ["test"]
    columns: dict[str, list[Floats]] = {"fit_time": [], "score_time": []}
    columns |= {f"{side}_{name}": [] for name in scorers.names for side in sides}
    kept: list[Resample] = []
    for batch, fits in call.fits(data, replace(scorers.request, on_train=bool(on_train))):
        started = perf_counter()
        for side in sides:
            for name, values in _exact_scores(
                scorers, [getattr(fit, side) for fit in fits]
            ).items():
                columns[f"{side}_{name}"].append(values)
        columns["fit_time"].append(np.array([fit.seconds for fit in fits]))
        columns["score_time"].append(np.full(len(fits), (perf_counter() - started) / len(fits)))
        kept += batch if return_indices else []
    if not columns["fit_time"]:
        raise Declined
    results: dict[str, Any] = {name: np.concatenate(values) for name, values in columns.items()}
    if return_indices:
        results["indices"] = {
            side: tuple(getattr(resample, side) for resample in kept) for side in ("train", "test")
        }
    call.repeat_warnings()
    return results


def _exact_scoring(scoring: Any, estimator: Any, data: Dataset) -> Scoring:
    """The scorers under scikit-learn's names for them, if predictions are all that they need."""
    assert data.classes is not None
    if isinstance(scoring, list | tuple):
        if not all(isinstance(name, str) for name in scoring) or len({*scoring}) < len(scoring):
            raise Declined
        scoring = {name: name for name in scoring}
    elif not isinstance(scoring, dict):
        # Every estimator with a fast engine scores by accuracy.
        scoring = {"score": "accuracy" if scoring is None else scoring}
    for name, scorer in scoring.items():
        is_scorer = scorer in get_scorer_names() if isinstance(scorer, str) else callable(scorer)
        if not (isinstance(name, str) and is_scorer):
            raise Declined

    # Built-in metrics take the second class as positive; scikit-learn's take the label 1.
    is_usual_pair = len(data.classes) == 2 and data.classes.tolist()[1] == 1

    def is_built_in(name: Any) -> bool:
        if not isinstance(name, str) or name not in METRICS:
            return False
        if name == "roc_auc":
            return len(data.classes) == 2
        needs_pair = METRICS[name].target == "two classes" or name == "neg_brier_score"
        return is_usual_pair if needs_pair else METRICS[name].target == "classes"

    chosen = {
        name: scorer if is_built_in(scorer) else sklearn.metrics.get_scorer(scorer)
        for name, scorer in scoring.items()
    }
    scorers = Scoring(chosen, offered_by(estimator), data, positive=1)
    if not scorers.names or scorers.failures:
        raise Declined
    return scorers


def _exact_scores(scorers: Scoring, parts: Sequence[Predictions]) -> dict[str, Floats]:
    """Where a class is absent from a resample, scikit-learn's own scorer says what happens."""
    batch = scorers.batch(parts)
    scores = {}
    for name in scorers.names:
        metric = scorers.builtin.get(name)
        values = metric.score(batch) if metric else np.full(len(parts), np.nan)
        if metric and metric is not METRICS["accuracy"]:
            complete = batch.actual_totals.all(axis=1)
            complete &= [
                part.seen is not None and len(part.seen) == batch.n_classes for part in parts
            ]
            if scorers.reads[name] == "predict":
                complete &= batch.predicted_totals.all(axis=1)
            values[~complete] = np.nan
        for index in np.flatnonzero(np.isnan(values)):
            try:
                values[index] = scorers.replay(name, parts[index])
            except Exception as error:
                raise Declined from error
        scores[name] = values
    return scores


def _predict_fast(call: _Call, method: Any) -> Array:
    data = call.dataset()
    assert data.classes is not None
    if not isinstance(method, str) or method not in offered_by(call.estimator):
        raise Declined
    response: Response = "predict_proba" if method == "predict_log_proba" else method  # type: ignore[assignment]
    n_classes = len(data.classes)
    # For scores per class, scikit-learn fits on the classes' positions in place of their labels.
    fitted_on = (
        data
        if method == "predict"
        else Dataset(data.X, data.target, data.target, np.arange(n_classes))
    )
    parts = []
    times_tested = np.zeros(data.n_rows, dtype=np.intp)
    for _, fits in call.fits(data, Request(frozenset([response])), fitted_on):
        for part in (fit.test for fit in fits):
            assert part is not None
            assert part.seen is not None
            np.add.at(times_tested, part.rows, 1)
            lacks_class = method != "predict" and len(part.seen) < n_classes
            if lacks_class or times_tested[part.rows].max() > 1:
                raise Declined
            parts.append(part)
    if not times_tested.all():
        raise Declined
    order = np.argsort(np.concatenate([part.rows for part in parts]))
    values = np.concatenate([part.responses[response] for part in parts])[order]
    call.repeat_warnings()
    if method == "predict":
        return data.classes[values]
    return np.log(values) if method == "predict_log_proba" else values
