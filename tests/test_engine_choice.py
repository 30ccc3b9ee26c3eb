"""Which engine runs, on which preprocessing, and what `refit` does in parallel."""

import os

import numpy as np
import pandas as pd
import pytest
from agreement import awkward_table, fast_and_refit, fast_fits, make_job, mixed_resamples
from joblib import cpu_count
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

import tenfold
from tenfold.engines.choose import fast_engine

FAMILIES = [
    (LogisticRegression(), "decision_function"),
    (DecisionTreeClassifier(random_state=0, max_features="sqrt"), "predict_proba"),
    (KNeighborsClassifier(weights="distance", algorithm="kd_tree"), "predict_proba"),
    (SVC(tol=1e-6, decision_function_shape="ovo"), "decision_function"),
    (RidgeClassifier(), "decision_function"),
]
X, Y = awkward_table(4, "plain", n_rows=120)


class OwnTree(DecisionTreeClassifier):
    pass


def mixed_frame(seed):
    """Text columns with levels so rare that resamples lack them."""
    rng = np.random.default_rng(seed)
    numbers, y = awkward_table(seed, "plain")
    frame = pd.DataFrame({"size": numbers[:, 0] * 50, "age": numbers[:, 1]})
    frame["town"] = rng.zipf(1.6, len(y)).astype(str)
    frame["kind"] = np.array(["a", "b", None], dtype=object)[(y + rng.integers(2, size=len(y))) % 3]
    return frame.set_axis(rng.integers(9, size=len(y))), y


def encoder():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def is_shared(job):
    return fast_engine([job], 1).groups[0].work is not None


