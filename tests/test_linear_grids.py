"""Grids of linear models, the adaptive lasso included, against `refit`."""

import numpy as np
import pytest
from agreement import (
    awkward_table,
    grid_and_refit,
    grid_jobs,
    leave_out,
    mixed_resamples,
    weight_params,
)
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tenfold import AdaptiveLasso
from tenfold.core.resample import Resample
from tenfold.engines.choose import fast_engine, refit_engine
from tenfold.engines.linear import cholesky, path, tall
from tenfold.engines.selection.work import SelectingWork
from tenfold.engines.shared_work import SharedWork
from tenfold.engines.table import Declined


def on_scaled_target(regressor):
    return TransformedTargetRegressor(regressor, transformer=StandardScaler(), check_inverse=False)


GRIDS = {
    "linear": (LinearRegression(), {"fit_intercept": [True, False]}),
    "ridge": (Ridge(), [{"alpha": [0.1, 30, 1, 1, 500]}, {"fit_intercept": [False]}]),
    "classifier": (
        RidgeClassifier(),
        [{"alpha": [1, 3, 30, 99]}, {"class_weight": ["balanced", {0: 3}]}],
    ),
    "net": (
        ElasticNet(max_iter=50_000),
        [
            {"alpha": [0.05, 0.3], "l1_ratio": [0.3, 1]},
            {"alpha": [0.2], "positive": [True]},
            {"alpha": [0.2], "tol": [0.1]},
        ],
    ),
    "scaled target": (
        on_scaled_target(Lasso(0.1, max_iter=50_000)),
        [{"regressor__alpha": [0.02, 0.2]}, {"transformer__with_std": [False]}],
    ),
    "adaptive": (
        AdaptiveLasso(0.05, max_iter=50_000),
        [
            {"alpha": [0.01, 0.1], "gamma": [0.5, 2]},
            {"ridge_alpha": [40]},
            {"fit_intercept": [False]},
        ],
    ),
    "adaptive on a scaled target": (
        on_scaled_target(AdaptiveLasso(0.01, gamma=1.5, max_iter=50_000)),
        {"regressor__alpha": [0.001, 0.02]},
    ),
}


def table(seed, quirk, model):
    rng = np.random.default_rng(seed)
    X, labels = awkward_table(seed, quirk, 40 if quirk == "wide" else None)
    if quirk == "wide":
        X = np.column_stack([X, rng.normal(1, size=(40, 60))])
    return X, labels if is_classifier(model) else 9 + 3 * labels + X[:, 1] + rng.normal(size=len(X))


def behind_scaler(model, grid):
    grids = grid if isinstance(grid, list) else [grid]
    renamed = [{f"model__{name}": values for name, values in one.items()} for one in grids]
    return Pipeline([("scale", StandardScaler()), ("model", model)]), renamed


def assert_agrees(model, grid, X, y, batch, params=None):
    responses = {"predict", "decision_function"} if is_classifier(model) else {"predict"}
    tolerance = 1e-3 if X.dtype == np.float32 else 1e-7
    for own, _, ours, theirs in grid_and_refit(model, grid, X, y, responses, batch, params):
        for name in responses:
            assert ours[name].dtype == theirs[name].dtype
            np.testing.assert_allclose(ours[name], theirs[name], 0, tolerance, err_msg=str(own))


@pytest.mark.parametrize(
    ("quirk", "is_scaled", "is_weighted"),
    [
        ("missing class", False, True),
        ("constant", True, False),
        ("float32", False, False),
        ("wide", False, True),
    ],
)
@pytest.mark.parametrize("kind", GRIDS)
def test_every_candidate_is_scikit_learns(kind, quirk, is_scaled, is_weighted):
    seed = sum(map(ord, kind + quirk))
    model, grid = behind_scaler(*GRIDS[kind]) if is_scaled else GRIDS[kind]
    X, y = table(seed, quirk, model)
    weights = np.random.default_rng(seed).integers(4, size=len(y)) * 0.7 if is_weighted else None
    params = weight_params(model, weights)
    # A fold where there is a scaler, and else a bootstrap.
    assert_agrees(model, grid, X, y, [mixed_resamples(X, y, seed)[3 - is_scaled]], params)
    assert_agrees(model, grid, X, y, leave_out([0, 17], len(y)), params)


@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize("quirk", ["one-hot", "wide"])
def test_many_alphas_share_a_decomposition_where_it_is_accurate(quirk, is_scaled, monkeypatch):
    model, grid = RidgeClassifier(), {"alpha": np.geomspace(1e-5, 1e3, 20)}
    X, y = table(4, quirk, model)
    factored, solve = [], cholesky._solve_each
    monkeypatch.setattr(cholesky, "_solve_each", lambda *a: factored.append(a[2]) or solve(*a))
    model, grid = behind_scaler(model, grid) if is_scaled else (model, grid)
    assert_agrees(model, grid, X, y, mixed_resamples(X, y, 0)[:1])
    assert 0 < len(np.concatenate(factored)) < 10
    assert_agrees(model, grid, X, y, leave_out([0, 17], len(y)))


@pytest.mark.parametrize("kind", GRIDS)
def test_a_wide_tables_best_columns_need_no_tables_of_their_own(kind, monkeypatch):
    model, grids = behind_scaler(*GRIDS[kind])
    X, y = table(len(kind), "wide", model)
    model.steps.insert(
        1, ("select", SelectKBest(f_classif if is_classifier(model) else f_regression))
    )
    grids = [{**grids[-1], "select__k": [3, 50]}, {**grids[0], "select__k": [10]}]
    params = {"model__sample_weight": 1 + np.arange(len(y)) % 3}
    monkeypatch.delattr(SelectingWork, "_start")
    assert_agrees(model, grids, X, y, mixed_resamples(X, y, 1)[3:4], params)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-10])
