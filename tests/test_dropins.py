import inspect
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from agreement import awkward_table
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.metrics import fbeta_score, get_scorer_names, make_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tenfold
from tenfold.tasks.dropin_call import Call

FUNCTIONS = ["cross_val_score", "cross_validate", "cross_val_predict"]
X, Y = awkward_table(4, "plain", n_rows=90)
BINARY = (Y > 0).astype(int)
WORDS = np.array(["no", "yes"])[BINARY]
RARE = np.where(np.arange(90) == 0, Y.max() + 1, Y)
LOGISTIC, TREE = LogisticRegression(), DecisionTreeClassifier(random_state=0)


def outcome(function, *arguments, **options):
    """The result or the error, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = error
    return result, Counter(warning.category for warning in caught)


def assert_equal(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, Exception):
        assert str(ours) == str(theirs)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        for key in theirs.keys() - {"fit_time", "score_time"}:
            assert_equal(ours[key], theirs[key])
    elif isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_equal(*pair)
    else:
        assert ours.dtype == theirs.dtype
        check = (
            np.testing.assert_allclose if ours.dtype.kind == "f" else np.testing.assert_array_equal
        )
        check(ours, theirs, strict=True, **({"atol": 1e-6} if ours.dtype.kind == "f" else {}))


@pytest.fixture
def same(monkeypatch):
    """Checks a call against scikit-learn's, and says whether it stayed on the fast path."""
    delegated, delegate = [], Call.delegate
    monkeypatch.setattr(Call, "delegate", lambda *a, **k: delegated.append(1) or delegate(*a, **k))

    def check(name, *arguments, **options):
        delegated.clear()
        ours, our_warnings = outcome(getattr(tenfold, name), *arguments, **options)
        theirs, their_warnings = outcome(getattr(ms, name), *arguments, **options)
        assert_equal(ours, theirs)
        assert our_warnings == their_warnings
        return "delegated" if delegated else "fast"

    return check


def test_lasso_on_diabetes():
    X, y = load_diabetes(return_X_y=True)
    scores = tenfold.cross_val_score(Lasso(), X[:150], y[:150], cv=3)
    assert scores.round(4).tolist() == [0.3315, 0.0802, 0.0353]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures(name):
    def shape(function):
        return [
            (p.name, p.kind, repr(p.default))
            for p in inspect.signature(function).parameters.values()
        ]

    assert shape(getattr(tenfold, name)) == shape(getattr(ms, name))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("model", [LOGISTIC, TREE, KNeighborsClassifier(), SVC(tol=1e-6)], ids=str)
def test_the_four_families_take_the_fast_path(same, name, model):
    frame = pd.DataFrame(X, index=np.arange(90) % 7)
    assert same(name, model, X.tolist(), Y.tolist()) == "fast"
    assert (
        same(name, make_pipeline(StandardScaler(), model), frame, pd.Series(WORDS), cv=3) == "fast"
    )


@pytest.mark.parametrize(
    "y", [BINARY, BINARY + 1, WORDS, Y, RARE], ids=["0/1", "1/2", "words", "many", "rare"]
)
def test_every_named_scorer(same, y):
    paths = Counter(
        same("cross_val_score", LOGISTIC, X, y, scoring=name, cv=ms.KFold(3))
        for name in get_scorer_names()
    )
    assert paths["fast"] > 20


def test_undefined_scores_keep_their_nans_and_warnings(same):
    scoring = ["roc_auc", "precision", "balanced_accuracy", "matthews_corrcoef"]
    assert same("cross_validate", TREE, X, BINARY, scoring=scoring, cv=ms.LeaveOneOut()) == "fast"


def test_training_scores_indices_weights_and_made_scorers(same):
    scoring = {"f2": make_scorer(fbeta_score, beta=2, pos_label="no"), "loss": "neg_log_loss"}
    options = {"return_train_score": True, "return_indices": True, "scoring": scoring}
    params = {"sample_weight": np.arange(90) % 3}
    cv = tenfold.BootstrapSplit(3, random_state=0)
    for model in (LOGISTIC, TREE):
        assert same("cross_validate", model, X, WORDS, params=params, cv=cv, **options) == "fast"