def assert_agrees(model, response, X, y, seed, params=None):
    batch = mixed_resamples(X, y, seed)
    for _, ours, theirs in fast_and_refit(model, X, y, [response], batch, params):
        np.testing.assert_allclose(ours[response], theirs[response], rtol=0, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scale_all", [False, True])
@pytest.mark.parametrize(("final", "response"), FAMILIES, ids=str)
def test_encoding_is_shared_yet_learned_from_each_resample(final, response, scale_all, seed):
    frame, y = mixed_frame(seed)
    numbers = "passthrough" if scale_all else StandardScaler()
    columns = ColumnTransformer([("levels", encoder(), ["town", "kind"])], remainder=numbers)
    model = make_pipeline(columns, *[StandardScaler()] * scale_all, final)
    assert is_shared(make_job(model, frame, y, [response]))
    assert_agrees(model, response, frame, y, seed)


@pytest.mark.parametrize("strategy", ["mean", "median"])
@pytest.mark.parametrize(("final", "response"), FAMILIES, ids=str)
def test_gaps_are_filled_from_each_resample_on_a_shared_encoding(final, response, strategy):
    frame, y = mixed_frame(1)
    frame.iloc[::7, 0] = np.nan
    numbers = make_pipeline(SimpleImputer(strategy=strategy), MinMaxScaler())
    columns = ColumnTransformer([("levels", encoder(), ["town", "kind"])], remainder=numbers)
    for model, table in (
        (make_pipeline(columns, final), frame),
        (make_pipeline(*numbers, final), frame[["size", "age"]]),
    ):
        assert is_shared(make_job(model, table, y, [response]))
        assert_agrees(model, response, table, y, 1)


@pytest.mark.parametrize("scaler", [MinMaxScaler((-1, 1)), RobustScaler()], ids=str)
@pytest.mark.parametrize(("final", "response"), FAMILIES, ids=str)
def test_the_other_scalers_are_shared_too(final, response, scaler):
    model = make_pipeline(scaler, final)
    assert is_shared(make_job(model, X, Y, [response]))
    assert_agrees(model, response, X, Y, 0)


@pytest.mark.parametrize(("final", "response"), FAMILIES, ids=str)
def test_other_transformers_are_refitted_before_the_fast_solver(final, response):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    model = make_pipeline(SimpleImputer(), PCA(3), final)
    name = model.steps[-1][0]
    weights = {} if "neighbors" in name else {f"{name}__sample_weight": 1 + np.arange(120) % 3}
    assert_agrees(model, response, gappy, Y, 0, weights)


@pytest.mark.filterwarnings("ignore")
def test_a_transformer_whose_training_output_differs_keeps_scikit_learns_scores():
    frame, y = mixed_frame(0)
    model = make_pipeline(TargetEncoder(cv=2, random_state=0), LogisticRegression())
    options = {"cv": 3, "scoring": "neg_log_loss"}
    fast, slow = (
        tenfold.evaluate(model, frame[["town"]], y, engine=e, **options) for e in ("auto", "refit")
    )
    assert fast.engine == "logistic"
    np.testing.assert_allclose(fast.scores, slow.scores)


@pytest.mark.parametrize(
    ("model", "features", "options", "reason"),
    [
        (OwnTree(), X, {}, "no fast engine for OwnTree"),
        (DecisionTreeClassifier(ccp_alpha=0.1), X, {}, "ccp_alpha=0.1"),
        (LogisticRegression(solver="newton-cg"), X, {}, "solver='newton-cg'"),
        (KNeighborsClassifier(p=1), X, {}, "p=1"),
        (SVC(kernel="sigmoid"), X, {}, "kernel='sigmoid'"),
        (SVC(tol=0.5), X, {}, "tol=0.5"),
        (SVC(kernel="precomputed"), X @ X.T, {}, "precomputed"),
        (SVC(), sparse.coo_array(X), {}, "sparse"),
        (make_pipeline(OneHotEncoder(handle_unknown="ignore"), SVC()), X.round(), {}, "sparse"),
        (SVC(), X, {"scoring": lambda model, X, y: len(model.support_)}, "fitted estimator"),
        (DecisionTreeClassifier(), X, {"params": {"check_input": True}}, "check_input"),
        (SVC(), X, {"engine": "refit"}, "asked for"),
    ],
)
def test_the_result_says_why_refit_ran(model, features, options, reason):
    result = tenfold.evaluate(model, features, Y, cv=3, n_jobs=1, **options)
    assert result.engine == "refit"
    assert reason in result.why_refit
    assert result.scores.notna().all(axis=None)


def test_a_function_that_picks_columns_sees_only_training_rows():
    rng = np.random.default_rng(0)
    noise, y = (
        pd.DataFrame(rng.normal(size=(100, 500))).add_prefix("c"),
        pd.Series(np.arange(100) % 2),
    )

    def best(frame):
        return list(frame.corrwith(y[frame.index]).abs().nlargest(20).index)

    model = make_pipeline(
        ColumnTransformer([("best", StandardScaler(), best)]), LogisticRegression()
    )
    assert tenfold.evaluate(model, noise, y, cv=5, n_jobs=1).estimate().value < 0.65


@pytest.mark.parametrize(
    ("model", "column", "dtype"),
    [
        (LogisticRegression(), 20240101 + np.arange(120) % 28, np.float32),
        (LogisticRegression(), 20240101 + np.arange(120) % 28, np.float64),
        (KNeighborsClassifier(algorithm="brute"), 1.7e9 + np.arange(120) % 4 * 86400, np.float64),
        (SVC(gamma="auto"), 1.7e9 + np.arange(120) % 4 * 86400, np.float64),
        (make_pipeline(StandardScaler(), SVC()), np.full(120, 1.7e17 + 12345), np.float64),
    ],
    ids=["logistic float32", "logistic", "knn", "svm", "scaler"],
)
def test_a_raw_date_column_gets_the_score_that_scikit_learn_really_gives(model, column, dtype):
    features = np.column_stack([X, column]).astype(dtype)
    fast, slow = (
        tenfold.evaluate(model, features, Y > 0, cv=4, engine=e) for e in ("auto", "refit")
    )
    assert fast.scores.equals(slow.scores)


def test_a_declined_resample_is_refitted_in_its_place():
    order = np.argsort(Y, kind="stable")
    pairs = [(order[::2], order[1::2]), (order[:5], order[5:]), (order[1::2], order[::2])]
    fast, slow = (
        tenfold.evaluate(LogisticRegression(), X, Y, cv=pairs, engine=e) for e in ("auto", "refit")
    )
    assert fast.engine == "logistic"
    assert fast.scores["accuracy"].isna().tolist() == [False, True, False]
    np.testing.assert_allclose(fast.scores, slow.scores)
    assert {note.code for note in fast.notes} >= {"fit-failed", "partly-refit"}


@pytest.mark.parametrize(("final", "response"), FAMILIES, ids=str)
def test_results_do_not_depend_on_threads_or_other_resamples(final, response):
    job = make_job(make_pipeline(StandardScaler(), final), X, Y, [response])
    batch = mixed_resamples(X, Y, 0)
    # Leave-one-out, which comes last, never shares a batch with another scheme.
    engine = fast_engine([job], 3)
    together = engine.run(batch[:-2])[0] + engine.run(batch[-2:])[0]
    for resample, fit in zip(batch, together, strict=True):
        (alone,) = fast_fits(job, 1, [resample])
        np.testing.assert_array_equal(alone.test.responses[response], fit.test.responses[response])


@pytest.mark.parametrize(("final", "response"), FAMILIES, ids=str)
def test_read_only_strided_input_is_left_untouched(final, response):
    features = np.asfortranarray(np.repeat(X, 2, axis=0))[::2]
    features.flags.writeable = False
    model = make_pipeline(StandardScaler(copy=False), final)
    scores = tenfold.evaluate(model, features, Y, cv=3).scores
    assert scores.equals(tenfold.evaluate(model, X.copy(), Y, cv=3).scores)
    np.testing.assert_array_equal(features, X)


class ThreadCounter(ClassifierMixin, BaseEstimator):
    def __init__(self, n_jobs=-1):
        self.n_jobs = n_jobs

    def fit(self, X, y):
        self.pid_ = os.getpid()
        self.threads_ = max(pool["num_threads"] for pool in threadpool_info())
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


def test_refit_workers_share_the_cores_between_them():
    scoring = {
        "pid": lambda model, X, y: model.pid_,
        "library threads": lambda model, X, y: model.threads_,
        "own threads": lambda model, X, y: model.n_jobs,
    }
    large, y = np.zeros((300_000, 1)), np.arange(300_000) % 2
    scores = tenfold.evaluate(ThreadCounter(), large, y, cv=4, scoring=scoring, n_jobs=2).scores
    share = max(1, cpu_count() // 2)
    assert os.getpid() not in scores["pid"].tolist()
    assert scores["library threads"].max() <= share
    assert (scores["own threads"] == share).all()


def test_the_baseline_is_the_prior_classifier():
    result = tenfold.evaluate(DummyClassifier(), X, Y, cv=4, scoring=["accuracy", "neg_log_loss"])
    for metric, estimate in result.summary.baseline.estimates.items():
        assert estimate.value == pytest.approx(result.estimate(metric).value)


@pytest.mark.parametrize("selects", [False, True])
def test_an_unfinished_fit_still_warns_behind_an_imputer(selects):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    steps = [SimpleImputer(), *[SelectKBest(f_regression, k=2)] * selects]
    model = make_pipeline(*steps, Lasso(1e-6, max_iter=1, tol=1e-12))
    result = tenfold.evaluate(model, gappy, X[:, 0] + Y, cv=3)
    assert result.engine == "lasso"
    assert "not-converged" in {note.code for note in result.notes}
