import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_and_refit,
    logistic,
    mixed_resamples,
    pick,
    weight_params,
)
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold
from tenfold.engines.vector_math import exp32, exp64, log64

RESPONSES = ["predict", "predict_proba", "decision_function"]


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
        for response in RESPONSES[1:]:
            assert ours[response].dtype == theirs[response].dtype
            np.testing.assert_allclose(ours[response], theirs[response], rtol=0, atol=atol)
        top_two = np.sort(theirs["predict_proba"], axis=1)[:, -2:]
        clear = top_two[:, 1] - top_two[:, 0] > atol
        np.testing.assert_array_equal(ours["predict"][clear], theirs["predict"][clear])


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


def test_vector_exp_and_log_are_accurate_to_rounding():
    powers = -np.geomspace(1e-12, 60, 500)
    np.testing.assert_allclose([exp64(x) for x in powers], np.exp(powers), rtol=1e-14)
    singles = powers.astype(np.float32)
    np.testing.assert_allclose(
        [exp32(x) for x in singles], np.exp(singles.astype(float)), rtol=4e-6
    )
    values = 1 + np.geomspace(1e-12, 1e4, 500)
    np.testing.assert_allclose([log64(x) for x in values], np.log(values), rtol=1e-15)
    assert 0 <= exp64(-1e9) < 1e-300
