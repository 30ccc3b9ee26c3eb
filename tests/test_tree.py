import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_and_refit,
    leave_out,
    mixed_resamples,
    pick,
    weight_params,
)
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import tenfold
from tenfold.engines.tree.solver import TreeSolver

RESPONSES = ["predict", "predict_proba"]


def random_tree(rng):
    return DecisionTreeClassifier(
        criterion=pick(rng, "gini", "gini", "entropy"),
        max_depth=pick(rng, None, None, 3),
        min_samples_split=pick(rng, 2, 2, 7, 0.1),
        min_samples_leaf=pick(rng, 1, 1, 4, 0.03),
        min_weight_fraction_leaf=pick(rng, 0.0, 0.0, 0.05),
        max_features=pick(rng, None, None, "sqrt", "log2", 2, 0.5),
        min_impurity_decrease=pick(rng, 0.0, 0.0, 0.01),
        class_weight=pick(rng, None, None, {0: 3}),
        random_state=pick(rng, int(rng.integers(1000)), np.random.RandomState(5)),
    )


def assert_identical(model, X, y, seed, weights=None, batch=None):
    batch, params = batch or mixed_resamples(X, y, seed), weight_params(model, weights)
    for _, ours, theirs in fast_and_refit(model, X, y, RESPONSES, batch, params):
        for response in RESPONSES:
            np.testing.assert_array_equal(ours[response], theirs[response])


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("seed", range(12))
def test_predictions_are_identical(seed, quirk):
    rng = np.random.default_rng([seed, len(quirk)])
    X, y = awkward_table(seed, quirk)
    model = make_pipeline(StandardScaler(), random_tree(rng)) if seed % 2 else random_tree(rng)
    assert_identical(model, X, y, seed, pick(rng, None, rng.integers(0, 4, len(y))))


@pytest.mark.parametrize("seed", range(12))
def test_missing_values_go_to_the_same_side(seed):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, pick(rng, "ties", "plain", "one-hot"))
    X[rng.random(X.shape) < rng.choice([0, 0.01, 0.3], X.shape[1])] = np.nan
    X = np.column_stack(
        [X, np.where(y == 0, np.nan, 1.0)[rng.permutation(len(y))], np.full(len(y), np.nan)]
    )
    assert_identical(random_tree(rng), X, y, seed)


@pytest.mark.parametrize("spacing", [3e-8, 1e-7, 1.2e-7])
@pytest.mark.parametrize("offset", [0.0, 0.7, 1.0])
def test_values_too_close_to_part_are_tied_alike(spacing, offset):
    X, y = awkward_table(0, "plain")
    assert_identical(
        DecisionTreeClassifier(random_state=0), offset + (3 * X).round() * spacing, y, 0
    )


def test_columns_with_thousands_of_ranks():
    X, y = awkward_table(1, "plain", n_rows=9000)
    X[:, 0] = X[:, 0].round(1)
    assert_identical(DecisionTreeClassifier(random_state=0, min_samples_leaf=2), X[:, :3], y, 0)


def test_a_value_at_the_scalers_mean_is_left_to_scikit_learn():
    # The mean of the training rows is 0.3 but for rounding, and so is the threshold.
    X = np.array([[0.1], [0.5]] * 7 + [[0.3]])
    y = np.array([0, 1] * 7 + [0])
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    result = tenfold.evaluate(model, X, y, cv=[(np.arange(14), [14])], scoring="accuracy")
    assert "rounding" in result.why_refit


def test_fractional_weights_give_the_same_tree_where_no_splits_tie():
    X, y = awkward_table(2, "one-hot", n_rows=1500)
    weights = np.random.default_rng(0).uniform(0.1, 2, len(y))
    model = DecisionTreeClassifier(
        class_weight="balanced", max_depth=4, min_samples_leaf=25, random_state=0
    )
    batch = mixed_resamples(X, y, 0)
    for _, ours, theirs in fast_and_refit(
        model, X, y, RESPONSES, batch, {"sample_weight": weights}
    ):
        np.testing.assert_allclose(ours["predict_proba"], theirs["predict_proba"], atol=1e-12)


