import json
import pickle

import numpy as np
import pandas as pd
import pytest
from agreement import awkward_table
from note_codes import distinct_codes
from scipy import sparse, stats
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, SelectPercentile, chi2
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tenfold
from tenfold.models import grids
from tenfold.models.named import NAMED
from tenfold.models.transforms import TRANSFORMS

X, Y = awkward_table(5, "plain", 90)
BINARY = (Y > 0).astype(int)
KNN, TREE = KNeighborsClassifier(), DecisionTreeClassifier(random_state=0)
K = {"n_neighbors": [1, 5, 15]}
FOLDS = ms.KFold(3, shuffle=True, random_state=0)


def two_signals(n_columns, n_rows=80):
    rng = np.random.default_rng(0)
    y, X = np.arange(n_rows) % 2, rng.normal(size=(n_rows, n_columns))
    X[:, [3, 7]] += 2 * y[:, None]
    return pd.DataFrame(X).add_prefix("gene "), y


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (KNN, K),
        (GaussianNB(), {"var_smoothing": [1e-9, 10]}),
        (make_pipeline(PCA(), TREE), {"pca__n_components": [1, 3], "pca__whiten": [True]}),
    ],
    ids=["fast", "refit", "after transformers"],
)
def test_scores_winner_and_model_are_those_of_a_grid_search(model, grid):
    ours = tenfold.tune(model, grid, X, Y, cv=FOLDS, scoring="accuracy")
    theirs = ms.GridSearchCV(model, grid, cv=FOLDS).fit(X, Y)
    np.testing.assert_allclose(ours.candidates["accuracy"], theirs.cv_results_["mean_test_score"])
    assert ours.best_params == theirs.best_params_
    assert ours.estimate().uncorrected == pytest.approx(theirs.best_score_)
    assert type(ours.best_model) is type(model)
    np.testing.assert_array_equal(ours.best_model.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    "options",
    [
        {"cv": "loo", "scoring": "roc_auc"},
        {"cv": "split"},
        {"cv": tenfold.BootstrapSplit(10, train_size=0.7, test_size=0.3)},
        {"cv": tenfold.BootstrapSplit(10)},
        {"cv": tenfold.BootstrapSplit(10), "method": "optimism"},
        {"cv": 4, "method": "nested-cv"},
        {"cv": 4, "groups": np.arange(90) % 9},
        {"time": np.arange(90)},
        {"cv": 4, "threshold": 0.3},
        {"cv": 4, "scoring": "top_k_accuracy"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:'k'")
def test_under_any_scheme_each_candidate_scores_as_it_does_alone(options):
    search = tenfold.tune(KNN, K, X, BINARY, **options)
    metric = search.summary.ranked_by
    for k, found in zip(K["n_neighbors"], search.candidates[metric], strict=True):
        alone = tenfold.evaluate(KNeighborsClassifier(k), X, BINARY, **options)
        assert found == pytest.approx(alone.estimate(metric).value)
    assert search.estimate().uncorrected == pytest.approx(search.candidates[metric].max())
    json.dumps(search.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("task", "name"), [(task, name) for task in NAMED for name in NAMED[task] if name != "linear"]
)
def test_every_named_model_has_a_default_grid(task, name):
    y = BINARY if task == "classification" else 1000 * X[:, 0] + 300 * Y
    search = tenfold.tune(name, None, X[:40], y[:40], cv=2, refit=False)
    assert search.candidates["error"].isna().all()
    assert search.candidates[search.summary.ranked_by].nunique() > 1


def test_the_one_se_rule_takes_the_simplest_that_is_close_whatever_the_order():
    X, y = load_diabetes(return_X_y=True)
    alphas = np.geomspace(1e-3, 10, 15)
    best = tenfold.tune(Ridge(), {"alpha": alphas}, X, y, cv=5)
    table = best.candidates
    top = table.loc[table["is_best"]].iloc[0]
    expected = table.loc[table["r2"] >= top["r2"] - top["standard_error"], "alpha"].max()
    assert expected > top["alpha"]
    for values in (alphas, alphas[::-1]):
        simple = tenfold.tune(Ridge(), {"alpha": values}, X, y, cv=5, rule="one-se")
        assert simple.best_params == {"alpha": expected}


def test_ties_go_to_the_simpler_model_and_to_fewer_features():
    X, y = two_signals(30)
    X["gene 3"] += 50 * y
    search = tenfold.tune(TREE, {"max_depth": [None, 1, 4]}, X, y, anova=[30, 2, 9], cv=3)
    assert (search.candidates["accuracy"] == 1).all()
    assert search.best_params == {"n_features": 2, "max_depth": 1}


@pytest.mark.parametrize("name", ["logistic", "tree", "knn", "svm"])
def test_anova_finds_the_features_and_says_how_often_they_were_kept(name):
    X, y = two_signals(200)
    search = tenfold.tune(name, None, X, y, anova=True, cv=5)
    table, features = search.candidates, search.features
    assert table["n_features"].tolist() == [5, 10, *range(20, 50, 20), 50, *range(60, 201, 20)]
    np.testing.assert_allclose(table["share_of_features"], table["n_features"] / 200)
    np.testing.assert_allclose(table["error_rate"], 1 - table["accuracy"])
    assert (search.engine, set(table["engine"])) == (name, {name})
    assert features.loc[["gene 3", "gene 7"], "share_of_resamples"].tolist() == [1, 1]
    assert features["share_of_resamples"].sum() == pytest.approx(search.best_params["n_features"])
    kept = features.index[features["in_best_model"]]
    assert set(kept) == set(search.best_model[:-1].get_feature_names_out())


@pytest.mark.parametrize("n_features", [1, 4, 11, 13, 54, 101, 2308])
def test_a_tenth_of_the_features_is_what_select_percentile_keeps(n_features):
    X = np.random.default_rng(0).normal(size=(6, n_features))
    kept = {
        max(1, SelectPercentile(percentile=share).fit(X, [0, 1] * 3).get_support().sum())
        for share in range(10, 101, 10)
    }
    assert kept <= set(grids.feature_counts(n_features, 10_000)) <= kept | {5, 10, 20, 50}


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_features_of_a_table_with_text_and_gaps_go_by_their_columns(engine):
    frame = pd.DataFrame({"noise": X[:, 0], "size": 3 * BINARY + X[:, 1] / 9, "same": 1.0})
    frame["town"] = np.where(BINARY + X[:, 2] / 9 > 0.5, "north", ["south", "east"] * 45)
    frame.loc[::9, "noise"] = np.nan
    search = tenfold.tune("knn", None, frame, BINARY, anova=2, cv=3, engine=engine, refit=False)
    kept = search.features.query("in_best_model")
    assert kept["share_of_resamples"].to_dict() == {"size": 1, "town_north": 1}
    assert "warning" not in distinct_codes(search)


def test_any_selector_of_a_users_pipeline_is_reported():
    X, y = two_signals(10)
    model = make_pipeline(MinMaxScaler(), SelectKBest(chi2), KNN)
    search = tenfold.tune(model, {"k": [2, 10]}, X, y, cv=3)
    assert search.best_params == {"k": 2}
    assert set(search.features.index[:2]) == {"gene 3", "gene 7"}


def test_anova_on_a_number_ranks_by_correlation():
    X, _ = two_signals(20)
    search = tenfold.tune("linear", None, X, X["gene 1"] - X["gene 12"], anova=[1, 3, 0.5], cv=4)
    assert search.candidates["n_features"].tolist() == [1, 3, 10]
    assert search.features.loc[["gene 1", "gene 12"], "in_best_model"].all()


def test_each_transform_is_tried_and_takes_the_place_of_a_pipelines_scaler():
    X, y = load_wine(return_X_y=True)
    X, y = X[::2, 8:], y[::2]
    found = [
        tenfold.tune(model, {}, X, y, transform="all", cv=FOLDS).candidates
        for model in ("knn", KNN, make_pipeline(StandardScaler(), KNN))
    ]
    assert found[0]["transform"].tolist() == list(TRANSFORMS)
    for table in found[1:]:
        np.testing.assert_allclose(table["accuracy"], found[0]["accuracy"])
    by_hand = {"none": [], "quantile": [QuantileTransformer(n_quantiles=17)]}
    for name, steps in by_hand.items():
        expected = ms.cross_val_score(make_pipeline(*steps, KNN), X, y, cv=FOLDS).mean()
        assert found[0].set_index("transform").loc[name, "accuracy"] == pytest.approx(expected)


def test_a_sparse_table_is_transformed_without_being_shifted():
    table = sparse.csr_array(np.where(X > 1, X, 0))
    search = tenfold.tune("knn", K, table, Y, transform=TRANSFORMS[:4], anova=[2], cv=2)
    assert search.candidates["error"].isna().all()


def test_a_grid_may_swap_a_step_which_is_then_seeded_and_never_changed():
    model, extra = Pipeline([("model", KNN)]), ExtraTreesClassifier(3)
    grid = [K, {"model": [extra], "max_depth": [1, 2]}]
    first, second = (tenfold.tune(model, grid, X, Y, cv=3).candidates for _ in range(2))
    assert first["engine"].tolist() == ["knn"] * 3 + ["refit"] * 2
    assert first["accuracy"].tolist() == second["accuracy"].tolist()
    assert (extra.random_state, extra.max_depth, model[-1]) == (None, None, KNN)


def test_the_winner_is_fitted_with_weights_and_threshold_and_loads_without_tenfold():
    weights, grid = 1 + 4 * BINARY, {"max_depth": [2]}
    search = tenfold.tune(TREE, grid, X, BINARY, sample_weight=weights, threshold=0.9, positive=1)
    plain = clone(TREE).set_params(max_depth=2).fit(X, BINARY, sample_weight=weights)
    np.testing.assert_array_equal(search.best_model.predict(X), plain.predict_proba(X)[:, 1] >= 0.9)
    assert b"tenfold" not in pickle.dumps(search.best_model)
    with pytest.raises(tenfold.InputError, match="refit=False"):
        _ = tenfold.tune(TREE, grid, X, BINARY, refit=False).best_model


def test_a_candidate_that_fails_anywhere_is_shown_as_failed_and_the_rest_finish():
    # Training sets have 67 or 68 rows.
    search = tenfold.tune(KNN, {"n_neighbors": [-1, 5, 68, 500]}, X, Y, cv=4)
    assert search.candidates["error"].notna().tolist() == [True, False, True, True]
    assert search.candidates["accuracy"].isna().tolist() == [True, False, True, True]
    assert search.best_params == {"n_neighbors": 5}
    assert "3 of 4 candidates failed" in " ".join(note.message for note in search.notes)
    with pytest.raises(tenfold.FitError, match=r"Every candidate.*n_neighbors"):
        tenfold.tune(KNN, {"n_neighbors": [-1, 500]}, X, Y, cv=4)


class FailsOnAllRows(KNeighborsClassifier):
    def fit(self, X, y):
        assert len(y) < 90, "too many rows"
        return super().fit(X, y)


def test_a_winner_that_cannot_be_refitted_loses_no_scores():
    search = tenfold.tune(FailsOnAllRows(), K, X, Y, cv=3, n_jobs=1)
    assert search.estimate().low is not None
    assert "fit-failed" in distinct_codes(search)
    with pytest.raises(tenfold.FitError, match="too many rows"):
        _ = search.best_model


def test_a_score_that_still_rises_at_the_end_of_the_grid_is_noted():
    y = X[:, 0] + Y / 9
    assert "edge-of-grid" in distinct_codes(tenfold.tune(Ridge(), {"alpha": [1e2, 1e3, 1e4]}, X, y))
    assert "edge-of-grid" not in distinct_codes(
        tenfold.tune(Ridge(), {"alpha": [1e-5, 1e-4, 1e4]}, X, y)
    )


def test_progress_counts_every_candidates_fits():
    calls = []
    tenfold.tune(KNN, K, X, Y, cv=4, progress=lambda *call: calls.append(call))
    assert calls[-1] == ("KNeighborsClassifier", 12, 12)


@pytest.mark.parametrize(
    ("model", "grid", "options", "message"),
    [
        (
            "knn",
            {"n_neighbours": [1]},
            {},
            "no parameter 'n_neighbours'; did you mean 'n_neighbors'",
        ),
        ("svm", {"c": [1]}, {}, "did you mean 'C'"),
        ("svm", {"model__gama": [1]}, {}, "did you mean 'model__gamma'"),
        ("svm", {"C": [1], "model__C": [2]}, {}, "names a parameter twice"),
        (make_pipeline(PCA(), StandardScaler(), KNN), {"copy": [True]}, {}, "could be 'pca__copy'"),
        (KNN, {"n_neighbors": 3}, {}, "must be given as a list, not 3"),
        (KNN, {"weights": "distance"}, {}, "must be given as a list"),
        (KNN, {"n_neighbors": stats.randint(1, 9)}, {}, "a sample of it"),
        (KNN, {"n_neighbors": []}, {}, "no values of 'n_neighbors'"),
        (KNN, [1, 2], {}, "must be a dict"),
        (KNN, None, {}, "Only a named model has a default grid"),
        (
            KNN,
            {"n_neighbors": range(10**9), "p": range(10**9)},
            {},
            "the limit on 90 rows is 10,000",
        ),
        (KNN, K, {"anova": [500]}, "500 features, but the model gets only"),
        (KNN, K, {"anova": [0]}, "anova must be True"),
        (KNN, K, {"transform": "minmax"}, "did you mean 'min-max'"),
        (KNN, K, {"rule": "1se"}, "no rule '1se'"),
        (KNN, K, {"n_job": 2}, "no option 'n_job'; did you mean 'n_jobs'"),
    ],
)
def test_bad_input_names_its_cause(model, grid, options, message):
    with pytest.raises(tenfold.InputError, match=message):
        tenfold.tune(model, grid, X, Y, **options)


@pytest.mark.parametrize("options", [{"threshold": 0.3}, {"sample_weight": np.ones(90)}], ids=len)
def test_a_swapped_model_that_cannot_take_an_option_fails_alone(options):
    grid = {"model": [SVC() if "threshold" in options else KNN, TREE]}
    search = tenfold.tune(Pipeline([("model", GaussianNB())]), grid, X, BINARY, cv=3, **options)
    assert search.candidates["error"].notna().tolist() == [True, False]
    assert search.name == "DecisionTreeClassifier"


def test_what_a_pipeline_makes_sparse_is_not_shifted_either():
    texts = [f"word{label} word{row % 7}" for row, label in enumerate(BINARY)]
    table = tenfold.tune(
        make_pipeline(CountVectorizer(), KNN), {}, texts, BINARY, transform="all", cv=2
    ).candidates
    assert table.loc[table["error"].notna(), "transform"].tolist() == ["power"]


def test_the_default_grid_suits_sparse_bytes_and_outlives_a_transform_that_cannot():
    table = sparse.csr_array((X.clip(0, 2) * 120).astype(np.uint8))
    found = tenfold.tune("svm", "default", table, Y, transform=["none", "power"], cv=2).candidates
    assert (found["error"].notna() == (found["transform"] == "power")).all()


def test_a_metric_may_share_a_name_with_a_column_of_the_candidates():
    table = tenfold.tune(KNN, K, X, Y, cv=2, scoring={"error": "accuracy"}).candidates
    assert table["score_error"].between(0.1, 1).all()
