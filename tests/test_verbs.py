import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from agreement import awkward_table, logistic
from note_codes import codes
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tenfold
from tenfold import FitError, InputError

X, Y = awkward_table(4, "plain", n_rows=120)
BINARY = (Y == 0).astype(int)
FOLDS = ms.StratifiedKFold(4, shuffle=True, random_state=1)


def test_defaults_are_seeded_shuffled_and_stratified():
    X, y = load_iris(return_X_y=True)
    forest = RandomForestClassifier(3)
    first, second = (tenfold.evaluate(forest, X, y, n_jobs=1) for _ in range(2))
    assert first.scheme == "3 × 10 stratified folds"
    assert first.scores.equals(second.scores)
    assert not first.scores.equals(tenfold.evaluate(forest, X, y, n_jobs=1, random_state=1).scores)
    assert 0.85 < first.estimate().low < first.estimate().value < first.estimate().high <= 1
    assert forest.random_state is None


def test_an_unseeded_splitter_is_seeded_and_left_unchanged():
    splitter = ms.ShuffleSplit(5)
    first, second = (tenfold.evaluate("tree", X, Y, cv=splitter).scores for _ in range(2))
    assert first.equals(second)
    assert splitter.random_state is None


def test_corrected_t_is_computed_from_the_scores():
    result = tenfold.evaluate("logistic", X, Y, cv=FOLDS, level=0.9, method="corrected-t")
    scores, estimate = result.scores["accuracy"], result.estimate("accuracy")
    assert estimate.method == "corrected-t"
    assert estimate.value - estimate.low == pytest.approx(
        2.353363 * scores.std() * (1 / 4 + 1 / 3) ** 0.5
    )


def test_compare_pairs_models_on_resamples_that_are_read_once():
    models = {"a": "logistic", "b": DecisionTreeClassifier(max_depth=1), "twin": "logistic"}
    board = tenfold.compare(models, X, Y, cv=FOLDS.split(X, Y))
    difference = board.difference("a", "b")
    assert list(board) == ["a", "b", "twin"]
    assert difference.value == pytest.approx(
        board["a"].estimate().value - board["b"].estimate().value
    )
    assert difference.low < difference.value < difference.high
    assert (difference.p_value < 0.05) == (difference.low > 0)
    assert (board.difference("a", "twin").value, board.difference("a", "twin").p_value) == (0, 1)
    assert json.loads(json.dumps(board.to_dict()))["models"][1]["engine"] == "tree"
    assert "majority class" in repr(board)


def test_a_failing_model_does_not_stop_the_others():
    board = tenfold.compare([SVC(C=-1), SVC()], X, Y, cv=3)
    assert "'C' parameter" in board["SVC 1"].error
    assert board["SVC 1"].scores.isna().all(axis=None)
    assert board["SVC 2"].estimate().value > 0.5
    assert "fit-failed" in codes(board)
    assert "failed" in repr(board)
    with pytest.raises(FitError, match="'C' parameter"):
        board.difference("SVC 1", "SVC 2")
    with pytest.raises(FitError, match="'C' parameter"):
        tenfold.evaluate(SVC(C=-1), X, Y)


def test_a_metric_that_one_model_lacks_is_noted():
    board = tenfold.compare(["svm", "logistic"], X, Y, cv=3, scoring=["neg_log_loss", "accuracy"])
    assert board["logistic"].estimate().value < 0
    assert codes(board["svm"])[-1] == "score-failed"
    with pytest.raises(InputError, match="no predict_proba"):
        board["svm"].estimate()


def test_a_fold_of_one_class_has_no_auc_and_is_counted():
    y = (np.arange(120) % 40 == 0).astype(int)
    result = tenfold.evaluate("logistic", X, y, cv=5)
    assert result.scores["roc_auc"].isna().sum() == 2
    assert result.estimate("roc_auc").value == pytest.approx(result.scores["roc_auc"].mean())
    assert codes(result) == [
        "rare-class",
        "imbalanced",
        "pooled-score",
        "undefined-score",
    ]


