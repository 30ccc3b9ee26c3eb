"""The choice between a fast engine and `refit`."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import Any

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
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tenfold.core.arrays import Floats
from tenfold.core.compiling import loading
from tenfold.core.threads import count_threads
from tenfold.engines.engine import Group, GroupedEngine
from tenfold.engines.layout import Layout, lay_out
from tenfold.engines.parameters import row_weights
from tenfold.engines.refit import Job
from tenfold.engines.solver import Solver
from tenfold.engines.table import Declined, Table, target_and_classes
from tenfold.engines.work import Finals
from tenfold.engines.workers import is_foreign

# By name, since engines may not import models.
_ADAPTIVE_LASSO = "tenfold.models.adaptive_lasso.AdaptiveLasso"
# Exact classes only: a subclass may do anything. A family is imported when it is first needed.
_FAMILIES: dict[Hashable, tuple[str, str]] = {
    LinearRegression: ("linear.ridge", "LeastSquaresSolver"),
    Ridge: ("linear.ridge", "RidgeSolver"),
    RidgeClassifier: ("linear.ridge", "RidgeClassifierSolver"),
    Lasso: ("linear.lasso", "LassoSolver"),
    ElasticNet: ("linear.lasso", "LassoSolver"),
    TransformedTargetRegressor: ("linear.lasso", "ScaledTargetSolver"),
    _ADAPTIVE_LASSO: ("linear.adaptive", "AdaptiveLassoSolver"),
    (TransformedTargetRegressor, _ADAPTIVE_LASSO): (
        "linear.adaptive",
        "ScaledTargetAdaptiveSolver",
    ),
    LogisticRegression: ("logistic.solver", "LogisticSolver"),
    DecisionTreeClassifier: ("tree.solver", "TreeSolver"),
    RandomForestClassifier: ("tree.solver", "ForestSolver"),
    KNeighborsClassifier: ("neighbors.solver", "NeighborsSolver"),
    KNeighborsRegressor: ("neighbors.solver", "NeighborsRegressionSolver"),
    SVC: ("svm.solver", "SvmSolver"),
}


def choose_engine(jobs: Sequence[Job], n_jobs: int | None, is_reused: bool = True) -> GroupedEngine:
    """For candidates on one table, whose arguments of `fit` are the same where their names are.

    Without `is_reused`, it will be given one resample.
    """
    groups: list[Group] = []
    alike = defaultdict[Hashable, dict[int, Layout]](dict)
    for candidate, job in enumerate(jobs):
        try:
            layout = lay_out(job.model.estimator)
            family, request = _check(job, layout.final), job.request
        except Declined as reason:
            groups.append(Group([candidate], why=str(reason)))
            continue
        key = family, layout.sharing, request.responses, request.on_train, *job.model.fit_params
        alike[key][candidate] = layout
    for layouts in alike.values():
        group = Group(list(layouts))
        try:
            job, n_threads = jobs[group.candidates[0]], count_threads(n_jobs)
            _start(group, job, list(layouts.values()), n_threads, is_reused)
        except Declined as reason:
            group.why = str(reason)
        groups.append(group)
    return GroupedEngine(jobs, groups, n_jobs)


def fast_engine(jobs: Sequence[Job], n_jobs: int | None) -> GroupedEngine:
    """Raises `Declined`, with the reason, where only `refit` can give scikit-learn's numbers."""
    engine = choose_engine(jobs, n_jobs)
    if all(group.why is not None for group in engine.groups):
        raise Declined(engine.groups[0].why)
    return engine


def refit_engine(
    jobs: Sequence[Job], n_jobs: int | None, why: str = "it was asked for"
) -> GroupedEngine:
    return GroupedEngine(jobs, [Group(range(len(jobs)), why=why)], n_jobs)


def has_family(estimator: Any) -> bool:
    """Whether a fast engine might cover this model, at no cost in imports."""
    return _key(lay_out(estimator).final) in _FAMILIES


def likely_cost(estimator: Any) -> int:
    """0 for a quick family, 1 for a slow one, 2 for scikit-learn's other models, 3 for the rest."""
    if is_foreign(estimator):
        return 3
    with suppress(Declined):
        if (key := _key(lay_out(estimator).final)) in _FAMILIES:
            return int(key in (SVC, RandomForestClassifier))
    return 2