@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba", "decision_function"])
def test_prediction_methods(same, method):
    cv = ms.KFold(4, shuffle=True, random_state=0)
    assert same("cross_val_predict", LOGISTIC, X, WORDS, cv=cv, method=method) == "fast"
    assert same("cross_val_predict", LOGISTIC, X, Y, cv=ms.LeaveOneOut(), method=method) == "fast"
    assert same("cross_val_predict", LOGISTIC, X, RARE, cv=cv, method=method) == "delegated"


def test_a_fit_that_stops_short_warns_as_in_scikit_learn(same):
    assert same("cross_val_score", LOGISTIC, *load_breast_cancer(return_X_y=True), cv=3) == "fast"


def test_a_warning_from_the_splitter_is_given_once(same):
    assert same("cross_val_score", TREE, X, RARE) == "fast"
    assert same("cross_val_score", TREE, X, RARE, scoring="neg_log_loss") == "delegated"


@pytest.mark.parametrize(
    ("model", "features", "y", "options"),
    [
        (LOGISTIC, sparse.csr_array(X), Y, {}),
        (LOGISTIC, np.where(X > 2, np.nan, X), Y, {}),
        (TREE, np.where(X > 2, np.inf, X), Y, {}),
        (TREE, X, Y[:50], {}),
        (TREE, X, Y + 0.5, {}),
        (TREE, X, np.column_stack([Y, BINARY]), {}),
        (TREE, X, None, {}),
        (TREE, X[:, 0], Y, {}),
        (TREE, X, Y, {"cv": "ten"}),
        (TREE, X, Y, {"cv": 1000}),
        (TREE, X, Y, {"groups": [1, 2]}),
        (TREE, X, Y, {"cv": []}),
        (TREE, X, Y, {"cv": [([0, 1, 500], [2])]}),
        (TREE, X, Y, {"scoring": "acuracy"}),
        (TREE, X, Y, {"scoring": ["accuracy", "f1_macro"]}),
        (TREE, X, Y, {"scoring": lambda model, X, y: float(model.get_depth())}),
        (TREE, X, Y, {"params": {"sample_weight": [1, 2]}}),
        (LogisticRegression(C=-1), X, Y, {}),
        (LOGISTIC, X, np.arange(90) < 10, {"cv": ms.KFold(3)}),
        (LOGISTIC, X, np.arange(90) < 10, {"cv": ms.KFold(3), "error_score": "raise"}),
        (KNeighborsClassifier(80), X, Y, {}),
        (SVC(), X, Y, {"scoring": "neg_log_loss"}),
        (KMeans(2, random_state=0), X, None, {}),
        ("tree", X, Y, {}),
    ],
)
def test_irregular_calls_end_as_in_scikit_learn(same, model, features, y, options):
    assert same("cross_val_score", model, features, y, **options) == "delegated"


def test_splits_survive_a_change_of_path():
    y = np.arange(90) == 3

    def scores(function, make_cv):
        with pytest.warns(Warning, match="fits failed"):
            return function(LOGISTIC, X, y, cv=make_cv())

    for make_cv in (
        lambda: ms.KFold(3).split(X),
        lambda: ms.KFold(9, shuffle=True, random_state=np.random.RandomState(0)),
    ):
        np.testing.assert_allclose(
            scores(tenfold.cross_val_score, make_cv), scores(ms.cross_val_score, make_cv)
        )


def test_estimators_are_returned_fitted():
    result = tenfold.cross_validate(TREE, X, Y, cv=3, return_estimator=True)
    assert [tree.n_features_in_ for tree in result["estimator"]] == [X.shape[1]] * 3


@pytest.mark.parametrize("name", FUNCTIONS)
def test_leave_one_out_keeps_its_order_when_some_rows_need_a_fit_of_their_own(
    same, name, monkeypatch
):
    monkeypatch.setattr("tenfold.resampling.batches._MOST_SINGLE_ROWS", 16)
    # Without one of these rows a column is constant, which the block of left-out rows declines.
    features = np.column_stack([X[:40], np.eye(40)[:, [0, 7, 8, 15, 39]]])
    model, y = make_pipeline(StandardScaler(), Lasso(0.05)), X[:40, 0] + Y[:40]
    options = {} if "predict" in name else {"scoring": "neg_mean_squared_error"}
    assert same(name, model, features, y, cv=ms.LeaveOneOut(), **options) == "fast"