def test_label_metrics_are_pooled_when_test_sets_lack_a_class():
    y = (np.arange(100) % 20 == 0).astype(int)
    scoring = ["recall", "f1", "matthews_corrcoef", "balanced_accuracy"]
    result = tenfold.evaluate("tree", y[:, None], y, scoring=scoring)
    assert [result.estimate(metric).value for metric in scoring] == pytest.approx([1] * 4)
    assert result.summary.baseline.estimates["balanced_accuracy"].value == pytest.approx(0.5)


def test_r2_is_pooled_only_when_test_sets_are_too_small_for_it():
    features, y = load_diabetes(return_X_y=True)
    models = {"a": Ridge(0.1), "b": Ridge(5)}
    board = tenfold.compare(models, features[:50], y[:50], cv=ms.KFold(10))
    expected = [
        metrics.r2_score(y[:50], ms.cross_val_predict(model, features[:50], y[:50], cv=10))
        for model in models.values()
    ]
    assert board["a"].estimate().low < board["a"].estimate().value == pytest.approx(expected[0])
    assert board.difference("a", "b").value == pytest.approx(expected[0] - expected[1])
    assert "pooled-score" in codes(board)
    result = tenfold.evaluate(models["a"], features, y, cv=10)
    assert result.estimate().value == pytest.approx(result.scores["r2"].mean())


def test_ensembles_and_searches_take_weights_and_seeds():
    voters = VotingClassifier([("a", LogisticRegression()), ("b", DecisionTreeClassifier())])
    assert tenfold.evaluate(voters, X, Y, cv=2, sample_weight=1 + BINARY).estimate().value > 0.5
    grid = {"logisticregression": [DecisionTreeClassifier(max_depth=3, random_state=0)]}
    search = ms.GridSearchCV(
        make_pipeline(LogisticRegression()), grid, cv=ms.KFold(2, shuffle=True)
    )
    result = tenfold.evaluate(search, X, BINARY, cv=2, random_state=5)
    assert result.estimate("roc_auc").value > 0.5
    assert result.model.cv.random_state == 5


@pytest.mark.parametrize(
    "recode",
    [
        lambda size: size.map(lambda value: Decimal(str(value))),
        lambda size: (size > 0).map({True: 1, False: "no"}),
        lambda size: (size > 0).astype("Int64").mask(size.index == 3).astype("category"),
    ],
    ids=["decimals", "text and numbers", "nullable categories"],
)
def test_named_models_take_columns_of_objects(recode):
    size = pd.Series(np.random.default_rng(0).normal(size=90))
    frame = pd.DataFrame({"size": recode(size), "other": pd.array(["a", "b", None] * 30, "string")})
    y = pd.cut(size, [-9, 0, 9])
    assert tenfold.evaluate("tree", frame, y, cv=3).estimate().value > 0.95


def test_log_loss_is_finite_when_training_lacks_a_class():
    result = tenfold.evaluate(
        "logistic", X[:10], [1, 1, 1, 1, 1, 2, 2, 2, 2, 3], cv=2, scoring="neg_log_loss"
    )
    assert np.isfinite(result.scores).all(axis=None)


@pytest.mark.parametrize(("positive", "label"), [(None, "rare"), ("usual", "usual")])
def test_the_positive_class_is_the_rarer_unless_chosen(positive, label):
    y, model = (
        np.where(X[:, 0] > np.quantile(X[:, 0], 0.7), "rare", "usual"),
        logistic(C=0.05),
    )
    result = tenfold.evaluate(model, X, y, cv=FOLDS, scoring="f1", positive=positive)
    scorer = metrics.make_scorer(metrics.f1_score, pos_label=label)
    np.testing.assert_allclose(
        result.scores["f1"], ms.cross_val_score(model, X, y, cv=FOLDS, scoring=scorer)
    )
    assert result.summary.positive == label


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_any_scorer_runs_on_either_engine(engine):
    scoring = {"kappa": metrics.make_scorer(metrics.cohen_kappa_score), "ovo": "roc_auc_ovo"}
    result = tenfold.evaluate(LogisticRegression(), X, Y, cv=FOLDS, scoring=scoring, engine=engine)
    expected = ms.cross_validate(LogisticRegression(), X, Y, cv=FOLDS, scoring=scoring)
    assert result.engine == ("logistic" if engine == "auto" else "refit")
    for name in scoring:
        np.testing.assert_allclose(result.scores[name], expected[f"test_{name}"])


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_weights_reach_the_scaler_the_model_and_the_score(engine):
    weights = np.random.default_rng(0).exponential(size=120)
    model = make_pipeline(StandardScaler(), logistic(C=0.1))
    result = tenfold.evaluate(
        model, X, Y, cv=FOLDS, sample_weight=weights, scoring="neg_log_loss", engine=engine
    )
    for (train, test), score in zip(FOLDS.split(X, Y), result.scores["neg_log_loss"], strict=True):
        params = {f"{name}__sample_weight": weights[train] for name in model.named_steps}
        shares = clone(model).fit(X[train], Y[train], **params).predict_proba(X[test])
        assert -score == pytest.approx(
            metrics.log_loss(Y[test], shares, sample_weight=weights[test])
        )


