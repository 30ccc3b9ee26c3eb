import numpy as np
import pytest
from agreement import QUIRKS, awkward_table, fast_and_refit, mixed_resamples, pick, weight_params
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import tenfold

RESPONSES = ["predict", "decision_function"]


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
    assert len(fits) >= 30, "of 50 resamples, only those with no unique intercept may be refitted"
    for _, ours, theirs in fits:
        values = theirs["decision_function"]
        np.testing.assert_allclose(ours["decision_function"], values, rtol=0, atol=1e-4)
        clear = np.abs(values.reshape(len(values), -1)).min(axis=1) > 1e-4
        np.testing.assert_array_equal(ours["predict"][clear], theirs["predict"][clear])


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
