import numpy as np
import pytest
from agreement import (
    QUIRKS,
    assert_close_scores,
    awkward_table,
    fast_and_refit,
    fast_fits,
    leave_out,
    logistic,
    make_job,
    mixed_resamples,
    pick,
    weight_params,
)
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from threadpoolctl import threadpool_limits

import tenfold
from tenfold.engines.logistic import views
from tenfold.engines.logistic.solver import LogisticSolver

RESPONSES = ["predict", "predict_proba", "decision_function"]
SCALERS = [None, StandardScaler(), MinMaxScaler(), RobustScaler()]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On tables this small, scikit-learn's threads only wait for one another."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def retraced(monkeypatch):
    """The test rows of the resamples that were given a descent over the table."""
    rows, solve = [], LogisticSolver.solve
    monkeypatch.setattr(
        LogisticSolver, "solve", lambda self, fold: rows.extend(fold.rows) or solve(self, fold)
    )
    return rows


def behind(scaler, final, weights=None):
    """The model, and its arguments for `fit`."""
    prefix = "logisticregression__" if scaler else ""
    params = {} if weights is None else {f"{prefix}sample_weight": weights}
    return (make_pipeline(scaler, final) if scaler else final), params


def assert_same_values(model, X, y, batch, params=None, atol=1e-8):
    pairs = list(fast_and_refit(model, X, y, ["decision_function"], batch, params))
    assert len(pairs) == len(batch)
    for _, ours, theirs in pairs:
        np.testing.assert_allclose(
            ours["decision_function"], theirs["decision_function"], rtol=0, atol=atol
        )


def fast_labels(model, X, y, rows, params=None):
    fits = fast_fits(make_job(model, X, y, ["predict"], params), 2, leave_out(rows, len(y)))
    return np.concatenate([fit.test.responses["predict"] for fit in fits])


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("seed", range(6))
def test_stops_where_scikit_learn_stops(seed, quirk):
    rng = np.random.default_rng([seed, len(quirk)])
    X, y = awkward_table(seed, quirk)
    model = logistic(
        C=pick(rng, 0.01, 1.0, 10.0),
        tol=pick(rng, 1e-2, 1e-4, 1e-10) if quirk != "float32" else 1e-4,
        fit_intercept=pick(rng, True, True, False),
        class_weight=pick(rng, None, "balanced", {0: 2.5}),
        max_iter=1000,
    )
    if seed % 2:
        model = make_pipeline(StandardScaler(with_mean=seed != 3), model)
    weights = pick(rng, None, rng.uniform(0.2, 3, len(y)) * (rng.random(len(y)) > 0.1))
    if weights is not None:
        weights[-1] = 1.0
    # In single precision scikit-learn's own rounding can shift its last step.
    atol = 2e-2 if quirk == "float32" else 1e-4
    batch = mixed_resamples(X, y, seed)
    params = weight_params(model, weights)
    for _, ours, theirs in fast_and_refit(model, X, y, RESPONSES, batch, params):
        assert_close_scores(ours, theirs, atol)


@pytest.mark.parametrize("scale", [1e-3, 30.0, 1e3])
@pytest.mark.parametrize("seed", range(4))
def test_line_search_takes_the_same_steps_when_the_first_is_far_off(seed, scale):
    X, y = awkward_table(seed, "plain")
    X = X[:, :2] * scale
    model = logistic(C=1 / scale**2, fit_intercept=False, tol=1e-2 * scale)
    batch = mixed_resamples(X, y, seed)
    for _, ours, theirs in fast_and_refit(model, X, y, ["decision_function"], batch):
        np.testing.assert_allclose(
            ours["decision_function"], theirs["decision_function"], atol=1e-8
        )


