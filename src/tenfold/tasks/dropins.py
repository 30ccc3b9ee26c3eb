"""scikit-learn's cross-validation functions, with the same signatures and results.

A call takes the fast path when a fast engine covers it. Any other call, and any call in which a
fit or a scorer raises, goes to scikit-learn's own function, so its errors and warnings are kept.
"""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from time import perf_counter
from typing import Any, cast

import numpy as np
from sklearn import model_selection

from tenfold.core.arrays import Array, Floats
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Request, Response
from tenfold.core.resample import Resample
from tenfold.engines.table import Declined
from tenfold.metrics.scorers import offered_by
from tenfold.tasks.dropin_call import Call
from tenfold.tasks.dropin_scores import exact_scores, exact_scoring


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
    call = Call(estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch)

    def fast() -> dict[str, Any]:
        if return_estimator or not _is_error_score(error_score):
            raise Declined
        return _validate_fast(call, scoring, return_train_score, return_indices)

    return call.run(
        fast,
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
    call = Call(estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch)

    def fast() -> Floats:
        if isinstance(scoring, list | tuple | set | dict) or not _is_error_score(error_score):
            raise Declined
        return _validate_fast(call, scoring)["test_score"]

    return call.run(fast, model_selection.cross_val_score, scoring=scoring, error_score=error_score)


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
    call = Call(estimator, X, y, groups, cv, n_jobs, verbose, params, pre_dispatch)
    return call.run(
        lambda: _predict_fast(call, method), model_selection.cross_val_predict, method=method
    )


def _is_error_score(value: Any) -> bool:
    return isinstance(value, Real) or (isinstance(value, str) and value == "raise")


def _validate_fast(
    call: Call, scoring: Any, on_train: bool = False, return_indices: bool = False
) -> dict[str, Any]:
    data = call.dataset()
    scorers = exact_scoring(scoring, call.estimator, data)
    sides = ["test", "train"] if on_train else ["test"]
    columns: dict[str, list[Floats]] = {"fit_time": [], "score_time": []}
    columns |= {f"{side}_{name}": [] for name in scorers.names for side in sides}
    kept: list[Resample] = []
    by_row = call.leaves_one_out and not on_train
    request = replace(scorers.request, on_train=bool(on_train), joins_left_out=by_row)
    for batch, fits in call.fits(data, request):
        started = perf_counter()
        for side in sides:
            parts = [getattr(fit, side) for fit in fits]
            for name, values in exact_scores(scorers, parts, by_row).items():
                columns[f"{side}_{name}"].append(values)
        sizes = [len(part.rows) if by_row else 1 for part in parts]
        columns["fit_time"].append(np.divide([fit.seconds for fit in fits], sizes).repeat(sizes))
        columns["score_time"].append(np.full(len(batch), (perf_counter() - started) / len(batch)))
        kept += batch if return_indices else []
    if not columns["fit_time"]:
        raise Declined
    results: dict[str, Any] = {name: np.concatenate(values) for name, values in columns.items()}
    if return_indices:
        indices = {side: tuple(getattr(one, side) for one in kept) for side in ("train", "test")}
        times = {name: results[name] for name in ("fit_time", "score_time")}
        return {**times, "indices": indices, **results}
    return results


def _predict_fast(call: Call, method: Any) -> Array:
    data = call.dataset()
    if not isinstance(method, str) or method not in offered_by(call.estimator):
        raise Declined
    response = cast(Response, method.replace("_log", ""))
    n_classes = data.n_classes
    # For scores per class, scikit-learn fits on the classes' positions in place of their labels.
    fitted_on = (
        data
        if method == "predict"
        else Dataset(data.X, data.target, data.target, np.arange(n_classes))
    )
    parts = []
    n_tested = 0
    request = Request(frozenset([response]), joins_left_out=call.leaves_one_out)
    for _, fits in call.fits(data, request, fitted_on):
        for part in (fit.test for fit in fits):
            assert part is not None
            n_tested += len(part.rows)
            lacks_class = part.seen is not None and len(part.seen) < n_classes
            if (lacks_class and method != "predict") or n_tested > data.n_rows:
                raise Declined
            parts.append(part)
    if n_tested < data.n_rows:
        raise Declined
    rows = np.concatenate([part.rows for part in parts])
    if not np.bincount(rows, minlength=data.n_rows).all():
        raise Declined
    order = np.argsort(rows)
    values = np.concatenate([part.responses[response] for part in parts])[order]
    if method == "predict":
        return values if data.classes is None else data.classes[values]
    return np.log(values) if method == "predict_log_proba" else values