def test_leave_one_out_pools_what_one_row_cannot_give():
    features, y = (part[:40] for part in load_diabetes(return_X_y=True))
    result = tenfold.evaluate(Ridge(0.1), features, y, cv=40, n_jobs=1)
    predicted = ms.cross_val_predict(Ridge(0.1), features, y, cv=ms.LeaveOneOut())
    assert result.estimate("r2").value == pytest.approx(metrics.r2_score(y, predicted))
    assert -result.estimate("neg_root_mean_squared_error").value == pytest.approx(
        metrics.root_mean_squared_error(y, predicted)
    )
    assert codes(result) == []


def test_leave_one_out_pools_probabilities_when_a_fit_lacks_a_class():
    y = np.where(np.arange(120) == 0, 9, Y)
    result = tenfold.evaluate("logistic", X, y, cv="loo", scoring=["top_k_accuracy", "accuracy"])
    assert result.estimate("accuracy").value < result.estimate("top_k_accuracy").value < 1


def test_the_majority_baseline_under_leave_one_out_is_half():
    result = tenfold.evaluate("knn", X, np.arange(120) % 2, cv="loo")
    assert result.summary.baseline.estimates["accuracy"].value == 0.5


@pytest.mark.parametrize("cv", [None, 4, "loo", "split", "bootstrap"])
def test_groups_stay_on_one_side(cv):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 4)
    features = rng.normal(size=(60, 3))[groups] + rng.normal(size=(240, 3)) * 1e-3
    y = rng.integers(2, size=60)[groups]
    model = KNeighborsClassifier(1)
    assert tenfold.evaluate(model, features, y, cv=cv).estimate().value > 0.85
    assert tenfold.evaluate(model, features, y, cv=cv, groups=groups).estimate().value < 0.7


@pytest.mark.parametrize(
    ("cv", "method", "for_a_scorer"),
    [
        (3, "row-variance", "corrected-t"),
        ("loo", "row-variance", None),
        ("forward", "block-bootstrap", None),
        (ms.TimeSeriesSplit(3), "block-bootstrap", None),
        (ms.ShuffleSplit(1), "row-variance", None),
        (tenfold.BootstrapSplit(3, train_size=0.5), "oob", None),
        (list(tenfold.BootstrapSplit(3, random_state=0).split(X)), ".632+", None),
    ],
)
def test_each_scheme_has_its_interval_and_says_where_it_has_none(cv, method, for_a_scorer):
    scoring = {"accuracy": "accuracy", "kappa": metrics.make_scorer(metrics.cohen_kappa_score)}
    result = tenfold.evaluate("tree", X, BINARY, cv=cv, scoring=scoring)
    built_in, other = map(result.estimate, scoring)
    assert 0 < built_in.low < built_in.value < built_in.high <= 1
    assert built_in.method == method
    assert (other.low and other.method) == for_a_scorer
    assert ("no-interval" in codes(result)) == (for_a_scorer is None)


@pytest.mark.parametrize("method", [None, "nested-cv", "optimism"])
def test_a_result_can_be_pickled_and_holds_no_table(method):
    wide = np.random.default_rng(0).normal(size=(60, 2000))
    cv = tenfold.BootstrapSplit(3) if method == "optimism" else 3
    board = tenfold.compare(["knn", "tree"], wide, BINARY[:60], cv=cv, method=method)
    stored = pickle.dumps(board)
    assert pickle.loads(stored).difference("knn", "tree") == board.difference("knn", "tree")
    assert len(stored) < wide.nbytes / 10


