"""The drop-in GridSearchCV, and searches inside resampling."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from agreement import awkward_table
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import tenfold
from tenfold.core.variants import variants

X, Y = awkward_table(5, "plain", 90)
X = np.column_stack([X, X[:, :2] ** 2])
NAMES = np.array(["no", "yes"])[(Y > 0).astype(int)]
NUMBERS = X[:, 0] + Y
TREE, KNN = DecisionTreeClassifier(random_state=0), KNeighborsClassifier()
PIPELINE = Pipeline([("scale", StandardScaler()), ("select", SelectPercentile()), ("model", KNN)])
K, DEPTH = {"n_neighbors": [1, 4, 9]}, {"max_depth": [1, 3, None]}
STEPS = [
    {
        "scale": ["passthrough", MinMaxScaler(), QuantileTransformer(n_quantiles=9), PCA(3)],
        "select__percentile": [50, 100],
        "model__n_neighbors": np.array([1, 5]),
    },
    {"model": [TREE], "model__max_depth": [2, 3], "scale__with_mean": [False]},
]


def both(*arguments, fit, **options):
    """Each library's fitted search, and the warnings that it gave."""
    for library in (tenfold, ms):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            search = fit(library.GridSearchCV(*arguments, **options))
        yield search, {(w.category, str(w.message)[:40]) for w in caught}


def assert_same_search(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        found = ours.cv_results_[key]
        if key == "params":
            assert found == expected
            continue
        assert (type(found), found.dtype, found.shape) == (
            type(expected),
            expected.dtype,
            expected.shape,
        )
        if key.startswith("param_"):
            assert found.tolist() == expected.tolist()
        elif not key.endswith("_time"):
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=key)
    public = [{n for n in vars(search) if not n.startswith("_")} for search in (ours, theirs)]
    assert public[0] == public[1]
    for name in public[0] - {"cv_results_", "refit_time_", "best_score_", "cv"}:
        assert repr(getattr(ours, name)) == repr(getattr(theirs, name)), name
    np.testing.assert_allclose(*(getattr(search, "best_score_", 0) for search in (ours, theirs)))


@pytest.mark.parametrize(
    ("model", "grid", "y", "options", "params"),
    [
        (KNN, K | {"weights": ["uniform", "distance"]}, Y, {}, {}),
        (KNN, K, NAMES, {"scoring": "roc_auc", "return_train_score": True}, {}),
        (KNN, K, Y, {"cv": ms.LeaveOneOut(), "refit": False}, {}),
        (KNN, K, Y, {"cv": tenfold.BootstrapSplit(6, random_state=0), "n_jobs": 1}, {}),
        (KNN, K, Y, {"cv": ms.GroupKFold(3)}, {"groups": np.arange(90) % 7}),
        (KNN, K, Y, {"scoring": ["accuracy", "neg_log_loss"], "refit": "neg_log_loss"}, {}),
        (KNN, K, Y, {"scoring": {"f": make_scorer(f1_score, average="macro")}, "refit": False}, {}),
        (KNN, K, Y, {"refit": lambda results: 1}, {}),
        (TREE, DEPTH | {"class_weight": [None, {0: 2}]}, Y, {}, {"sample_weight": 1 + Y % 2}),
        (Ridge(), {"alpha": np.geomspace(0.01, 100, 5)}, NUMBERS, {"cv": 3}, {}),
        (PIPELINE, STEPS, Y, {"cv": 3}, {}),
    ],
)
def test_a_covered_search_is_scikit_learns_without_calling_it(
    model, grid, y, options, params, monkeypatch
):
    frame = pd.DataFrame(X).add_prefix("column ")
    theirs = ms.GridSearchCV(model, grid, **options).fit(frame, y, **params)
    monkeypatch.setattr(ms.GridSearchCV, "fit", None)
    ours = tenfold.GridSearchCV(model, grid, **options).fit(frame, y, **params)
    assert_same_search(ours, theirs)
    if ours.refit:
        np.testing.assert_array_equal(ours.predict(frame), theirs.predict(frame))
        assert ours.score(frame, y) == theirs.score(frame, y)


@pytest.mark.parametrize(
    ("model", "grid", "options"),
    [
        (GaussianNB(), {"var_smoothing": [1e-9, 1]}, {}),
        (KNN, {"n_neighbors": [3, 500, -1]}, {}),
        (KNN, {"p": [1, 2]}, {}),
        (KNN, K, {"scoring": lambda fitted, X, y: fitted.n_neighbors}),
        (KNN, K, {"scoring": "roc_auc"}),
    ],
)
def test_other_searches_and_failures_are_as_in_scikit_learn(model, grid, options):
    (ours, raised), (theirs, expected) = both(model, grid, fit=lambda s: s.fit(X, Y), **options)
    assert_same_search(ours, theirs)
    assert raised == expected


