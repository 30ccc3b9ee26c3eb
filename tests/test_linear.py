"""Least squares, ridge, lasso and elastic net against `refit`."""

import warnings

import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_and_refit,
    leave_out,
    make_job,
    mixed_resamples,
    pick,
    weight_params,
)
from sklearn import model_selection as ms
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tenfold.core.resample import Resample
from tenfold.engines.choose import fast_engine
from tenfold.engines.shared_work import SharedWork

MAKERS = {
    "linear": lambda rng: LinearRegression(fit_intercept=pick(rng, True, True, False)),
    "ridge": lambda rng: Ridge(pick(rng, 0.1, 1, 30), fit_intercept=pick(rng, True, True, False)),
    "classifier": lambda rng: RidgeClassifier(
        pick(rng, 1, 30), class_weight=pick(rng, None, None, "balanced", {0: 3})
    ),
    "lasso": lambda rng: Lasso(
        pick(rng, 0.02, 0.2),
        fit_intercept=pick(rng, True, True, False),
        positive=pick(rng, False, False, True),
        max_iter=50_000,
    ),
    "net": lambda rng: ElasticNet(pick(rng, 0.02, 0.2), l1_ratio=0.3, max_iter=50_000),
    "scaled target": lambda rng: TransformedTargetRegressor(
        ElasticNet(0.05, max_iter=50_000), transformer=StandardScaler(), check_inverse=False
    ),
}


def numbers(X, labels, seed=0):
    return 40 + 3 * labels + X[:, 1] + np.random.default_rng(seed).normal(size=len(X))


def assert_agrees(model, X, y, batch, params=None, least_solved=1.0):
    response = "decision_function" if is_classifier(model) else "predict"
    tolerance = 1e-3 if X.dtype == np.float32 else 1e-7
    found = list(fast_and_refit(model, X, y, {response, "predict"}, batch, params, True))
    assert len(found) >= least_solved * len(batch)
    for _, ours, theirs in found:
        assert ours[response].dtype == theirs[response].dtype
        for name in ours:
            np.testing.assert_allclose(ours[name], theirs[name], rtol=0, atol=tolerance)


@pytest.mark.parametrize("quirk", [*QUIRKS, "wide", "wide and scaled"])
@pytest.mark.parametrize("kind", MAKERS)
def test_predictions_are_scikit_learns(kind, quirk):
    seed = sum(map(ord, kind + quirk))
    rng = np.random.default_rng(seed)
    X, labels = awkward_table(seed, quirk, 40 if "wide" in quirk else None)
    if "wide" in quirk:
        X = np.column_stack([X, rng.normal(1, size=(40, 60))])
    model = MAKERS[kind](rng)
    y = labels if kind == "classifier" else numbers(X, labels, seed)
    if "scaled" in quirk or (quirk != "wide" and rng.random() < 0.4):
        model = make_pipeline(StandardScaler(), model)
    params = weight_params(model, pick(rng, None, rng.integers(4, size=len(y)) * 0.7))
    assert_agrees(model, X, y, mixed_resamples(X, y, seed), params)
    assert_agrees(model, X, y, leave_out([0, 5, 17, len(y) - 1], len(y)), params)


@pytest.mark.parametrize("has_intercept", [False, True])
def test_lasso_on_a_tall_table_of_many_columns(has_intercept):
    X = np.random.default_rng(0).normal(1, size=(400, 320))
    model = make_pipeline(StandardScaler(), Lasso(0.1, fit_intercept=has_intercept))
    y = X[:, :5].sum(axis=1) - 4
    assert_agrees(model, X, y, mixed_resamples(X, y, 0)[2:5])
    assert_agrees(model, X, y, leave_out([3, 4], 400))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), Lasso(0.1)], ids=str)
def test_leave_one_out_does_no_work_per_resample(model, scale, monkeypatch):
    X, labels = awkward_table(0, "plain")
    model = make_pipeline(StandardScaler(), model) if scale else model
    monkeypatch.delattr(SharedWork, "fit")
    engine = fast_engine([make_job(model, X, numbers(X, labels), ["predict"])], 1)
    assert len(engine.run(leave_out(range(len(X)), len(X)))[0]) == len(X)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(), Lasso(0.1)], ids=str)
def test_a_wild_held_out_row_costs_the_other_rows_no_accuracy(model):
    X, labels = awkward_table(1, "plain", 100)
    y = numbers(X, labels)
    X[0, 0], y[1] = 1e12, 1e12
    batch = [Resample(100, np.arange(20)), Resample(100, np.arange(2))]
    for _, ours, theirs in fast_and_refit(model, X, y, ["predict"], batch):
        np.testing.assert_allclose(ours["predict"], theirs["predict"], rtol=1e-9)


