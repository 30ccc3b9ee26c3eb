import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_and_refit,
    fast_fits,
    leave_out,
    make_job,
    mixed_resamples,
    pick,
    weight_params,
)
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold
from sklearn.model_selection import LeaveOneOut as OneRowOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC

import tenfold
from tenfold.core.dataset import Dataset
from tenfold.engines.svm import dual, pairs, workspace
from tenfold.engines.svm.leave_one_out import LeaveOneOut
from tenfold.engines.svm.left_out import LeftOutPair, drift_factors, widening
from tenfold.resampling.batches import resamples

RESPONSES = ["predict", "decision_function"]
SCALERS = [None, StandardScaler, MinMaxScaler, RobustScaler]


@pytest.fixture
def all_large(monkeypatch):
    """Small tables take the path of large ones: anchors, and several working sets."""
    monkeypatch.setattr(pairs, "_MOST_SMALL_ROWS", 70)
    monkeypatch.setattr(dual, "_FIRST_CAPACITY", 48)
    monkeypatch.setattr(dual, "_SCATTERED_CAPACITY", 128)
    monkeypatch.setattr(workspace, "_TARGETS_PER_SLAB", 64)


def behind(scaler, model):
    return make_pipeline(scaler(), model) if scaler else model


def noisy_table(n_rows, n_columns, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, :3] @ rng.normal(size=(3, n_classes))
    return X * rng.uniform(0.5, 2, n_columns) + 1, (signal + rng.gumbel(size=signal.shape)).argmax(
        1
    )


def assert_values_agree(fits, atol, at_least):
    fits = list(fits)
    assert len(fits) >= at_least
    for _, ours, theirs in fits:
        values = theirs["decision_function"]
        np.testing.assert_allclose(ours["decision_function"], values, rtol=0, atol=atol)
        clear = np.abs(values.reshape(len(values), -1)).min(axis=1) > atol
        np.testing.assert_array_equal(ours["predict"][clear], theirs["predict"][clear])


def random_case(seed, quirk, kernel):
    rng = np.random.default_rng([seed, len(quirk), len(kernel)])
    X, y = awkward_table(seed, quirk)
    model = SVC(
        kernel=kernel,
        # With a large C, a linear fit whose best slope is zero takes either solver minutes.
        C=pick(rng, 0.1, 1.0, 3.0) if kernel == "rbf" else pick(rng, 0.05, 0.1),
        gamma=pick(rng, "scale", "auto", 0.1),
        degree=pick(rng, 2, 3),
        coef0=pick(rng, 0.0, 1.0),
        class_weight=pick(rng, None, "balanced", {0: 2.5}),
        decision_function_shape="ovo",
        tol=1e-6,
    )
    model = make_pipeline(StandardScaler(), model) if seed % 2 else model
    weights = pick(rng, None, rng.uniform(0.2, 2, len(y)) * (rng.random(len(y)) > 0.1))
    if weights is not None:
        weights[-1] = 1.0
    return model, X, y, RESPONSES, mixed_resamples(X, y, seed), weight_params(model, weights)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_decision_values_agree_at_a_tight_tolerance(quirk, kernel):
    cases = [random_case(seed, quirk, kernel) for seed in range(5)]
    fits = [fit for case in cases for fit in fast_and_refit(*case, may_decline=True)]
    # Of 50 resamples, only those with no unique intercept may be refitted.
    assert_values_agree(fits, 1e-4, at_least=30)


@pytest.mark.usefixtures("all_large")
@pytest.mark.parametrize("quirk", QUIRKS)
def test_fits_from_an_anchor_agree_at_a_tight_tolerance(quirk):
    cases = [random_case(seed, quirk, kernel) for seed, kernel in enumerate(["rbf", "rbf", "poly"])]
    fits = [fit for case in cases for fit in fast_and_refit(*case, may_decline=True)]
    assert_values_agree(fits, 1e-4, at_least=18)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("n_columns", [5, 700])
