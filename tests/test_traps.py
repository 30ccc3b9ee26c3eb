"""Inputs on which resampling tools commonly give a wrong number."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import tenfold
from tenfold.inference.pair_out import _pairs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = X[:, 0] + RNG.normal(size=40)


@pytest.mark.parametrize(
    ("model", "y", "metric"),
    [(Ridge(), Y, "explained_variance"), (Ridge(), Y, "r2"), (LogisticRegression(), Y > 0.5, "f1")],
)
def test_leave_one_out_scores_all_rows_together(model, y, metric):
    estimate = tenfold.evaluate(model, X, y, cv="loo", scoring=metric).estimate()
    predicted = ms.cross_val_predict(model, X, y, cv=ms.LeaveOneOut())
    assert estimate.value == pytest.approx(getattr(metrics, f"{metric}_score")(y, predicted))
    assert estimate.low < estimate.value < estimate.high <= 1


def test_leave_one_out_auc_of_the_class_shares_is_half():
    model, y = DummyClassifier(strategy="prior"), np.arange(10) % 2
    shares = ms.cross_val_predict(model, X[:10], y, cv=ms.LeaveOneOut(), method="predict_proba")
    assert metrics.roc_auc_score(y, shares[:, 1]) == 0
    assert tenfold.evaluate(model, X[:10], y, cv="loo", scoring="roc_auc").estimate().value == 0.5


@pytest.mark.parametrize("model", ["logistic", "svm"])
def test_leave_one_out_auc_ranks_the_two_rows_of_each_pair(model):
    y = (Y > 0).astype(int)
    result = tenfold.evaluate(model, X, y, cv="loo", scoring="roc_auc")
    pairs = [(np.setdiff1d(np.arange(40), p), p) for p in _pairs(y, np.random.default_rng(0))]
    expected = ms.cross_val_score(result.model, X, y, cv=pairs, scoring="roc_auc").mean()
    assert result.estimate().low < result.estimate().value == pytest.approx(expected)
    assert "40 pairs" in result.method


@pytest.mark.parametrize("sizes", [(5, 5), (2, 2), (1, 6), (4, 6), (3, 50)])
def test_pairs_are_distinct_and_use_every_row(sizes):
    y = np.repeat([0, 1], sizes)
    pairs = _pairs(y, np.random.default_rng(0))
    assert len(np.unique(pairs, axis=0)) == len(pairs) == min(sum(sizes), np.prod(sizes))
    assert (y[pairs].sum(axis=1) == 1).all()
    assert set(pairs.ravel()) == set(range(len(y)))


def test_a_fold_of_one_class_is_left_out_for_every_model():
    y = np.array([0] * 10 + [0, 1] * 15)
    board = tenfold.compare(["logistic", "tree"], X, y, cv=ms.KFold(4), scoring="roc_auc")
    for result in board.values():
        assert result.estimate().value == pytest.approx(result.scores["roc_auc"][1:].mean())
    (note,) = [note for note in board.notes if note.code == "undefined-score"]
    assert "1 of 4" in note.message


@pytest.mark.parametrize(("positive", "printed"), [(None, "yes"), ("no", "no")])
def test_text_labels_have_one_positive_class_and_auc_from_scores(positive, printed):
    y, cv, model = np.where(Y > 0.3, "yes", "no"), ms.StratifiedKFold(2), LogisticRegression()
    result = tenfold.evaluate(model, X, y, cv=cv, scoring=["f1", "roc_auc"], positive=positive)
    scoring = {"f1": metrics.make_scorer(metrics.f1_score, pos_label=printed), "roc_auc": "roc_auc"}
    expected = ms.cross_validate(model, X, y, cv=cv, scoring=scoring)
    np.testing.assert_allclose(result.scores.T, [expected[f"test_{name}"] for name in scoring])
    assert f"positive class {printed}" in repr(result)


def test_rows_go_by_position_and_columns_keep_their_names_and_types():
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(["a", "b"] * 20)})
    seen = []
    columns = make_column_transformer(("passthrough", ["size"]), (OneHotEncoder(), ["kind"]))
    spy = FunctionTransformer(lambda part: seen.append(part.dtypes.to_dict()) or part)
    model, index = make_pipeline(spy, columns, Ridge()), [10, 5, 5, 7] * 10
    expected = tenfold.evaluate(model, frame, Y, cv=2, n_jobs=1)
    found = tenfold.evaluate(model, frame.set_axis(index), pd.Series(Y, index), cv=2, n_jobs=1)
    assert found.scores.equals(expected.scores)
    assert seen == [frame.dtypes.to_dict()] * 8


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cv": "loo"},
        {"cv": "bootstrap"},
        {"method": "corrected-t"},
        {"method": "nested-cv", "cv": 3},
    ],
    ids=str,
)
def test_35_right_out_of_35_claims_no_certainty(options):
    y = np.arange(35) % 2
    result = tenfold.evaluate("tree", y[:, None], y, scoring=["accuracy", "roc_auc"], **options)
    # Wilson's lower limit is 35 / (35 + 1.96²).
    accuracy, auc = result.estimate("accuracy"), result.estimate("roc_auc")
    assert (accuracy.value, accuracy.low, accuracy.high) == pytest.approx((1, 0.901, 1), abs=1e-3)
    assert 0.8 < auc.low < 0.95


def test_iris_sorted_by_class_scores_as_it_does_shuffled():
    features, y = load_iris(return_X_y=True)
    rows = np.random.default_rng(0).permutation(150)
    as_sorted = tenfold.evaluate("logistic", features, y, cv=3).estimate()
    shuffled = tenfold.evaluate("logistic", features[rows], y[rows], cv=3).estimate()
    assert (as_sorted.low, as_sorted.value) == pytest.approx(
        (shuffled.low, shuffled.value), abs=0.03
    )


def test_selection_from_2000_noise_columns_happens_inside_each_resample():
    y, honest, leaky = np.arange(60) % 2, [], []
    for seed in range(4):
        noise = np.random.default_rng(seed).normal(size=(60, 2000))
        model = make_pipeline(SelectKBest(k=20), LogisticRegression())
        honest.append(tenfold.evaluate(model, noise, y, cv=5, n_jobs=1).estimate().value)
        selected = SelectKBest(k=20).fit_transform(noise, y)
        leaky.append(tenfold.evaluate(LogisticRegression(), selected, y, cv=5).estimate().value)
    assert np.mean(honest) == pytest.approx(0.5, abs=0.1)
    assert np.mean(leaky) > 0.85


def test_a_model_that_fails_wherever_a_second_class_is_tested_has_no_score():
    board = tenfold.compare(["logistic", "tree"], X, np.arange(40) == 7)
    assert "class" in board["logistic"].error
    assert board["tree"].estimate("balanced_accuracy").value <= 0.5


@pytest.mark.parametrize("cv", [None, 10])
def test_r2_without_a_signal_is_not_surely_negative(cv):
    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        features, y = rng.normal(size=(300, 1)), rng.normal(size=300)
        model = Ridge().fit(features, y)
        truth = -(model.coef_[0] ** 2 + model.intercept_**2)
        estimate = tenfold.evaluate(Ridge(), features, y, cv=cv, scoring="r2", n_jobs=1).estimate()
        found.append((estimate.low < truth < estimate.high, estimate.value - truth))
    held, bias = np.mean(found, axis=0)
    assert held >= 0.85
    assert (abs(bias) < 0.015) == (cv is None)


class Echo(DummyClassifier):
    def predict(self, X):
        return X[:, 0]


class Flaky(Ridge):
    """Fails unless the first row of the table, and the one with the largest target, train it."""

    def fit(self, X, y):
        if y[0] != Y[0] or y.max() < Y.max():
            raise ValueError("no luck")
        return super().fit(X, y)


@pytest.mark.parametrize(
    "options", [{"cv": "loo"}, {"cv": 20}, {"cv": 5, "method": "nested-cv"}], ids=str
)
def test_failed_fits_do_not_set_a_model_apart_from_itself(options):
    board = tenfold.compare({"a": Ridge(), "b": Flaky()}, X, Y, engine="refit", n_jobs=1, **options)
    assert board["a"].estimate().value != board["b"].estimate().value
    for metric in board.summary.metrics:
        assert board.difference("a", "b", metric).value == 0
    assert "cannot be told apart" in board.verdict


def test_a_few_heavy_rows_count_in_full():
    y, weights = (X[:, 0] > 0).astype(int), np.where(np.arange(40) < 2, 19, 1)
    features = np.where(weights > 1, 1 - y, y)[:, None]
    result = tenfold.evaluate(Echo(), features, y, sample_weight=weights, cv=10)
    assert result.scores["accuracy"].mean() > 0.8
    assert result.estimate("accuracy").value == pytest.approx(0.5)


def test_test_rows_of_no_weight_give_no_score():
    weights, y = (np.arange(40) < 12) * 1.0, np.arange(40) % 2
    result = tenfold.evaluate("logistic", X, y, time=np.arange(40), sample_weight=weights)
    assert not result.summary.models[0].estimates


def test_a_metric_that_no_test_set_has_does_not_rank():
    groups = np.arange(40) // 4
    board = tenfold.compare(["knn", "tree"], X, groups == 0, groups=groups, cv="loo")
    assert (board.summary.metrics[0], board.summary.ranked_by) == ("roc_auc", "balanced_accuracy")


@pytest.mark.parametrize("cv", [10, "loo"])
def test_a_scorer_that_cannot_be_pooled_is_noted(cv):
    result = tenfold.evaluate(Ridge(), X, Y, cv=cv, scoring=lambda model, X, y: y.max(), n_jobs=1)
    assert "small-test-sets" in [note.code for note in result.notes]
    assert result.estimate().method != "pooled"


def test_several_targets_get_folds_large_enough_to_score():
    result = tenfold.evaluate(Ridge(), X, np.column_stack([Y, 2 * Y]))
    alone = tenfold.evaluate(Ridge(), X, Y).estimate().value
    assert result.estimate().value == pytest.approx(alone, abs=0.2)
    assert result.estimate().high <= 1


@pytest.mark.parametrize("positive", [False, True])
def test_likelihood_ratios_follow_the_positive_class(positive):
    y, scoring = (
        Y > 0,
        ["positive_likelihood_ratio", "neg_negative_likelihood_ratio", "specificity"],
    )
    options = {"cv": ms.KFold(5), "scoring": scoring, "positive": positive}
    result = tenfold.evaluate(LogisticRegression(), X, y, **options)
    predicted = ms.cross_val_predict(LogisticRegression(), X, y, cv=ms.KFold(5))
    expected = metrics.class_likelihood_ratios(y == positive, predicted == positive)
    assert [abs(result.estimate(name).value) for name in scoring[:2]] == pytest.approx(expected)
    recall = metrics.make_scorer(metrics.recall_score, pos_label=not positive)
    np.testing.assert_allclose(
        result.scores["specificity"],
        ms.cross_val_score(LogisticRegression(), X, y, cv=ms.KFold(5), scoring=recall),
    )