def test_training_rows_far_from_the_rest_keep_their_accuracy():
    X, labels = awkward_table(2, "plain", 100)
    y = numbers(X, labels)
    X[:30, 1] += 1e7
    assert_agrees(Ridge(), X, y, [Resample(100, np.arange(20, 30), np.arange(20))])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "extra"),
    [
        (LinearRegression(), lambda X: X[:, 1] ** 2 * 1e6),
        (LinearRegression(), lambda X: X[:, 0] + 1e-6 * X[:, 1] ** 2),
        (Ridge(1e-13), lambda X: X[:, 0]),
    ],
    ids=["dwarfed", "nearly dependent", "no real penalty"],
)
def test_a_fit_that_rests_on_rounding_is_refitted(model, extra):
    X, labels = awkward_table(3, "plain")
    X, y = np.column_stack([X, extra(X)]), numbers(X, labels)
    assert tenfold.evaluate(model, X, y, cv=3).engine == "refit"


@pytest.mark.parametrize("name", ["linear", "ridge", "lasso"])
def test_named_regressors_run_fast_with_the_scores_of_refit(name):
    X, labels = awkward_table(5, "one-hot")
    y, options = numbers(X, labels), {"cv": 4, "sample_weight": 1 + labels}
    fast, slow = (tenfold.evaluate(name, X, y, engine=e, **options) for e in ("auto", "refit"))
    assert fast.engine == name
    np.testing.assert_allclose(fast.scores, slow.scores)


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize(
    "scoring", [None, "neg_root_mean_squared_error", "neg_median_absolute_error", "neg_max_error"]
)
def test_the_drop_ins_take_regressors(scoring, dtype, monkeypatch):
    X, labels = awkward_table(6, "plain")
    y = numbers(X, labels).astype(dtype)
    scores, values = (
        ms.cross_val_score(Ridge(), X, y, scoring=scoring),
        ms.cross_val_predict(Ridge(), X, y),
    )
    monkeypatch.delattr(Ridge, "predict")
    np.testing.assert_allclose(tenfold.cross_val_score(Ridge(), X, y, scoring=scoring), scores)
    np.testing.assert_allclose(tenfold.cross_val_predict(Ridge(), X, y), values)


def hard_cases():
    rng = np.random.default_rng(0)
    X, wide = rng.normal(size=(60, 3)), rng.normal(size=(60, 70))
    y, group = X.sum(axis=1) + rng.normal(size=60), np.arange(60) // 12
    early = {"cv": [(np.arange(8), np.arange(8, 12))]}
    loo = {"cv": ms.LeaveOneOut(), "scoring": "neg_mean_squared_error"}
    later = {"cv": [(np.arange(12), np.arange(12, 60))], "scoring": "explained_variance"}
    outlier = np.column_stack([X, X[:, 0] + 0.01 * wide[:, 0]])
    outlier[5, [0, 3]] += 2000
    scaled = TransformedTargetRegressor(Lasso(0.01), transformer=StandardScaler())
    return {
        "tiny tol": (LinearRegression(tol=1e-12), np.c_[X, X[:, 0] + 1e-9 * y], y, {}),
        "nearly null": (LinearRegression(), X * [1, 2e-5, 2e-7], y, {}),
        "nearly null, one out": (LinearRegression(), X * [1, 1e-3, 2e-7], y, loo),
        "float32, far target": (Ridge(), X.astype(np.float32), y + 1e7, {}),
        "far errors": (Ridge(), X, y + 1e8 * (group == 0), later),
        "far test targets": (LinearRegression(), np.c_[X, group], y + 1e6 * group, {}),
        "constant target": (Ridge(), X, np.full(60, 0.1), {}),
        "ill-conditioned": (Ridge(), (X * [1e4, 1, 1]).astype(np.float32), y, {}),
        "inverse check": (scaled, X, (100 * np.maximum(y, 0)).astype(np.float32), {}),
        "wide, far rows": (Ridge(), wide + 1e7 * (group > 0)[:, None], y, early),
        "high leverage": (Ridge(1e-8), outlier, y, loo),
    }


@pytest.mark.parametrize("case", hard_cases())
def test_scores_and_warnings_at_the_edge_of_rounding(case):
    model, X, y, options = hard_cases()[case]
    scores, kinds = [], []
    for module in (tenfold, ms):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            scores.append(module.cross_val_score(model, X, y, **options))
        kinds.append([warning.category for warning in caught])
    np.testing.assert_allclose(*scores, rtol=2e-6, atol=1e-7)
    assert kinds[0] == kinds[1]