def test_scalers_on_narrow_and_wide_tables(scaler, kernel, n_columns):
    X, y = noisy_table(50, n_columns, 3)
    X[-5:] = X[:5]
    model = behind(scaler, SVC(kernel=kernel, degree=2, tol=1e-6, decision_function_shape="ovo"))
    fits = fast_and_refit(model, X, y, RESPONSES, mixed_resamples(X, y, 0)[2:], may_decline=True)
    assert_values_agree(fits, 1e-4, at_least=6)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_leave_one_out_values_agree_at_a_tight_tolerance(quirk, is_large, request):
    if is_large:
        request.getfixturevalue("all_large")
    fits = []
    for seed, kernel in enumerate(["rbf", "rbf", "rbf", "linear"]):
        model, X, y, _, _, params = random_case(seed, quirk, kernel)
        batch = leave_out(range(len(y) - 5, len(y)), len(y))
        fits += fast_and_refit(model, X, y, RESPONSES, batch, params, may_decline=True)
    assert_values_agree(fits, 1e-4, at_least=12)


@pytest.mark.parametrize(
    ("scaler", "settings", "n_classes"),
    [
        *((scaler, {}, 2) for scaler in SCALERS),
        *((scaler, {"gamma": 1.0}, 3) for scaler in SCALERS),
        (None, {"C": 5, "break_ties": True}, 4),
        (StandardScaler, {"C": 5}, 4),
        (None, {"kernel": "poly", "coef0": 1, "gamma": 0.3}, 2),
    ],
    ids=str,
)
def test_proven_labels_are_those_of_the_solved_fits(scaler, settings, n_classes):
    X, y = noisy_table(150, 3, n_classes)
    y[::4] = 0
    model, batch = behind(scaler, SVC(**settings)), leave_out(range(150), 150)
    proven, solved = (
        [
            fit.test.responses["predict"][0]
            for fit in fast_fits(make_job(model, X, y, wanted), 1, batch)
        ]
        for wanted in (["predict"], RESPONSES)
    )
    assert proven == solved
    assert (proven != model.fit(X, y).predict(X)).any()


@pytest.mark.parametrize("scaler", [None, StandardScaler])
def test_most_left_out_rows_need_no_solve(scaler, monkeypatch):
    X, y = noisy_table(1500, 4)
    solved = []
    monkeypatch.setattr(LeaveOneOut, "_solve", lambda _, row, *rest: solved.append(row))
    tenfold.cross_val_score(behind(scaler, SVC()), X, y, cv=OneRowOut())
    assert 0 < len(solved) < 60


@pytest.mark.parametrize("n_columns", [1, 3, 12])
def test_the_bound_on_drift_holds(n_columns):
    rng = np.random.default_rng(n_columns)
    X, weights = rng.normal(size=(40, n_columns)), rng.normal(size=40)
    logs = rng.normal(size=(30, n_columns)) * np.geomspace(1e-3, 1e-2, 30)[:, None]
    logs[::2] = logs[::2, :1]

    def square(stretch):
        return weights @ rbf_kernel(X * np.sqrt(stretch), gamma=1 / n_columns) @ weights

    bounds = drift_factors(logs)[0] ** 2 * square(widening(n_columns))
    for ratios, bound in zip(np.exp(logs), bounds, strict=True):
        # The square of one normal density over another is a multiple of a third.
        multiple = np.prod(ratios / np.sqrt(2 * ratios - 1))
        exact = multiple * square(ratios / (2 * ratios - 1)) - 2 * square(1) + square(ratios)
        assert 0 < exact < bound


@pytest.mark.parametrize("scaler", [None, StandardScaler])
def test_a_small_change_of_kernel_is_corrected_for(scaler, monkeypatch):
    X, y = noisy_table(2100, 3)
    without, shares_left = LeftOutPair.without, []

    def check(pair, points, row, correction):
        rows, _, _, weights, residuals = pair.anchor.dual
        sums = workspace.Workspace(1).expansion(points, rows, weights, rows)
        change = sums - (pair.anchor.signs - residuals)
        shares_left.append(np.std(change - correction) / np.std(change))
        return without(pair, points, row, correction)

    monkeypatch.setattr(LeftOutPair, "without", check)
    batch = leave_out(range(6), 2100)
    assert_values_agree(fast_and_refit(behind(scaler, SVC()), X, y, RESPONSES, batch), 3e-3, 6)
    assert np.median(shares_left) < 0.1


@pytest.mark.usefixtures("all_large")
def test_a_raw_column_that_keeps_most_rows_apart():
    X, y = noisy_table(500, 3)
    X[:, 1] = 2e5 + 1e3 * np.random.default_rng(0).integers(300, size=500)
    for batch in (mixed_resamples(X, y, 0)[2:5], leave_out(range(10), 500)):
        fits = fast_and_refit(SVC(gamma="auto"), X, y, RESPONSES, batch)
        assert_values_agree(fits, 3e-3, at_least=3)


