import numpy as np
import pytest
from agreement import QUIRKS, awkward_table, fast_and_refit, make_job, mixed_resamples, pick
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler

import tenfold
from tenfold.engines.choose import fast_engine
from tenfold.engines.table import Declined

RESPONSES = ["predict", "predict_proba"]


def random_forest(rng):
    bootstrap = pick(rng, True, True, True, False)
    return RandomForestClassifier(
        n_estimators=pick(rng, 1, 3, 4),
        criterion=pick(rng, "gini", "gini", "entropy"),
        max_depth=pick(rng, None, None, 3),
        min_samples_split=pick(rng, 2, 2, 7, 0.1),
        min_samples_leaf=pick(rng, 1, 1, 4, 0.03),
        min_weight_fraction_leaf=pick(rng, 0.0, 0.0, 0.05),
        max_features=pick(rng, "sqrt", "sqrt", None, "log2", 1, 0.5, 1.0),
        min_impurity_decrease=pick(rng, 0.0, 0.0, 0.01),
        bootstrap=bootstrap,
        max_samples=pick(rng, None, None, 25, 0.9, 1.5) if bootstrap else None,
        class_weight=pick(rng, None, None, {0: 3}, *(["balanced", {0: 1.3}] if bootstrap else [])),
        random_state=pick(rng, int(rng.integers(1000)), np.random.RandomState(5)),
    )


def assert_identical(model, X, y, seed, params=None):
    # A fold, two bootstraps, a shuffled split and a left-out row.
    batch = [mixed_resamples(X, y, seed)[at] for at in (2, 3, 4, 7, 9)]
    for _, ours, theirs in fast_and_refit(model, X, y, RESPONSES, batch, params):
        for response in RESPONSES:
            np.testing.assert_array_equal(ours[response], theirs[response])


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("seed", range(5))
def test_predictions_are_identical(seed, quirk):
    rng = np.random.default_rng([seed, QUIRKS.index(quirk)])
    X, y = awkward_table(seed, quirk)
    model, name = random_forest(rng), "sample_weight"
    fractions = [rng.uniform(0.5, 2, len(y))] if model.bootstrap else []
    weights = pick(rng, None, rng.integers(model.class_weight == "balanced", 4, len(y)), *fractions)
    if seed % 2:
        robust = [] if quirk == "float32" else [RobustScaler()]
        model = make_pipeline(pick(rng, StandardScaler(), MinMaxScaler(), *robust), model)
        name = "randomforestclassifier__sample_weight"
    assert_identical(model, X, y, seed, None if weights is None else {name: weights})


@pytest.mark.parametrize("seed", range(6))
def test_missing_values_go_to_the_same_side(seed):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, pick(rng, "ties", "plain", "one-hot"))
    X[rng.random(X.shape) < rng.choice([0.01, 0.3], X.shape[1])] = np.nan
    assert_identical(random_forest(rng), X, y, seed)


def test_draws_outlast_the_generators_first_words():
    X, y = awkward_table(0, "one-hot", n_rows=1100)
    for class_weight in (None, "balanced"):
        assert_identical(
            RandomForestClassifier(2, class_weight=class_weight, random_state=0), X, y, 0
        )


def test_columns_are_drawn_from_the_levels_in_training():
    X, y = awkward_table(1, "plain", n_rows=80)
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    model = make_pipeline(encoder, RandomForestClassifier(3, random_state=0))
    assert_identical(model, (3 * X).round(), y, 0)


def test_an_unseeded_forest_follows_numpys_global_seed():
    X, y = awkward_table(3, "ties")
    found = []
    for function in (tenfold.cross_val_predict, cross_val_predict):
        np.random.seed(7)  # noqa: NPY002
        found.append(function(RandomForestClassifier(3), X, y, cv=KFold(3), method="predict_proba"))
    np.testing.assert_array_equal(*found)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"n_jobs": -1}, None),
        ({"oob_score": True}, "oob_score"),
        ({"warm_start": True}, "warm_start"),
        ({"max_leaf_nodes": 4}, "max_leaf_nodes"),
        ({"class_weight": "balanced_subsample"}, "balanced_subsample"),
        ({"class_weight": {0: 1.3}, "bootstrap": False}, "fractional weights"),
        ({"max_samples": 0.02}, "very few"),
    ],
    ids=str,
)
def test_what_cannot_be_matched_is_left_to_scikit_learn(settings, reason):
    X, y = awkward_table(0, "plain")
    result = tenfold.evaluate(RandomForestClassifier(2, **settings), X, y, cv=2, n_jobs=1)
    assert result.engine == ("refit" if reason else "forest")
    assert reason is None or reason in result.why_refit


def test_rows_keep_their_order_behind_refitted_transformers():
    X, y = awkward_table(0, "plain")
    model = make_pipeline(PCA(2), RandomForestClassifier(3, random_state=0))
    assert_identical(model, X, y, 0)


def test_weights_in_single_precision_are_left_to_scikit_learn():
    X, y = awkward_table(0, "plain")
    params = {"sample_weight": np.ones(len(y), dtype=np.float32)}
    job = make_job(RandomForestClassifier(2), X, y, RESPONSES, params)
    with pytest.raises(Declined, match="float32"):
        fast_engine([job], n_jobs=1)