@pytest.mark.parametrize("n_classes", [2, 8, 9, 17])
@pytest.mark.parametrize("n_dense", [0, 5, 17])
def test_any_number_of_classes_and_of_dense_and_one_hot_columns(n_dense, n_classes):
    rng = np.random.default_rng([n_dense, n_classes])
    y = rng.permutation(203) % n_classes
    levels = np.eye(30)[(y + rng.integers(20, size=len(y))) % 30]
    X = rng.permutation(np.hstack([rng.normal(size=(len(y), n_dense)), levels]), axis=1)
    assert_same_values(logistic(C=0.1), X, y, mixed_resamples(X, y, 0)[2:5])


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_table_stops_in_the_span_of_its_rows_where_scikit_learn_stops(
    seed, scaler, monkeypatch
):
    rng = np.random.default_rng(seed)
    y = np.arange(30) % (2 + seed)
    X = rng.normal(size=(30, 150)) * rng.uniform(0.2, 2, 150) + rng.normal(size=(4, 150))[y] / 3
    X[7], X[:, 3] = X[8], 2.0
    turns, turn = [], views.turned_view
    monkeypatch.setattr(
        views, "turned_view", lambda *given: turns.append(turn(*given)) or turns[-1]
    )
    final = logistic(C=0.05, tol=[1e-4, 1e-3, 1e-2][seed], fit_intercept=seed != 1, max_iter=500)
    model, params = behind(scaler, final, rng.uniform(0.5, 2, 30) if seed else None)
    assert_same_values(model, X, y, mixed_resamples(X, y, seed)[2:], params, atol=1e-5)
    assert turns
    assert all(turns)


def test_a_wide_table_with_a_huge_test_row_keeps_its_small_ones():
    X, y = np.random.default_rng(0).normal(size=(20, 60)), np.arange(20) % 2
    X[0] *= 1e9
    ((_, ours, theirs),) = fast_and_refit(logistic(C=1), X, y, RESPONSES, leave_out([0], 20))
    np.testing.assert_allclose(ours["decision_function"], theirs["decision_function"], rtol=1e-8)


@pytest.mark.parametrize("seed", range(7))
def test_left_out_labels_are_scikit_learns(seed, retraced):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, QUIRKS[seed % 6], n_rows=150)
    final = logistic(
        C=pick(rng, 0.1, 1.0, 10.0),
        class_weight=[None, "balanced", {0: 2.5}][seed % 3],
        fit_intercept=seed != 4,
        max_iter=1000,
    )
    weights = pick(rng, None, rng.uniform(0.2, 3, len(y)) * (rng.random(len(y)) > 0.1))
    model, params = behind(SCALERS[seed % 4], final, weights)
    # The rows nearest a boundary are the ones whose own weight could tip them.
    shares = np.sort(clone(model).fit(X, y, **params).predict_proba(X), axis=1)
    rows = np.argsort(shares[:, -1] - shares[:, -2])[np.r_[:14, -2:0]]
    for _, ours, theirs in fast_and_refit(model, X, y, ["predict"], leave_out(rows, 150), params):
        assert ours["predict"] == theirs["predict"]
    assert len(retraced) < len(rows)


@pytest.mark.parametrize("tol", [1e-4, 3e-3])
def test_left_out_labels_on_noise_owe_nothing_to_the_rows_own(tol, retraced):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 40)), rng.integers(2, size=400)
    model, rows = logistic(C=1, tol=tol), np.arange(400)
    labels = fast_labels(model, X, y, rows)
    assert len(retraced) < 300
    job = make_job(model, X, y, ["predict", "decision_function"])
    fits = fast_fits(job, 2, leave_out(rows, 400))
    np.testing.assert_array_equal(labels, [fit.test.responses["predict"][0] for fit in fits])
    assert np.mean(labels == y) < model.fit(X, y).score(X, y) - 0.05