def test_a_target_encoder_is_seeded():
    model, levels = make_pipeline(TargetEncoder(), Ridge()), np.arange(120)[:, None] % 20
    first, second = (tenfold.evaluate(model, levels, X[:, 0], cv=2).scores for _ in range(2))
    assert first.equals(second)


@pytest.mark.parametrize(
    ("options", "scheme"),
    [
        ({"method": "nested-cv", "cv": 3}, "3 folds"),
        ({"method": "conservative-z"}, "15 stratified random splits"),
        ({"method": "block-bootstrap"}, "5 forward splits in row order"),
        ({"method": "oob"}, "200 stratified bootstrap resamples"),
    ],
)
def test_a_method_brings_its_scheme(options, scheme):
    result = tenfold.evaluate("knn", X, Y, **options)
    assert (result.scheme, result.estimate().method) == (scheme, options["method"])


def test_a_stack_with_its_default_final_model_is_scored():
    stack = StackingClassifier([("tree", DecisionTreeClassifier(max_depth=2))], cv=2)
    assert tenfold.evaluate(stack, X, BINARY, cv=2).estimate("roc_auc").value > 0.5


def test_named_models_take_every_kind_of_table():
    columns = {
        "size": X[:, 0],
        "kind": np.array(["a", "b", "c"])[(Y + (X[:, 1] > 1)) % 3],
        "big": X[:, 2] > 0,
    }
    frame = pd.DataFrame(columns, index=np.arange(120) % 5)
    expected = tenfold.evaluate("logistic", frame, Y, cv=FOLDS)
    assert expected.engine == "logistic"
    np.testing.assert_allclose(
        expected.scores["accuracy"], ms.cross_val_score(expected.model, frame, Y, cv=FOLDS)
    )
    for table in (
        pl.DataFrame(columns),
        frame.convert_dtypes(),
        frame.astype({"kind": "category"}),
        frame.to_numpy(),
        frame.to_numpy().tolist(),
    ):
        for engine in ("auto", "refit"):
            result = tenfold.evaluate("logistic", table, pl.Series(Y), cv=FOLDS, engine=engine)
            np.testing.assert_allclose(result.scores, expected.scores)
    assert tenfold.evaluate("logistic", sparse.csc_array(X), Y, cv=3).estimate().value > 0.6


@pytest.mark.parametrize("nullable", [False, True])
def test_named_models_fill_gaps_and_bound_a_column_of_many_levels(nullable):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"size": rng.normal(size=400), "code": rng.integers(300, size=400).astype(str)}
    )
    y = frame["size"] > 0
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    board = tenfold.compare(
        ["logistic", "tree"], frame.convert_dtypes() if nullable else frame, y, cv=3
    )
    assert [result.engine for result in board.values()] == ["logistic", "tree"]
    assert min(result.estimate().value for result in board.values()) > 0.9
    assert board["logistic"].model[:-1].fit_transform(frame).shape[1] == 101