def _key(estimator: Any) -> Hashable:
    """Its entry in `_FAMILIES`, if it has one. A wrapper may have one for what it wraps."""
    kind = estimator.__class__
    if kind is TransformedTargetRegressor:
        return pair if (pair := (kind, _key(estimator.regressor))) in _FAMILIES else kind
    return kind if kind in _FAMILIES else f"{kind.__module__}.{kind.__qualname__}"


@cache
def _family(key: Hashable) -> type[Solver]:
    module, name = _FAMILIES[key]
    # Numba takes a while to import, and only this path needs it.
    with loading.timing():
        return getattr(import_module(f"tenfold.engines.{module}"), name)


def _check(job: Job, final: Any) -> type[Solver]:
    data, request, kind, name = job.data, job.request, final.__class__, type(final).__name__
    if (key := _key(final)) not in _FAMILIES:
        raise Declined(f"there is no fast engine for {name}")
    if data.target is None or (data.classes is not None) != _classifies(kind):
        raise Declined(f"y is not one column of the values that {name} predicts")
    if sparse.issparse(data.X):
        raise Declined("X is sparse")
    if request.scorers:
        raise Declined(f"the scorer {next(iter(request.scorers))!r} needs the fitted estimator")
    family = _family(key)
    family.check(final)
    if missing := request.responses - family.responses:
        raise Declined(f"{name} has no {min(missing)}")
    return family


@cache
def _classifies(kind: type) -> bool:
    return bool(is_classifier(kind()))


def _start(
    group: Group, job: Job, layouts: Sequence[Layout], n_threads: int, is_reused: bool
) -> None:
    """Give the group its way of fitting. `job` is any one of its candidates'."""
    with loading.timing():
        from tenfold.engines.after_transformers import fit_after_transformers
        from tenfold.engines.folds import Folds
        from tenfold.engines.remade import RemadeWork
        from tenfold.engines.selection.remade import RemadeSelectingWork
        from tenfold.engines.selection.work import SelectingWork
        from tenfold.engines.shared_work import SharedWork
        from tenfold.engines.stage import Stage

    (steps, selector, n_leading, prefix, final), data = layouts[0], job.data
    family, params = _family(_key(final)), dict(job.model.fit_params)
    family.check_weights(params.get(f"{prefix}sample_weight"))
    weights = _pop_weights(params, prefix, data.n_rows) if family.takes_weights else None
    if unknown := [name for name in params if name.startswith(prefix)]:
        raise Declined(f"fit is given {unknown[0]}")
    after_transformers = None
    if steps and n_leading and is_reused:
        start = partial(choose_engine, n_jobs=1, is_reused=False)
        after_transformers = partial(fit_after_transformers, start, n_leading)
    try:
        scaler_weights = None
        if steps and type(steps[-1][1]) is StandardScaler:
            scaler_weights = _pop_weights(params, f"{steps[-1][0]}__", data.n_rows)
        if params:
            raise Declined(f"fit is given {min(params)}")
        stage = Stage([step for _, step in steps], data.X, scaler_weights)
        if selector is not None and stage.keeps_gaps:
            raise Declined("X has missing values")
    except Declined:
        if after_transformers is None:
            raise
        group.fit_all = after_transformers
        return
    if stage.needs_remaking:
        group.fit_all = after_transformers

    finals = Finals(family, [layout.final for layout in layouts], weights, job.request)
    folds = Folds(finals, stage, Table(stage.matrix, stage.single, *target_and_classes(data)))
    if selector is not None:
        selecting = SelectingWork(folds, job, layouts, n_threads, is_reused)
        is_remade = stage.needs_remaking
        group.work = RemadeSelectingWork(folds, selecting, n_threads) if is_remade else selecting
    elif stage.needs_remaking:
        group.work = RemadeWork(folds, n_threads)
    else:
        group.work = SharedWork(folds, n_threads, is_reused)


def _pop_weights(params: dict[str, Any], prefix: str, n_rows: int) -> Floats | None:
    return row_weights(params.pop(f"{prefix}sample_weight", None), n_rows)
