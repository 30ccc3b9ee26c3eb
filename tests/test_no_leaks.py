"""Shared work must not let a test row inform its own prediction."""

import numpy as np
import pytest
from agreement import fast_and_refit, fast_fits, leave_out, make_job
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tenfold
from tenfold.core.dataset import Dataset
from tenfold.resampling.batches import resamples


def one_hot_noise(n_rows, n_levels):
    rng = np.random.default_rng(0)
    X = np.zeros((n_rows, n_levels))
    X[np.arange(n_rows), rng.integers(n_levels, size=n_rows)] = 1
    return X, rng.integers(2, size=n_rows)


@pytest.mark.parametrize("model", [LogisticRegression(), SVC()], ids=str)
def test_leave_one_out_on_noise_with_3000_levels_scores_about_half(model):
    X, y = one_hot_noise(12_000, 3_000)
    batch = leave_out(range(0, 12_000, 20), 12_000)
    fits = fast_fits(make_job(model, X, y, ["predict"]), 2, batch)
    assert "refit" not in {fit.engine for fit in fits}
    accuracy = np.mean([fit.test.responses["predict"] == y[fit.test.rows] for fit in fits])
    assert accuracy == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("model", "atol"),
    [(LogisticRegression(), 1e-8), (SVC(), 5e-3), (SVC(kernel="linear", C=0.3), 5e-3)],
    ids=str,
)
def test_leave_one_out_on_noise_gives_what_refit_gives(model, atol):
    X, y = one_hot_noise(400, 100)
    batch = leave_out(range(0, 400, 4), 400)
    for _, ours, theirs in fast_and_refit(model, X, y, ["decision_function"], batch):
        np.testing.assert_allclose(
            ours["decision_function"], theirs["decision_function"], atol=atol
        )


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(),
        SVC(),
        # Decision values that are all within the tolerance of zero, or of one another.
        SVC(C=1e-5),
        SVC(kernel="linear", class_weight={0: 3}),
    ],
    ids=str,
)
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.usefixtures("svm_answers_on_the_margin")
def test_flipping_the_test_labels_changes_no_ranking(model, scale):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(240, 4)), np.arange(240) % 2
    model = make_pipeline(StandardScaler(), model) if scale else model
    response = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    for resample in resamples(KFold(12), Dataset(X, y, None)):
        flipped = y.copy()
        flipped[resample.test] ^= 1
        first, second = (
            fast_fits(make_job(model, X, labels, [response]), 1, [resample])[0]
            for labels in (y, flipped)
        )
        assert first.engine != "refit"
        values = first.test.responses[response]
        assert np.abs(values - second.test.responses[response]).max() <= 0.02 * values.std()


@pytest.mark.parametrize("cv", [None, 10, "loo", "split", "bootstrap", "forward"])
def test_one_nearest_neighbour_on_noise_scores_about_half(cv):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), rng.integers(2, size=300)
    result = tenfold.evaluate(KNeighborsClassifier(1), X, y, cv=cv)
    assert result.engine == "knn"
    assert result.estimate("accuracy").value == pytest.approx(0.5, abs=0.08)