def test_passing_over_zero_slopes_changes_no_sweep(tol):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4)) @ rng.normal(size=(4, 400)) + rng.normal(size=(30, 400))
    y, grid = X[:, :9].sum(axis=1), {"alpha": np.geomspace(20, 0.1, 6)}
    assert_agrees(Lasso(tol=tol, max_iter=50_000), grid, X, y, [Resample(30, np.arange(5))])


def test_the_adaptive_lasso_on_a_tall_table_of_many_columns():
    X = np.random.default_rng(0).normal(size=(340, 301))
    grid, batch = {"alpha": [0.01, 0.1]}, [Resample(340, np.arange(30))]
    assert_agrees(AdaptiveLasso(), grid, X, X[:, :5].sum(axis=1), batch)


@pytest.mark.parametrize("kind", ["classifier", "net", "adaptive"])
def test_an_answer_is_the_same_whatever_else_is_asked(kind, monkeypatch):
    X, y = table(0, "plain", GRIDS[kind][0])
    response = "decision_function" if kind == "classifier" else "predict"
    engine = fast_engine(grid_jobs(*GRIDS[kind], X, y, [response])[1], 2)
    for batch in (mixed_resamples(X, y, 0), leave_out([3, 4, 9], len(y))):
        every = engine.run(batch)
        monkeypatch.setattr(path, "_MOST_NUMBERS", 100)
        for at, fits in zip([5, 0, 2, 3], engine.run(batch, [5, 0, 2, 3]), strict=True):
            for one, other in zip(fits, every[at], strict=True):
                found = (fit.test.responses[response] for fit in (one, other))
                np.testing.assert_allclose(*found, atol=1e-10)
        monkeypatch.undo()


@pytest.mark.parametrize("model", [Ridge(), Lasso(), AdaptiveLasso()], ids=str)
def test_a_path_takes_one_set_of_products_for_each_fold(model, monkeypatch):
    X, y = table(0, "plain", model)
    calls, multiply = [], tall.cross_products
    monkeypatch.setattr(tall, "cross_products", lambda *a: calls.append(a) or multiply(*a))
    engine = fast_engine(grid_jobs(model, {"alpha": [0.1, 0.2, 1, 2]}, X, y, ["predict"])[1], 1)
    engine.run(mixed_resamples(X, y, 0)[:3])
    monkeypatch.delattr(SharedWork, "fit")
    engine.run(leave_out(range(len(y)), len(y)))
    assert len(calls) <= 3 + 2


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (Ridge(), {"alpha": [1, 1e-13, 2, 3]}),
        (AdaptiveLasso(50), {"ridge_alpha": [1, 1e-13, 2, 3]}),
    ],
    ids=["no real penalty", "no real first penalty"],
)
def test_one_candidate_is_declined_alone(model, grid):
    X, y = table(3, "plain", model)
    X = np.column_stack([X, X[:, 0], X[:, 0] + X[:, 1] ** 2 / 99])
    engine = fast_engine(grid_jobs(model, grid, X, y, ["predict"])[1], 1)
    for batch in (mixed_resamples(X, y, 0)[:2], leave_out([1, 2], len(y))):
        is_refitted = [{fit.engine == "refit" for fit in fits} for fits in engine.run(batch)]
        assert is_refitted == [{False}, {True}, {False}, {False}]


@pytest.mark.parametrize("quirk", ["one-hot", "wide"])
@pytest.mark.parametrize("model", [Lasso(max_iter=4), AdaptiveLasso(max_iter=4)], ids=str)
def test_an_unfinished_fit_is_scikit_learns_and_says_so(model, quirk):
    X, y = table(3, quirk, model)
    grid, batch = {"alpha": [50, 1e-5]}, mixed_resamples(X, y, 0)[2:4]
    jobs = grid_jobs(model, grid, X, y, ["predict"])[1]
    for resamples in (batch, leave_out([1, 2], len(y))):
        assert_agrees(model, grid, X, y, resamples)
        ours, theirs = (
            [
                [type(w) for fit in fits for w in fit.warnings]
                for fits in run(jobs, 1).run(resamples)
            ]
            for run in (fast_engine, refit_engine)
        )
        assert ours == theirs
        assert ours[1]


def test_a_first_slope_that_is_mere_rounding_is_not_lifted_into_the_model():
    X = np.array([[1, 1], [1, 0], [-1, -1], [-1, 0], [2, 5]], dtype=float)
    model, grid = AdaptiveLasso(1e-3, ridge_alpha=12), {"gamma": [1, 0.05]}
    engine = fast_engine(grid_jobs(model, grid, X, np.array([1, 7, -1, -7, 3]), ["predict"])[1], 1)
    engines = [fit.engine for (fit,) in engine.run(leave_out([4], 5))]
    assert engines == ["adaptive-lasso", "refit"]


def test_a_class_that_only_shares_the_adaptive_lassos_name_is_refitted():
    model = type("AdaptiveLasso", (AdaptiveLasso,), {})()
    for estimator in (model, on_scaled_target(model)):
        with pytest.raises(Declined, match="no fast engine for AdaptiveLasso"):
            fast_engine(grid_jobs(estimator, {}, *table(0, "plain", model), ["predict"])[1], 1)
