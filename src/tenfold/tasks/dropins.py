"""scikit-learn's cross-validation functions, with the same signatures and results.

A call takes the fast path when a fast engine covers it. Any other call, and any call in which a
fit or a scorer raises, goes to scikit-learn's own function, so its errors and warnings are kept.
"""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from sklearn import model_selection

from tenfold.core.arrays import Array, Floats
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Request, Response
from tenfold.core.resample import Resample
from tenfold.engines.table import Declined
from tenfold.metrics.scorers import offered_by
from tenfold.tasks.dropin_call import Call, is_error_score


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
        if return_estimator or not is_error_score(error_score):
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
        if isinstance(scoring, list | tuple | set | dict) or not is_error_score(error_score):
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


def _validate_fast(
    call: Call, scoring: Any, on_train: bool = False, return_indices: bool = False
) -> dict[str, Any]:
    kept: list[Resample] = []
    columns = call.scores(call.dataset(), scoring, bool(on_train), kept if return_indices else None)
    results: dict[str, Any] = {name: values[0] for name, values in columns.items()}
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
    for _, (fits,) in call.fits(data, [request], fitted_on):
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
