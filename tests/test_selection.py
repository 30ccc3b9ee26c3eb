"""Pipelines that select features by ANOVA F."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    grid_and_refit,
    grid_jobs,
    leave_out,
    logistic,
    mixed_resamples,
)
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_regression
from sklearn.linear_model import Lasso, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    StandardScaler,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tenfold.core.resample import Resample
from tenfold.engines.choose import fast_engine, refit_engine
from tenfold.engines.refit import Job
from tenfold.engines.shared_work import SharedWork

TREE = DecisionTreeClassifier(random_state=0)
PERCENTILES = {"select__percentile": [1, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 100]}
COUNTS = {"select__k": [1, 2, 3, 5, 8, "all"]}


def selecting(selector, final, before=(), after=()):
    steps = [*(("before", s) for s in before), ("select", selector), *(("after", s) for s in after)]
    return Pipeline([*steps, ("model", final)])


def fits_with_features(model, grid, X, y, batch):
    _, jobs = grid_jobs(model, grid, X, y, ["predict"])
    jobs = [replace(job, request=replace(job.request, kept_features=True)) for job in jobs]
    for fast, slow in zip(
        fast_engine(jobs, 2).run(batch), refit_engine(jobs, 1).run(batch), strict=True
    ):
        yield from zip(fast, slow, strict=True)


def assert_same_features(model, grid, X, y, batch):
    n_fast = 0
    for ours, theirs in fits_with_features(model, grid, X, y, batch):
        assert ours.error == theirs.error
        if theirs.error is None:
            names = [sorted(fit.kept.names[fit.kept.places]) for fit in (ours, theirs)]
            assert names[0] == names[1]
            assert {str(w) for w in ours.warnings} == {str(w) for w in theirs.warnings}
            np.testing.assert_allclose(
                *(f.test.responses["predict"] for f in (ours, theirs)), 1e-3, 1e-4
            )
            n_fast += ours.engine != "refit"
    assert n_fast > len(batch)


@pytest.mark.parametrize("by_count", [False, True])
@pytest.mark.parametrize("quirk", [*QUIRKS, "twin columns", "perfect column"])
def test_the_same_features_are_kept_through_ties_and_constants(quirk, by_count):
    X, y = awkward_table(len(quirk) + by_count, quirk)
    X = np.column_stack([X, X[:, 0] ** 2, np.abs(X[:, 1])])
    if quirk == "twin columns":
        X = np.column_stack([X, X[:, :3], 1 - X[:, :2]])
    if quirk == "perfect column":
        X = np.column_stack([X, y, 0.1 * y])
    selector, grid = (SelectKBest(), COUNTS) if by_count else (SelectPercentile(), PERCENTILES)
    model = selecting(selector, TREE, before=[MinMaxScaler()] * (len(quirk) % 2))
    assert_same_features(model, grid, X, y, mixed_resamples(X, y, 0)[2:-1])


@pytest.mark.parametrize("quirk", ["plain", "constant", "one-hot"])
def test_features_are_ranked_by_correlation_for_a_number(quirk):
    X, labels = awkward_table(3, quirk)
    y = 1000 + labels + X[:, 1]
    model = selecting(SelectKBest(f_regression), Ridge(), after=[StandardScaler()])
    assert_same_features(model, COUNTS, X, y, mixed_resamples(X, y, 0)[2:-1])


@pytest.mark.parametrize("numbers", [StandardScaler(), PowerTransformer(), MaxAbsScaler()], ids=str)
def test_a_level_that_training_lacks_is_not_ranked(numbers):
    X, y = awkward_table(0, "plain", 80)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(X[:, 2] > 0, "x", "z")})
    frame["town"] = [f"town {min(row, 3 + row % 3)}" for row in range(80)]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = ColumnTransformer([("levels", encoder, ["kind", "town"])], remainder=numbers)
    model = selecting(SelectPercentile(), TREE, before=[columns])
    grid = {"select__percentile": [20, 30, 50, 80]}
    assert_same_features(model, grid, frame, y, mixed_resamples(frame, y, 0)[:5])


@pytest.mark.parametrize("n_columns", [7, 300])
@pytest.mark.parametrize("scaler", ["none", "before", "after"])
@pytest.mark.parametrize(
    ("final", "response"),
    [
        (logistic(0.03, tol=1e-9, max_iter=5000), "decision_function"),
        (TREE, "predict_proba"),
        (KNeighborsClassifier(3), "predict_proba"),
        (SVC(C=3, tol=1e-7), "decision_function"),
        (Lasso(0.02, tol=1e-9, max_iter=100_000), "predict"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_family_agrees_behind_a_selector(final, response, scaler, n_columns):
    rng = np.random.default_rng(n_columns)
    X, y = (
        rng.normal(1, 1, size=(60, n_columns)) * rng.uniform(0.5, 2, n_columns),
        np.arange(60) % 3,
    )
    X[:, :3] += np.eye(3)[y]
    selector = SelectKBest(f_regression) if response == "predict" else SelectKBest()
    model = selecting(selector, final, **({} if scaler == "none" else {scaler: [StandardScaler()]}))
    grid = {"select__k": [2, 5, n_columns // 2, "all"]}
    batch = mixed_resamples(X, y, 1)[2:5] + leave_out([7], 60)
    found = list(grid_and_refit(model, grid, X, y, [response], batch, may_decline=True))
    assert len(found) >= 12
    for _, _, ours, theirs in found:
        np.testing.assert_allclose(ours[response], theirs[response], rtol=0, atol=1e-4)


def test_candidates_that_keep_the_same_columns_are_fitted_once(monkeypatch):
    X, y = awkward_table(2, "plain", 200)
    X, asked, fit = X[:, :2], [], SharedWork.fit
    monkeypatch.setattr(SharedWork, "fit", lambda *a: asked.extend(a[2]) or fit(*a))
    monkeypatch.setattr(Job, "fit_head", None)
    model = selecting(SelectPercentile(f_regression), Ridge())
    _, jobs = grid_jobs(model, PERCENTILES, X, y + X[:, 0], ["predict"])
    batch = mixed_resamples(X, y, 0)[:3]
    with warnings.catch_warnings(action="error"):
        fits = fast_engine(jobs, 1).run(batch)
    assert {fit.engine for own in fits for fit in own} == {"ridge"}
    assert len(asked) == 2 * len(batch)


def test_leave_one_out_keeps_its_shortcuts_behind_a_selector(monkeypatch):
    X, labels = awkward_table(2, "plain", 200)
    y = 3 * X[:, 0] + X[:, 1] + 0.1 * labels
    monkeypatch.delattr(SharedWork, "fit")
    model = selecting(SelectKBest(f_regression), Ridge(), before=[StandardScaler()])
    batch = leave_out(range(0, 200, 10), 200)
    for _, _, ours, theirs in grid_and_refit(model, {"select__k": [1]}, X, y, ["predict"], batch):
        np.testing.assert_allclose(ours["predict"], theirs["predict"])


@pytest.mark.parametrize("before", [[], [FunctionTransformer(np.copy)]], ids=len)
def test_small_integers_are_ranked_in_scikit_learns_single_precision(before):
    X = np.random.default_rng(0).normal(size=(200, 30))
    X, y = (2000 + 3 * X).round().astype(np.int32), (X[:, :10].sum(axis=1) > 0).astype(int)
    model = selecting(SelectKBest(), TREE, before=before)
    assert_same_features(model, {"select__k": [3, 5, 10]}, X, y, mixed_resamples(X, y, 0)[:5])


def test_a_percentile_that_falls_a_hair_short_of_a_score_cuts_as_in_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 51))
    batch = [Resample(60, np.sort(rng.permutation(60)[:6])) for _ in range(30)]
    model, grid = (
        selecting(SelectPercentile(f_regression), Ridge()),
        {"select__percentile": [42, 50]},
    )
    assert_same_features(model, grid, X, X @ rng.normal(size=51), batch)
