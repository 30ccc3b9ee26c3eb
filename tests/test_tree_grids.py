import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    grid_and_refit,
    grid_jobs,
    leave_out,
    mixed_resamples,
    pick,
    spy_on,
)
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tenfold.engines.choose import fast_engine
from tenfold.engines.selection.work import SelectingWork
from tenfold.engines.tree import ground, trees
from tenfold.engines.tree.solver import TreeSolver

RESPONSES = ["predict", "predict_proba"]
TREE = DecisionTreeClassifier(random_state=0)
FOREST = RandomForestClassifier(3, random_state=0)


def pipeline(final, scaler=None, selects=False):
    steps = [("scale", scaler), ("select", SelectKBest() if selects else None), ("model", final)]
    return Pipeline([step for step in steps if step[1] is not None])


def assert_identical(model, grid, X, y, batch, fit_params=None):
    for *_, ours, theirs in grid_and_refit(model, grid, X, y, RESPONSES, batch, fit_params):
        for response in RESPONSES:
            np.testing.assert_array_equal(ours[response], theirs[response])


@pytest.mark.parametrize("quirk", QUIRKS)
def test_trees_of_any_settings_share_one_ranking(quirk, monkeypatch):
    rng = np.random.default_rng(QUIRKS.index(quirk))
    X, y = awkward_table(rng.integers(100), quirk)
    grid = [
        {"model__max_depth": [2, None], "model__max_features": [1, 1.0]},
        {"model__min_samples_leaf": [4], "model__criterion": ["entropy"]},
        {"model__class_weight": [{0: 3}], "model__random_state": [5]},
    ]
    weights = pick(rng, None, {"model__sample_weight": rng.integers(1, 4, size=len(y))})
    model = pipeline(TREE, pick(rng, None, MinMaxScaler()))
    rankings = spy_on(monkeypatch, ground, "rank_table")
    assert_identical(model, grid, X, y, mixed_resamples(X, y, 0)[::4], weights)
    assert len(rankings) == 1


def test_leave_one_out_mixes_followed_paths_and_grown_trees():
    X, y = awkward_table(3, "one-hot", n_rows=60)
    X[::7, 0] = np.nan
    grid = {"max_depth": [3, None], "max_features": [2, None]}
    assert_identical(TREE, grid, X, y, leave_out(range(0, 60, 4), 60))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_forests_share_their_first_trees(is_weighted, monkeypatch):
    X, y = awkward_table(1, "one-hot")
    grid = [
        {"n_estimators": [4, 1, 2], "max_features": [1, 1.0]},
        {"n_estimators": [2, 2], "max_features": [1], "random_state": [1]},
    ]
    weights = {"sample_weight": np.linspace(0.5, 2, len(y))} if is_weighted else None
    grown = spy_on(monkeypatch, trees, "grow")
    assert_identical(FOREST, grid, X, y, mixed_resamples(X, y, 0)[2:4], weights)
    assert sum(call[-1].n_trees for call in grown) == 2 * (4 + 4 + 2)


def test_forests_do_not_depend_on_which_others_are_asked_for_or_declined():
    X, y = awkward_table(2, "plain")
    grid = {"bootstrap": [True, False], "n_estimators": [5, 2, 3]}
    _, jobs = grid_jobs(FOREST, grid, X, y, RESPONSES, {"sample_weight": np.full(len(y), 0.3)})
    engine, batch = fast_engine(jobs, 1), mixed_resamples(X, y, 0)[:1]
    every = [fit for (fit,) in engine.run(batch)]
    assert [fit.engine for fit in every] == ["forest"] * 3 + ["refit"] * 3
    for candidate, (fit,) in zip([2, 1], engine.run(batch, [2, 1]), strict=True):
        expected = every[candidate].test.responses["predict_proba"]
        np.testing.assert_array_equal(fit.test.responses["predict_proba"], expected)


def test_unseeded_forests_grow_trees_of_their_own(monkeypatch):
    X, y = awkward_table(0, "plain")
    _, jobs = grid_jobs(RandomForestClassifier(), {"n_estimators": [2, 3]}, X, y, RESPONSES)
    grown = spy_on(monkeypatch, trees, "grow")
    fast_engine(jobs, 1).run(mixed_resamples(X, y, 0)[:1])
    assert sorted(call[-1].n_trees for call in grown) == [2, 3]


@pytest.mark.parametrize(
    ("final", "quirk", "scaler", "other"),
    [
        (TREE, "plain", StandardScaler(), {"model__max_features": ["sqrt"]}),
        (TREE, "missing class", None, {"model__max_depth": [2]}),
        (TREE, "float32", MinMaxScaler(), {"model__min_samples_leaf": [3]}),
        (FOREST, "duplicates", None, {"model__n_estimators": [1]}),
    ],
)
def test_trees_on_selected_columns_share_one_ranking(final, quirk, scaler, other, monkeypatch):
    rng = np.random.default_rng(len(quirk))
    X, y = awkward_table(4, quirk, n_rows=70)
    levels = np.eye(3)[rng.permutation(70) % 3]
    X = np.column_stack([rng.normal(size=(70, 40)), X, levels]).astype(X.dtype)
    grid = [{"select__k": [1, 6, "all"]}, {"select__k": [6, 30], **other}]
    monkeypatch.delattr(SelectingWork, "_start")
    rankings = spy_on(monkeypatch, ground, "rank_table")
    assert_identical(pipeline(final, scaler, True), grid, X, y, mixed_resamples(X, y, 0)[::4])
    assert len(rankings) == 1


@pytest.mark.parametrize("scaler", [None, StandardScaler()], ids=str)
def test_leave_one_out_follows_paths_on_selected_columns(scaler, monkeypatch):
    X, y = awkward_table(5, "plain", n_rows=150)
    X = np.column_stack([np.random.default_rng(0).normal(size=(150, 6)), X])
    grown, batch = spy_on(monkeypatch, TreeSolver, "solve"), leave_out(range(0, 150, 10), 150)
    assert_identical(pipeline(TREE, scaler, True), {"select__k": [2, 5]}, X, y, batch)
    assert len(grown) < len(batch)


def test_a_few_columns_of_very_many_are_ranked_alone(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(100, 4000)), np.arange(100) % 2
    rankings = spy_on(monkeypatch, ground, "rank_table")
    assert_identical(pipeline(TREE, selects=True), {}, X, y, mixed_resamples(X, y, 0)[:2])
    assert [call[0].matrix.shape[1] for call in rankings] == [10, 10]