@pytest.mark.parametrize("grid", [K, {"n_neighbors": [3, 500]}])
def test_splits_from_a_generator_are_used_once(grid):
    def fit(search):
        return search.set_params(cv=ms.KFold(3).split(X)).fit(X, Y)

    (ours, _), (theirs, _) = both(KNN, grid, fit=fit)
    assert_same_search(ours, theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"param_grid": {"neighbours": [1]}},
        {"param_grid": {"n_neighbors": 3}},
        {"param_grid": []},
        {"scoring": ["accuracy", "f1_macro"]},
        {"refit": None},
        {"refit": lambda results: 0.5},
        {"refit": lambda results: 3},
        {"cv": 1},
        {"error_score": "ignore"},
        {"param_grid": {"n_neighbors": [3, 500]}, "error_score": "raise"},
    ],
)
def test_bad_arguments_raise_scikit_learns_kind_of_error(options):
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        ms.GridSearchCV(KNN, **{"param_grid": K, **options}).fit(X, Y)
    with pytest.raises(expected.type):
        tenfold.GridSearchCV(KNN, **{"param_grid": K, **options}).fit(X, Y)


@parametrize_with_checks(
    [
        tenfold.GridSearchCV(model, {"alpha": [0.1, 1.0]}, cv=2, error_score="raise")
        for model in (Ridge(), RidgeClassifier())
    ],
    expected_failed_checks=lambda search: (
        {"check_supervised_y_2d": "scikit-learn's own search fails it, as Ridge takes 2-D targets"}
        if type(search.estimator) is Ridge
        else {}
    ),
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_a_fitted_search_survives_pickling():
    search = tenfold.GridSearchCV(KNN, K).fit(X, Y)
    assert_same_search(pickle.loads(pickle.dumps(search)), search)


def test_variants_equal_clones_and_leave_the_estimator_alone():
    before, grid = repr(PIPELINE), list(ms.ParameterGrid(STEPS))
    for found, settings in zip(variants(PIPELINE, grid), grid, strict=True):
        assert repr(found) == repr(clone(PIPELINE).set_params(**clone(settings, safe=False)))
    assert (repr(PIPELINE), TREE.max_depth) == (before, None)


SEARCHES = [
    ms.GridSearchCV(KNN, K, cv=3),
    tenfold.GridSearchCV(TREE, DEPTH, scoring=["accuracy", "neg_log_loss"], refit="neg_log_loss"),
    ms.GridSearchCV(PIPELINE, STEPS[1], cv=ms.ShuffleSplit(2, random_state=1)),
    ms.RandomizedSearchCV(KNN, {"n_neighbors": range(1, 20)}, n_iter=3, cv=2, random_state=0),
]


@pytest.mark.parametrize("search", SEARCHES, ids=range(len(SEARCHES)))
@pytest.mark.parametrize(
    "options",
    [
        {"cv": 3},
        {"cv": tenfold.BootstrapSplit(2)},
        {"cv": 3, "groups": np.arange(90) % 11},
        {"cv": 2, "time": np.arange(90)},
    ],
    ids=["folds", "bootstrap", "groups", "time"],
)
def test_a_search_inside_resampling_is_fast_and_scores_as_refit(search, options):
    fast, slow = (
        tenfold.evaluate(search, X, NAMES, engine=engine, n_jobs=1, **options)
        for engine in ("auto", "refit")
    )
    assert fast.engine in ("knn", "tree")
    pd.testing.assert_frame_equal(fast.scores, slow.scores)


@pytest.mark.parametrize("search", SEARCHES[:2], ids=range(2))
def test_the_drop_ins_take_a_search_and_score_it_by_its_own_metric(search, monkeypatch):
    expected = ms.cross_val_score(search, X, Y, cv=3), ms.cross_val_predict(search, X, Y, cv=3)
    monkeypatch.setattr(type(search), "fit", None)
    np.testing.assert_allclose(tenfold.cross_val_score(search, X, Y, cv=3), expected[0])
    np.testing.assert_array_equal(tenfold.cross_val_predict(search, X, Y, cv=3), expected[1])


def test_weights_reach_a_nested_searchs_fits_and_scores():
    search, weights = ms.GridSearchCV(Ridge(), {"alpha": [0.1, 30, 300]}), 1 + 9 * (Y == 0)
    fast, slow = (
        tenfold.evaluate(search, X, Y + 0.5, cv=4, sample_weight=weights, engine=engine)
        for engine in ("auto", "refit")
    )
    assert fast.engine == "ridge"
    pd.testing.assert_frame_equal(fast.scores, slow.scores)


def test_a_failure_within_a_nested_search_is_left_to_scikit_learn():
    search = ms.GridSearchCV(KNN, {"n_neighbors": [3, 500]})
    fast, slow = (tenfold.evaluate(search, X, Y, cv=2, engine=e) for e in ("auto", "refit"))
    pd.testing.assert_frame_equal(fast.scores, slow.scores)
    assert "within the search failed" in fast.why_refit


def test_a_subclass_searches_in_its_own_way():
    class OnlySeven(tenfold.GridSearchCV):
        def _run_search(self, evaluate_candidates):
            evaluate_candidates([{"n_neighbors": 7}])

    assert OnlySeven(KNN, K).fit(X, Y).best_params_ == {"n_neighbors": 7}