@pytest.mark.parametrize("cv", [KFold(8), LeaveOneOut()], ids=str)
def test_an_unseeded_tree_follows_numpys_global_seed(cv):
    X, y = awkward_table(3, "ties", n_rows=60)
    scores = []
    for function in (tenfold.cross_val_score, cross_val_score):
        np.random.seed(7)  # noqa: NPY002
        scores.append(function(DecisionTreeClassifier(), X, y, cv=cv))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("seed", range(14))
def test_large_nodes_are_screened_without_losing_the_best_split(seed):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, QUIRKS[seed % len(QUIRKS)], n_rows=1200)
    y = np.where(rng.random(len(y)) < 0.3, rng.integers(pick(rng, 2, 9), size=len(y)), y)
    # Single precision merges the first column's values into a few dozen.
    X[:, 0], X[:, 1] = X[:, 0] + 1e6, X[:, 1].round(1)
    if seed % 3 == 0:
        X[rng.random(X.shape) < 0.1] = np.nan
    weights = pick(rng, None, rng.integers(0, 4, len(y)), rng.integers(0, 50_000, len(y)))
    batch = mixed_resamples(X, y, seed)[2:4]
    assert_identical(random_tree(rng), X, y % pick(rng, 2, 9), seed, weights, batch)


@pytest.mark.parametrize("scaler", [MinMaxScaler((-1, 3)), RobustScaler()], ids=str)
@pytest.mark.parametrize("quirk", ["ties", "one-hot", "constant"])
def test_thresholds_round_as_each_scaler_does(scaler, quirk):
    X, y = awkward_table(4, quirk)
    assert_identical(make_pipeline(scaler, DecisionTreeClassifier(random_state=0)), X, y, 0)


@pytest.mark.parametrize("scaler", [MinMaxScaler((-1, 3)), StandardScaler()], ids=str)
def test_thresholds_round_in_single_precision(scaler):
    X, y = awkward_table(5, "float32", n_rows=300)
    model = make_pipeline(scaler, DecisionTreeClassifier(random_state=0))
    assert_identical(model, (3 * X).round(), y, 0)


@pytest.mark.parametrize("seed", range(21))
def test_leave_one_out_follows_paths_and_grows_the_rest(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, QUIRKS[seed % len(QUIRKS)], n_rows=70)
    X = np.column_stack([X, -X[:, :1]])
    model = random_tree(rng).set_params(max_features=None, class_weight=None)
    if seed % 3:
        robust = [] if X.dtype == np.float32 else [RobustScaler()]
        model = make_pipeline(pick(rng, StandardScaler(), MinMaxScaler(), *robust), model)
    elif seed % 2:
        X[rng.random(X.shape) < 0.05] = np.nan
    grown, solve = [], TreeSolver.solve
    monkeypatch.setattr(TreeSolver, "solve", lambda *call: grown.append(1) or solve(*call))
    assert_identical(model, X, y, seed, batch=leave_out(range(30, 70), 70))
    assert len(grown) < 25


@pytest.mark.parametrize("settings", [{}, {"max_features": 2}, {"class_weight": {0: 3}}], ids=str)
def test_leave_one_out_where_tied_columns_disagree(settings):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(40, 30)).astype(float), rng.integers(3, size=40)
    model = DecisionTreeClassifier(random_state=0, **settings)
    assert_identical(model, X, y, 0, batch=leave_out(range(40), 40))


def test_a_large_mean_whose_rounding_moves_a_threshold():
    rng = np.random.default_rng(0)
    X, y = 1.7e9 + 0.1 * rng.integers(300, size=(300, 1)), rng.integers(2, size=300)
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0))
    cv = KFold(10, shuffle=True, random_state=0)
    expected = cross_val_score(model, X, y, cv=cv)
    np.testing.assert_array_equal(tenfold.cross_val_score(model, X, y, cv=cv), expected)
