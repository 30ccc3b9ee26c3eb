import numpy as np
import pytest
from agreement import QUIRKS, awkward_table, fast_and_refit, mixed_resamples, pick, weight_params
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import tenfold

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


def assert_identical(model, X, y, seed, weights=None):
    batch, params = mixed_resamples(X, y, seed), weight_params(model, weights)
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


def test_an_unseeded_tree_follows_numpys_global_seed():
    X, y = awkward_table(3, "ties")
    scores = []
    for function in (tenfold.cross_val_score, cross_val_score):
        np.random.seed(7)  # noqa: NPY002
        scores.append(function(DecisionTreeClassifier(max_features=1), X, y, cv=KFold(8)))
    np.testing.assert_array_equal(*scores)