@pytest.mark.parametrize(("C", "tol", "n_levels"), [(1e-4, 1e-2, 0), (1e6, 1e-4, 8)])
def test_left_out_labels_under_extreme_penalties_are_those_of_full_descents(C, tol, n_levels):
    """A strong penalty stops before the intercept moves. A weak one lets a rare level sway."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(80, 4))
        signal = X.sum(axis=1) + bool(n_levels) * rng.logistic(size=80)
        X = np.column_stack([X, np.arange(80)[:, None] // 2 == np.arange(n_levels)])
        y, rows = signal > np.median(signal), np.arange(80)
        scaler = RobustScaler() if n_levels else StandardScaler()
        model = make_pipeline(scaler, logistic(C=C, tol=tol, max_iter=300))
        job = make_job(model, X, y, ["predict", "decision_function"])
        fits = fast_fits(job, 1, leave_out(rows, 80))
        expected = [fit.test.responses["predict"][0] for fit in fits]
        np.testing.assert_array_equal(fast_labels(model, X, y, rows), expected)


def test_after_a_long_descent_left_out_labels_need_none_of_their_own(retraced):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 12))
    y = X.sum(axis=1) + rng.logistic(size=6000) > 0
    X *= np.geomspace(0.05, 10, 12)
    model = logistic(C=1, max_iter=1000)
    assert model.fit(X, y).n_iter_ > 100
    labels = fast_labels(model, X, y, np.arange(6000))
    assert len(retraced) < 10
    rows = np.argsort(np.abs(model.decision_function(X)))[25:29]
    for resample, _, theirs in fast_and_refit(model, X, y, ["predict"], leave_out(rows, 6000)):
        assert labels[resample.test] == theirs["predict"]


@pytest.mark.parametrize("seed", range(6))
def test_left_out_values_on_many_rows_are_scikit_learns(seed, retraced):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, QUIRKS[seed % 5], n_rows=4000)
    y = y if seed % 4 else y > 0
    final = logistic(
        C=0.01,
        tol=1e-9 if seed == 4 else 1e-4,
        fit_intercept=seed != 1,
        class_weight={0: 2.0} if seed == 2 else None,
    )
    model, params = behind(SCALERS[seed % 4], final, rng.uniform(0, 2, 4000) if seed % 2 else None)
    assert_same_values(model, X, y, leave_out(range(10, 16), 4000), params, atol=1e-4)
    assert len(retraced) < 4


def test_a_left_out_row_that_sways_the_fit_gets_a_descent_of_its_own(retraced):
    X, y = awkward_table(3, "plain", n_rows=4000)
    X = np.column_stack([X / 3, 3.0 * (np.arange(4000) < 3)])
    assert_same_values(logistic(C=1), X, y > 0, leave_out([0, 1, 2, 51], 4000), atol=1e-4)
    assert sorted(retraced) == [0, 1, 2]


def with_a_class_of_one_row():
    X, y = awkward_table(1, "plain", n_rows=4000)
    return X, np.where(np.arange(4000) == 0, 2, y > 0)


def test_a_class_of_one_row_leaves_the_other_labels_their_shortcut(retraced):
    X, y = with_a_class_of_one_row()
    batch = leave_out(range(6), 4000)
    for _, ours, theirs in fast_and_refit(logistic(C=0.01), X, y, ["predict"], batch):
        assert ours["predict"] == theirs["predict"]
    assert retraced == [0]


def test_a_descent_that_magnifies_small_errors_is_retraced_in_full():
    X, y = with_a_class_of_one_row()
    assert_same_values(logistic(C=0.01), X, y, leave_out(range(6), 4000), atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_leave_one_out_does_not_finish_a_fit_that_stops_short():
    X, y = load_breast_cancer(return_X_y=True)
    job = make_job(LogisticRegression(), X, y, ["predict"])
    assert {fit.engine for fit in fast_fits(job, 1, leave_out(range(3), len(y)))} == {"refit"}


def test_a_fit_that_stops_short_gets_scikit_learns_number_and_a_note():
    X, y = load_breast_cancer(return_X_y=True)
    options = {"cv": 4, "scoring": "neg_log_loss", "n_jobs": 1}
    result = tenfold.evaluate(LogisticRegression(), X, y, **options)
    reference = tenfold.evaluate(LogisticRegression(), X, y, engine="refit", **options)
    assert result.scores.equals(reference.scores)
    assert result.engine == "refit"
    assert "max_iter" in result.why_refit
    assert [note.code for note in result.notes] == ["not-converged"]


@pytest.mark.skipif(not hasattr(LogisticRegression(), "alpha"), reason="C is deprecated from 1.10")
def test_the_deprecated_c_keeps_its_engine_and_its_warning():
    X, y = awkward_table(0, "plain")
    with pytest.warns(FutureWarning, match="'C' was deprecated"):
        result = tenfold.evaluate(LogisticRegression(C=0.1), X, y, cv=3)
    assert result.engine == "logistic"
    assert result.scores.equals(tenfold.evaluate(logistic(C=0.1), X, y, cv=3).scores)