@pytest.mark.usefixtures("all_large")
def test_results_depend_on_neither_threads_nor_the_size_of_buffers(monkeypatch):
    X, y = noisy_table(300, 4, 3)
    job, batch = make_job(SVC(), X, y, RESPONSES), mixed_resamples(X, y, 0)
    expected = fast_fits(job, 1, batch)
    monkeypatch.setattr(workspace, "CACHE_BYTES", 20_000)
    monkeypatch.setattr(workspace, "_VALUES_PER_THREAD", 100)
    monkeypatch.setattr(pairs, "_MOST_VALUES", 100)
    for ours, theirs in zip(fast_fits(job, 3, batch), expected, strict=True):
        np.testing.assert_equal(ours.test.responses, theirs.test.responses)


@pytest.mark.usefixtures("all_large")
@pytest.mark.parametrize(
    "model", [SVC(), SVC(C=1e-5), SVC(kernel="linear", class_weight={0: 3})], ids=str
)
@pytest.mark.usefixtures("svm_answers_on_the_margin")
def test_an_anchor_leaves_no_trace_of_the_test_labels(model):
    X, y = np.random.default_rng(1).normal(size=(240, 4)), np.arange(240) % 2
    for resample in list(resamples(KFold(12), Dataset(X, y, None)))[:4]:
        flipped = y.copy()
        flipped[resample.test] ^= 1
        first, second = (
            fast_fits(make_job(model, X, labels, RESPONSES), 1, [resample])[0]
            for labels in (y, flipped)
        )
        assert first.engine == "svm"
        values, others = (fit.test.responses["decision_function"] for fit in (first, second))
        assert np.abs(values - others).max() <= 0.02 * values.std()


def test_an_intercept_that_is_not_unique_is_left_to_scikit_learn():
    X, y = awkward_table(4, "plain")
    result = tenfold.evaluate(SVC(C=0.01, class_weight="balanced"), X, y > 0, cv=3)
    assert "intercept is not unique" in result.why_refit


@pytest.mark.parametrize("break_ties", [False, True])
def test_one_against_rest_values_and_tied_votes(break_ties):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.integers(5, size=200)
    model = SVC(break_ties=break_ties, tol=1e-7)
    n_tied = 0
    for _, ours, theirs in fast_and_refit(model, X, y, RESPONSES, mixed_resamples(X, y, 0)):
        np.testing.assert_allclose(
            ours["decision_function"], theirs["decision_function"], atol=1e-4
        )
        np.testing.assert_array_equal(ours["predict"], theirs["predict"])
        votes = np.sort(theirs["decision_function"].round(), axis=1)
        n_tied += (votes[:, -1] == votes[:, -2]).sum()
    assert n_tied > 10


@pytest.mark.parametrize("model", [SVC(), SVC(gamma=3.0), SVC(kernel="poly", gamma=0.1)], ids=str)
def test_as_configured_on_more_rows_than_one_working_set(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    y = (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=4000) > 0).astype(int)
    batch = mixed_resamples(X, y, 0)[1:5]
    fits = list(fast_and_refit(model, X, y, ["predict"], batch))
    truth = np.concatenate([y[resample.test] for resample, _, _ in fits])
    ours, theirs = (np.concatenate([fit[side]["predict"] for fit in fits]) for side in (1, 2))
    assert (ours == theirs).mean() >= 0.995
    assert abs((ours == truth).mean() - (theirs == truth).mean()) <= 0.001


def test_a_fit_that_rests_on_rounding_is_left_to_scikit_learn():
    X, y = load_breast_cancer(return_X_y=True)
    result = tenfold.evaluate(SVC(kernel="linear"), X[::8], y[::8], cv=2, n_jobs=1)
    assert result.engine == "refit"
    assert "rounding" in result.why_refit


def test_auc_is_scikit_learns_where_most_rows_lie_on_the_margin():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(600, 2)).astype(float), (rng.random(600) < 0.2).astype(int)
    ours, theirs = (
        tenfold.evaluate(SVC(), X, y, cv=3, scoring="roc_auc", engine=engine)
        for engine in ("auto", "refit")
    )
    np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-3)
    assert tenfold.evaluate(SVC(), X, y, cv=3, scoring="accuracy").engine == "svm"