def test_documents_and_several_targets_go_through():
    documents, y = ["good fine", "bad poor"] * 10, [1, 0] * 10
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    assert tenfold.evaluate(model, documents, y, cv=2).estimate().value == 1
    assert tenfold.evaluate(Ridge(), X, X[:, :2] * 2, cv=3).estimate("r2").value > 0.99


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (Y, "classification"),
        (Y * 1.0, "classification"),
        (X[:, 0], "regression"),
        (np.arange(120) % 50, "regression"),
    ],
)
def test_the_task_is_inferred_from_the_target(y, task):
    assert tenfold.evaluate("tree", X, y, cv=2).summary.task == task


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": Y[:100]}, "X has 120 rows but y has 100."),
        ({"y": np.ones(120)}, "The target has only one class, 1.0; it needs two or more."),
        ({"y": np.where(Y == 0, np.nan, Y)}, "y is missing in"),
        ({"y": np.where(Y == 0, np.inf, Y)}, "The target has infinite values"),
        ({"y": X[:, 0]}, "fractions"),
        ({"y": np.array(["a", 1] * 60, dtype=object)}, "mixes text and numbers"),
        ({"y": None}, "y must have a value for each row"),
        ({"X": np.where(X[3, 1] == X, np.inf, X)}, "Column 1 has infinite values"),
        ({"X": pd.DataFrame({"a": np.full(120, -np.inf)})}, "Column 'a' has infinite values"),
        ({"X": pl.DataFrame({"a": np.full(120, np.inf)})}, "Column 'a' has infinite values"),
        ({"X": pd.DataFrame({"day": pd.to_timedelta(range(120), "D")})}, "holds durations"),
        ({"X": X[:, :0]}, "no columns"),
        ({"X": X[:, 0]}, "needs X as a table"),
        ({"X": None}, "X must be an array"),
        ({"cv": 121}, r"more folds \(121\) than rows \(120\)"),
        ({"cv": ms.KFold(121)}, "cannot be split this way"),
        ({"cv": 1}, "folds must be 2 or more"),
        ({"cv": 2.5}, "cv must be a number of folds"),
        ({"cv": "bootstap"}, "did you mean 'bootstrap'"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "the same row in both"),
        ({"cv": [([0, 1, 120], [3])]}, "training row 120, but the table has only 120"),
        ({"cv": [([0, 1], [])]}, "no test rows"),
        ({"cv": [([0.5, 1.0], [3])]}, "whole-number positions"),
        ({"cv": iter([])}, "no resamples"),
        ({"cv": ms.LeavePOut(6)}, "the limit is 10,000,000"),
        ({"cv": ms.GroupKFold(2)}, "cannot be split this way"),
        ({"cv": FOLDS, "groups": np.arange(120) % 10}, "rows of one group in both"),
        ({"groups": np.zeros(120)}, "one group"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"scoring": "acuracy"}, "did you mean 'accuracy'"),
        ({"scoring": "r2"}, "no metric for classification"),
        ({"scoring": "f1"}, "try 'f1_macro'"),
        ({"scoring": metrics.f1_score}, "wrap it in make_scorer"),
        ({"scoring": "average_precision", "y": BINARY, "cv": "loo"}, "leave-one-out has only one"),
        ({"scoring": "roc_auc_ovo", "cv": "loo"}, "leave-one-out has only one"),
        ({"cv": ms.KFold}, r"write KFold\(\)"),
        ({"params": [1]}, "params must be a dict"),
        ({"positive": 7, "y": BINARY}, "no class 7"),
        ({"sample_weight": -np.ones(120)}, "non-negative"),
        ({"sample_weight": np.ones(120), "model": "knn"}, "does not take sample_weight"),
        ({"model": "logistc"}, "did you mean 'logistic'"),
        ({"model": SVC}, r"write SVC\(\)"),
        ({"model": 3}, "a name or a scikit-learn estimator"),
        ({"method": "632+"}, r"did you mean '.632\+'"),
        ({"method": ".632+", "cv": 5}, "is for the bootstrap, not for folds"),
        ({"method": "corrected-t", "cv": "bootstrap"}, "not for the bootstrap"),
        ({"method": "corrected-t", "cv": ms.TimeSeriesSplit()}, "not for forward splits"),
        ({"method": ".632", "cv": tenfold.BootstrapSplit(train_size=0.7)}, "as many rows"),
        ({"method": "nested-cv", "cv": "split"}, "three or more folds that test every row"),
        ({"method": "nested-cv", "cv": 2}, "three or more folds"),
        ({"method": "conservative-z", "cv": 2}, "at most a third"),
        ({"threshold": 0.3}, "two classes"),
        ({"threshold": 30, "y": BINARY}, "between 0 and 1"),
        ({"threshold": 0.3, "y": BINARY, "model": "svm"}, "svm gives no probabilities"),
        ({"threshold": 0.3, "y": BINARY, "scoring": lambda m, X, y: 1}, "knows no threshold"),
        ({"level": 95}, "level must be between 0 and 1"),
        ({"engine": "fast"}, "no engine 'fast'"),
        ({"n_jobs": 0}, "number of jobs"),
        ({"random_state": -1}, "seed must be"),
        ({"task": "regression"}, "the models are for classification"),
    ],
)
def test_bad_input_gets_one_clear_sentence(change, message):
    with pytest.raises(InputError, match=message) as caught:
        tenfold.evaluate(**{"model": "logistic", "X": X, "y": Y, **change})
    assert "\n" not in str(caught.value)
