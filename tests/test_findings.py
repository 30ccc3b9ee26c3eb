"""The report by class, thresholds, and the notes on what would fool a user."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from note_codes import codes
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier

import tenfold

DATA = Path(__file__).parents[2] / "shared" / "data"
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
SIGNAL = 1.5 * X[:, 0] + RNG.logistic(size=300)
Y = np.where(SIGNAL > 0.8, "yes", "no")
FOLDS = ms.StratifiedKFold(4, shuffle=True, random_state=0)


def message(result, code):
    (found,) = [note.message for note in result.notes if note.code == code]
    return found


@pytest.mark.parametrize("weights", [None, RNG.integers(1, 4, 300)])
def test_the_report_by_class_is_scikit_learns_on_held_out_predictions(weights):
    y, model = np.digitize(SIGNAL, [-1, 1]) * 10, LogisticRegression()
    result = tenfold.evaluate(model, X, y, cv=FOLDS, sample_weight=weights, scoring="neg_log_loss")
    predicted = ms.cross_val_predict(model, X, y, cv=FOLDS, params={"sample_weight": weights})
    np.testing.assert_allclose(
        result.confusion, metrics.confusion_matrix(y, predicted, sample_weight=weights)
    )
    np.testing.assert_allclose(
        result.per_class.T,
        metrics.precision_recall_fscore_support(y, predicted, average=None, sample_weight=weights),
    )
    assert result.per_class.index.tolist() == result.confusion.columns.tolist() == [0, 10, 20]


@pytest.mark.parametrize("cv", [None, tenfold.BootstrapSplit(30), "loo"])
def test_a_row_that_is_tested_again_counts_once(cv):
    result = tenfold.evaluate("knn", X, Y, cv=cv)
    assert result.confusion.sum(axis=1).to_dict() == pytest.approx(
        pd.Series(Y).value_counts().to_dict()
    )


def test_calibration_tells_honest_probabilities_from_bold_ones():
    board = tenfold.compare(["logistic", "knn", "svm"], X, Y, cv=FOLDS)
    shares = ms.cross_val_predict(board["logistic"].model, X, Y, cv=FOLDS, method="predict_proba")
    honest = board["logistic"].calibration
    assert -honest["neg_brier_score"].value == pytest.approx(
        np.mean((shares[:, 1] - (Y == "yes")) ** 2)
    )
    assert honest["calibration_slope"].low < 1 < honest["calibration_slope"].high
    assert honest["calibration_intercept"].low < 0 < honest["calibration_intercept"].high
    assert board["knn"].calibration["calibration_slope"].high < 0.7
    assert not board["svm"].calibration
    assert "calibration slope" in repr(board["logistic"])


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_threshold_gives_the_scores_of_the_model_that_is_returned(positive):
    options = {"cv": FOLDS, "scoring": "recall", "positive": positive}
    result = tenfold.evaluate("logistic", X, Y, threshold=0.2, **options)
    scorer = metrics.make_scorer(metrics.recall_score, pos_label=positive)
    np.testing.assert_allclose(
        result.scores["recall"], ms.cross_val_score(result.model, X, Y, cv=FOLDS, scoring=scorer)
    )
    assert result.estimate().value > tenfold.evaluate("logistic", X, Y, **options).estimate().value
    assert result.per_class.loc[positive, "recall"] == pytest.approx(
        result.estimate().value, abs=0.01
    )
    assert result.engine == "logistic"


def test_the_baseline_meets_the_threshold_too():
    result = tenfold.evaluate("logistic", X[:, 1:], Y, threshold=0.1, scoring="f1", cv=3)
    assert "no-better-than-baseline" in codes(result)


def test_a_rare_class_is_not_ranked_by_accuracy():
    y = np.sort(SIGNAL)[-20] <= SIGNAL
    models = {"never": DummyClassifier(), "finds": LogisticRegression(class_weight="balanced")}
    board = tenfold.compare(models, X, y)
    assert board["never"].estimate("accuracy").value > board["finds"].estimate("accuracy").value
    assert board.verdict == "By ROC AUC, finds is better than never."
    assert "6.7% of the rows" in message(board, "imbalanced")
    assert "never is not clearly better" in message(board, "no-better-than-baseline")
    assert "no-better-than-baseline" not in codes(board["finds"])


def test_folds_are_few_enough_to_hold_a_rare_class():
    result = tenfold.evaluate("logistic", X, np.sort(SIGNAL)[-7] <= SIGNAL)
    assert result.scheme == "3 × 7 stratified folds"
    assert result.scores["roc_auc"].notna().all()
    assert "rare-class" in codes(result)


def test_precision_is_pooled_when_folds_have_few_positives():
    y, cv = X[:, 0] + X[:, 1] / 3 > 1.7, ms.StratifiedKFold(10)
    result = tenfold.evaluate(LogisticRegression(), X, y, cv=cv, scoring="precision")
    pooled = metrics.precision_score(y, ms.cross_val_predict(LogisticRegression(), X, y, cv=cv))
    assert (
        result.scores["precision"].mean() + 0.1 < result.estimate().value == pytest.approx(pooled)
    )


def test_a_near_perfect_score_and_its_column_are_noted():
    frame = pd.DataFrame({"size": X[:, 0], "billed": (Y == "yes") + X[:, 1] / 100})
    board = tenfold.compare(["tree", "logistic"], frame, Y, cv=3)
    assert "tree and logistic" in message(board, "near-perfect")
    assert "'billed'" in message(board, "leaky-column")


def test_each_fault_is_said_once_for_all_models():
    models = {name: LogisticRegression(max_iter=1) for name in "ab"}
    board = tenfold.compare(models, X, Y, cv=3)
    assert "a (3 of 3 fits) and b (3 of 3 fits)" in message(board, "not-converged")


def test_duplicates_are_noted_for_the_models_that_they_flatter():
    rows = np.tile(np.arange(300), 2)
    board = tenfold.compare(["logistic", "tree"], X[rows], Y[rows], cv=5)
    assert message(board, "duplicate-rows").startswith("300 of 600 rows repeat")
    assert "tree from 1 to 0.6" in message(board, "duplicate-rows")
    assert "duplicate-rows" not in codes(board["logistic"])
    assert "duplicate-rows" not in codes(tenfold.evaluate("tree", X[rows], Y[rows], groups=rows))


def test_a_class_that_was_oversampled_beforehand_is_noted():
    y = np.sort(SIGNAL)[-20] <= SIGNAL
    rows = np.concatenate([np.flatnonzero(~y), np.repeat(np.flatnonzero(y), 14)])
    assert "duplicate-rows" in codes(tenfold.evaluate("tree", X[rows], y[rows], cv=5))


def test_rows_that_are_alike_by_nature_are_not_duplicates():
    assert "duplicate-rows" not in codes(tenfold.evaluate("tree", np.sign(X), Y, cv=5))


@pytest.mark.parametrize(("cv", "is_noted"), [(3, False), (tenfold.BootstrapSplit(3), True)])
def test_early_stopping_is_noted_where_it_can_part_copies(cv, is_noted):
    result = tenfold.evaluate(SGDClassifier(early_stopping=True), X, Y, cv=cv)
    assert ("hidden-split" in codes(result)) == is_noted


@pytest.mark.skipif(not DATA.exists(), reason="needs the real tables")
@pytest.mark.parametrize(
    ("table", "code", "column"),
    [("monica", "leaky-column", "hosp"), ("toenail", "possible-groups", "patientID")],
)
def test_real_tables_that_would_fool_a_user(table, code, column):
    frame = pd.read_csv(DATA / f"{table}.csv.gz")
    y = frame.pop("outcome")
    assert column in message(tenfold.evaluate("tree", frame, y, cv=3), code)
