"""The choice between a fast engine and `refit`."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from joblib import cpu_count, effective_n_jobs
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.compiling import loading
from tenfold.engines.refit import Job, RefitEngine
from tenfold.engines.table import Declined, Table, target_and_classes

# Exact classes only: a subclass may do anything. A family is imported when it is first needed.
_FAMILIES = {
    LinearRegression: ("linear.ridge", "LeastSquaresSolver"),
    Ridge: ("linear.ridge", "RidgeSolver"),
    RidgeClassifier: ("linear.ridge", "RidgeClassifierSolver"),
    Lasso: ("linear.lasso", "LassoSolver"),
    ElasticNet: ("linear.lasso", "LassoSolver"),
    TransformedTargetRegressor: ("linear.lasso", "ScaledTargetSolver"),
    LogisticRegression: ("logistic.solver", "LogisticSolver"),
    DecisionTreeClassifier: ("tree.solver", "TreeSolver"),
    RandomForestClassifier: ("tree.solver", "ForestSolver"),
    KNeighborsClassifier: ("neighbors.solver", "NeighborsSolver"),
    KNeighborsRegressor: ("neighbors.solver", "NeighborsRegressionSolver"),
    SVC: ("svm.solver", "SvmSolver"),
}


class Engine(Protocol):
    def run(self, batch: Sequence[Resample]) -> Iterator[Fit]:
        """One fit for each resample, in order."""


def choose_engine(job: Job, n_jobs: int | None) -> Engine:
    try:
        return fast_engine(job, n_jobs)
    except Declined as reason:
        return RefitEngine(job, n_jobs, why=str(reason))


def count_threads(n_jobs: int | None) -> int:
    """With no `n_jobs`, kernels use the cores that BLAS and OpenMP would."""
    if n_jobs is not None:
        return int(effective_n_jobs(n_jobs))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else int(cpu_count())


def find_family(estimator: Any) -> tuple[str, str]:
    """The module and the name of the solver for a model's final step."""
    if (kind := type(_unpack(estimator)[2])) not in _FAMILIES:
        raise Declined(f"there is no fast engine for {kind.__name__}")
    return _FAMILIES[kind]


def fast_engine(job: Job, n_jobs: int | None) -> Engine:
    """Raises `Declined`, with the reason, where only `refit` can give scikit-learn's numbers."""
    steps, final_prefix, final = _unpack(job.model.estimator)
    module, solver_name = find_family(job.model.estimator)
    data, request = job.data, job.request
    if data.target is None or (data.classes is not None) != is_classifier(final):
        raise Declined(f"y is not one column of the values that {type(final).__name__} predicts")
    if sparse.issparse(data.X):
        raise Declined("X is sparse")
    if request.scorers:
        raise Declined(f"the scorer {next(iter(request.scorers))!r} needs the fitted estimator")

    # Numba takes a while to import, and only this path needs it.
    with loading.timing():
        from tenfold.engines.after_transformers import fit_after_transformers
        from tenfold.engines.fast import FastEngine, Work
        from tenfold.engines.refilled import RefilledWork
        from tenfold.engines.shared_work import SharedWork
        from tenfold.engines.stage import Stage

        family = getattr(import_module(f"tenfold.engines.{module}"), solver_name)
    family.check(final)
    if missing := request.responses - family.responses:
        raise Declined(f"{type(final).__name__} has no {min(missing)}")

    params = dict(job.model.fit_params)
    family.check_weights(params.get(f"{final_prefix}sample_weight"))
    weights = _pop_weights(params, final_prefix, data.n_rows) if family.takes_weights else None
    if unknown := [name for name in params if name.startswith(final_prefix)]:
        raise Declined(f"fit is given {unknown[0]}")
    try:
        scaler_weights = None
        if steps and type(steps[-1][1]) is StandardScaler:
            scaler_weights = _pop_weights(params, f"{steps[-1][0]}__", data.n_rows)
        if params:
            raise Declined(f"fit is given {min(params)}")
        stage = Stage([step for _, step in steps], data.X, scaler_weights)
    except Declined:
        if not steps:
            raise
        return RefitEngine(job, n_jobs, fit_one=partial(fit_after_transformers, family))
    (target, classes), n_threads = target_and_classes(data), count_threads(n_jobs)

    def start(stage: Stage, n_threads: int = 1) -> SharedWork:
        table = Table(stage.matrix, stage.single, target, classes)
        return SharedWork(family, final, stage, table, weights, request, n_threads)

    work: Work = RefilledWork(stage, start) if stage.needs_filling else start(stage, n_threads)
    return FastEngine(work, partial(family.draw_seed, final), job, n_threads, n_jobs)


def _unpack(estimator: Any) -> tuple[list[tuple[str, Any]], str, Any]:
    """The transformers, the prefix of the final estimator's fit arguments, and that estimator."""
    if type(estimator) is not Pipeline or estimator.verbose or not estimator.steps:
        return [], "", estimator
    if len(dict(estimator.steps)) < len(estimator.steps):
        raise Declined("the pipeline's steps share a name")
    *steps, (final_name, final) = estimator.steps
    active = [(name, step) for name, step in steps if step not in (None, "passthrough")]
    return active, f"{final_name}__", final


def _pop_weights(params: dict[str, Any], prefix: str, n_rows: int) -> Floats | None:
    if (given := params.pop(f"{prefix}sample_weight", None)) is None:
        return None
    weights = np.asarray(given)
    is_per_row = weights.shape == (n_rows,) and weights.dtype.kind in "biuf"
    if not (is_per_row and np.isfinite(weights).all() and weights.min() >= 0):
        raise Declined("sample_weight is not one finite, non-negative number for each row")
    return np.array(weights, dtype=np.float64)
