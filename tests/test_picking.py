"""A winner's score, corrected for its having been picked."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_diabetes
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedStratifiedKFold

import tenfold
from tenfold.inference import picking


class Column(ClassifierMixin, BaseEstimator):
    """Predicts one column of X, whatever it was trained on."""

    def __init__(self, place=0):
        self.place = place

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.place]


def guesses(seed, n_rows=60, n_columns=12):
    rng = np.random.default_rng(seed)
    return rng.integers(2, size=(n_rows, n_columns)), np.arange(n_rows) % 2


def pick_a_column(X, y, **options):
    options = {"cv": KFold(3), "scoring": "accuracy", "n_jobs": 1, **options}
    return tenfold.tune(Column(), {"place": range(X.shape[1])}, X, y, refit=False, **options)


def plain_correction(is_right, units, allowances=None, n_draws=6000):
    """Pick on the drawn units, score on the others, and average."""
    rng, scores, n_units = np.random.default_rng(1), [], units.max() + 1
    for _ in range(n_draws):
        copies = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[units]
        drawn = np.average(is_right, axis=0, weights=copies)
        least = drawn.max() - (0 if allowances is None else allowances[drawn.argmax()])
        scores.append(is_right[copies == 0, np.argmax(drawn >= least - 1e-9)].mean())
    return np.mean(scores)


@pytest.mark.parametrize("rule", ["best", "one-se"])
@pytest.mark.parametrize("group_size", [1, 3])
def test_without_the_allowance_it_is_the_published_method(rule, group_size, monkeypatch):
    monkeypatch.setattr(picking, "_SINGLE_PASS", 1)
    X, y = (values.repeat(group_size, axis=0) for values in guesses(0))
    units = np.arange(len(y)) // group_size
    search = pick_a_column(X, y, rule=rule, groups=units if group_size > 1 else None)
    errors = search.candidates["standard_error"].to_numpy() if rule == "one-se" else None
    expected = plain_correction(y[:, None] == X, units, errors)
    assert search.estimate().uncorrected - expected > 0.04
    assert search.estimate().value == pytest.approx(expected, abs=0.01)


def test_rows_that_come_in_runs_are_drawn_in_blocks_of_time():
    X, y = (values.repeat(10, axis=0) for values in guesses(0))
    by_time, by_row = (
        pick_a_column(X, y, cv=cv, time=time)
        for cv, time in [(5, np.arange(600)), (PredefinedSplit(np.arange(600) % 2), None)]
    )
    assert by_time.estimate().uncorrected - by_time.estimate().value > 0.06
    assert (
        by_time.candidates["standard_error"].mean() > 2 * by_row.candidates["standard_error"].mean()
    )


def test_merging_the_rows_of_a_long_table_changes_the_correction_little(monkeypatch):
    X, y = guesses(2, n_rows=3000)
    merged = pick_a_column(X, y).estimate()
    monkeypatch.setattr(picking, "_MOST_UNITS", 3000)
    whole = pick_a_column(X, y).estimate()
    assert merged.uncorrected - merged.value == pytest.approx(whole.uncorrected - whole.value, 0.2)


def test_a_clear_winner_is_not_corrected_at_all():
    X, y = guesses(0)
    X[5:, 4] = y[5:]
    estimate = pick_a_column(X, y).estimate()
    alone = tenfold.evaluate(Column(4), X, y, cv=KFold(3)).estimate("accuracy")
    assert (estimate.value, estimate.low, estimate.high) == (alone.value, alone.low, alone.high)


@pytest.mark.parametrize("cv", [5, RepeatedStratifiedKFold(n_splits=5, n_repeats=3)], ids=str)
def test_on_noise_a_tuned_model_scores_half_and_its_raw_score_more(cv):
    found = []
    for seed in range(50):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 2000)), np.arange(60) % 2
        grid, counts = {"n_neighbors": [1, 3, 5, 9, 15]}, [2, 5, 10, 20, 50, 200]
        search = tenfold.tune(
            "knn", grid, X, y, anova=counts, cv=cv, refit=False, random_state=seed
        )
        found.append([search.estimate().value, search.estimate().uncorrected])
    corrected, raw = np.mean(found, axis=0)
    assert corrected == pytest.approx(0.5, abs=0.03)
    assert raw > 0.57


def test_every_listed_metric_is_corrected_and_a_lucky_winner_is_no_better_than_the_baseline():
    X, y = guesses(3, n_columns=80)
    search = pick_a_column(
        X, y, scoring={"a": "accuracy", "b": "f1", "c": make_scorer(accuracy_score)}, cv=KFold(10)
    )
    for metric in "abc":
        estimate = search.estimate(metric)
        assert estimate.uncorrected > estimate.value + 0.08
        assert estimate.low < estimate.value < estimate.uncorrected < estimate.high
    assert "no-better-than-baseline" in {note.code for note in search.notes}


def test_a_score_that_cannot_be_corrected_says_so():
    search = pick_a_column(*guesses(0, 20, 3), cv="loo", scoring=make_scorer(accuracy_score))
    assert search.estimate().uncorrected is None
    assert "not-corrected" in {note.code for note in search.notes}
    assert "corrected" not in search.method


def test_compare_corrects_its_winner_as_tune_does_and_leaves_each_models_line():
    X, y = guesses(0)
    board = tenfold.compare({str(at): Column(at) for at in range(12)}, X, y, cv=KFold(3))
    search = pick_a_column(X, y)
    assert board.winner == str(search.best_params["place"])
    assert board.estimate().value == pytest.approx(search.estimate().value)
    assert board.estimate().uncorrected == board[board.winner].estimate().value
    assert board.to_dict()["winner"]["scores"]["accuracy"]["value"] == board.estimate().value
    assert f"picked, {board.winner}'s accuracy is {board.estimate().value:.3f}" in repr(board)


@pytest.mark.parametrize("outlier", [1.2, 50])
def test_an_outlier_that_sinks_a_rival_is_not_charged_to_the_winner(outlier):
    X, y = (values[:120].copy() for values in load_diabetes(return_X_y=True))
    X[7, 2] = outlier
    board = tenfold.compare(["ridge", "knn"], X, y, scoring="r2")
    estimate, own = board.estimate(), board["knn"].estimate()
    assert board.winner == "knn"
    assert own.low < estimate.value <= own.value
    assert (estimate.value == own.value) == (outlier == 50)
