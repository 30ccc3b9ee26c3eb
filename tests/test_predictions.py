"""Held-out predictions by row, and the files that the command line writes."""

import csv
import json
import os
import pickle
import signal

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, cross_val_predict
from sklearn.svm import SVC

import tenfold as tf

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(80, 3)), pd.Index(range(500, 100, -5)), ["a", "b", "c"])
NUMBERS = X["a"] + RNG.normal(size=80)
LABELS = np.where(NUMBERS > 0.5, "ill", "well")
QUICK = "--model", "tree", "--cv", 2


class Memory(RegressorMixin, BaseEstimator):
    """Predicts a row's own number, negated if it was trained on it. It cannot learn row `fatal`."""

    def __init__(self, fatal=None):
        self.fatal = fatal

    def fit(self, X, y):
        if self.fatal in X:
            raise ValueError("fatal row")
        self.seen_ = X.ravel()
        return self

    def predict(self, X):
        return np.where(np.isin(X, self.seen_), -X, X).ravel()


def test_a_row_gets_its_first_prediction_under_its_own_index():
    repeated = RepeatedKFold(n_splits=4, n_repeats=3, random_state=1)
    first = list(repeated.split(X))[:4]
    models = {"log": LogisticRegression(), "svm": SVC(), "broken": SVC(C=-1)}
    board = tf.compare(models, X, LABELS, cv=repeated, engine="refit", n_jobs=1)
    found = pickle.loads(pickle.dumps(board)).predictions

    def expected(name, method):
        return cross_val_predict(models[name], X, LABELS, cv=first, method=method)

    assert found.index.tolist() == X.index.tolist()
    assert found["actual"].tolist() == LABELS.tolist()
    assert found["log_predicted"].tolist() == expected("log", "predict").tolist()
    assert np.allclose(found["log_probability_ill"], expected("log", "predict_proba")[:, 0])
    assert np.allclose(found["svm_decision_value"], -expected("svm", "decision_function"))
    assert not found.columns.str.startswith("broken").any()
    assert list(board["log"].predictions) == ["actual", "predicted", "probability_ill"]


def test_a_search_gives_its_winners_predictions():
    search = tf.tune(Ridge(), {"alpha": [1e4, 1]}, X, NUMBERS, cv=KFold(4))
    expected = cross_val_predict(Ridge(1), X, NUMBERS, cv=KFold(4))
    assert np.allclose(search.predictions["predicted"], expected)
    assert np.allclose(search.predictions["residual"], NUMBERS - expected)


@pytest.mark.parametrize(
    ("cv", "method", "fatal"),
    [
        (ShuffleSplit(40, test_size=4, random_state=0), None, None),
        (ShuffleSplit(20, test_size=0.3, random_state=0), None, 7.0),
        (tf.BootstrapSplit(8, random_state=0), ".632+", None),
        (tf.BootstrapSplit(8, random_state=0), "optimism", None),
    ],
)
def test_every_tested_row_has_a_prediction_from_a_fit_without_it(cv, method, fatal, monkeypatch):
    monkeypatch.setattr("tenfold.resampling.plan._ROWS_KEPT", 0)
    rows = np.arange(1.0, 81)[:, None]
    result = tf.evaluate(Memory(fatal), rows, NUMBERS, cv=cv, method=method, n_jobs=1)
    expected = np.full(80, np.nan)
    for train, test in cv.split(rows):
        if fatal not in rows[train]:
            expected[test] = rows[test, 0]
    assert np.isnan(expected).any()
    np.testing.assert_array_equal(result.predictions["predicted"], expected)


def test_without_predictions_the_error_says_why():
    result = tf.evaluate(Ridge(), X, X[["a", "b"]], cv=2, n_jobs=1)
    with pytest.raises(tf.InputError, match="need one target"):
        _ = result.predictions


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=LABELS).to_csv("table.csv", index=False)
    return "table.csv", "--target", "y"


def test_the_three_files_are_written_and_the_json_stays_clean(tenfold, table, tmp_path):
    lines = (tmp_path / "table.csv").read_text().splitlines()
    lines[5] = "1,2,3,"
    lines.insert(3, "")
    (tmp_path / "table.csv").write_text("\n".join(lines))
    files = "--predictions", "p.tsv", "--save-model", "model", "--report", "r.html"
    status, out, _ = tenfold("evaluate", *table, *QUICK, "--json", *files)
    assert status == 0

    found = pd.read_csv("p.tsv", sep="\t", index_col="row")
    assert found.index.tolist() == [n for n in range(2, 83) if n not in (4, 7)]
    assert found["actual"].tolist() == [lines[n - 1].split(",")[-1] for n in found.index]
    accuracy = json.loads(out)["models"][0]["scores"]["accuracy"]["value"]
    assert (found["actual"] == found["predicted"]).mean() == pytest.approx(accuracy, abs=0.005)
    assert (joblib.load("model").predict(X) == LABELS).mean() > 0.95
    assert {path.name for path in tmp_path.iterdir()} == {"table.csv", *files[1::2]}


def test_labels_are_no_formulas_in_a_spreadsheet(tenfold, table, tmp_path):
    written = {"=1+1": "'=1+1", "@a": "'@a", "x;+b": "x;'+b", "-2": "-2", "+": "+", "né": "né"}
    X.assign(y=np.resize(list(written), 80)).to_csv("table.csv", index=False)
    assert tenfold("evaluate", *table, *QUICK, "--predictions", "p.csv")[0] == 0
    text = (tmp_path / "p.csv").read_text(encoding="utf-8")
    assert text.startswith("\N{BYTE ORDER MARK}row,")
    _, *rows = csv.reader(text.splitlines())
    assert [row[1] for row in rows[:6]] == list(written.values())
    assert {row[2] for row in rows} <= set(written.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--report no/r.html", "there is no folder 'no'"),
        ("--save-model folder", "it is a folder"),
        ("--save-model new/", "it is a folder"),
        ("--save-model pipe", "not an ordinary file"),
        (f"--save-model {'x' * 300}", "too long"),
        ("--predictions folder/../table.csv", "overwrite the table itself"),
        ("--save-model link", "overwrite the table itself"),
        ("--predictions p.csv --save-model ./p.csv", "--predictions and --save-model both name"),
        ("--predictions p.xlsx", "ends in .csv or .tsv"),
        ("--report --json", "ends in .html or .htm"),
    ],
    ids=range(10),
)
def test_a_bad_path_is_refused_before_the_table_is_read(tenfold, table, tmp_path, options, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("table.csv")
    os.mkfifo("pipe")
    status, out, error = tenfold("compare", "table.csv", "--target", "absent", *options.split())
    assert (status, out) == (2, "")
    assert cause in error
    assert len(list(tmp_path.iterdir())) == 4


def test_a_read_only_file_is_refused(tenfold, table, tmp_path, monkeypatch):
    (tmp_path / "r.html").touch()
    # The administrator, as whom tests may run, can write to anything.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    status, _, error = tenfold("bootstrap", "table.csv", "--column", "a", "--report", "r.html")
    assert status == 2
    assert "read-only" in error


def test_a_failed_write_keeps_the_older_file_and_all_else(tenfold, table, tmp_path, monkeypatch):
    def fill_the_disk(frame, file, separator):
        file.write(b"row,act")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("tenfold.cli.output.write_delimited", fill_the_disk)
    for name in ("p.csv", "model"):
        (tmp_path / name).write_text("older")
        (tmp_path / name).chmod(0o600)
    files = "--predictions", "p.csv", "--save-model", "model"
    status, out, error = tenfold("evaluate", *table, *QUICK, *files)
    assert status == 1
    assert "accuracy" in out
    assert "'p.csv' was not written: no space left on device." in error
    assert (tmp_path / "p.csv").read_text() == "older"
    assert len(joblib.load("model").predict(X)) == 80
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600
    assert len(list(tmp_path.iterdir())) == 3


def test_after_ctrl_c_the_finished_predictions_are_written_but_no_model(
    tenfold, table, tmp_path, monkeypatch
):
    presses = [signal.SIGINT]

    def press_ctrl_c(self, name, done, total):
        if done >= 10 and presses:
            signal.raise_signal(presses.pop())

    monkeypatch.setattr("tenfold.cli.progress.Bars.update", press_ctrl_c)
    files = "--predictions", "p.csv", "--save-model", "model"
    slowly = "--model", "tree", "--cv", "loo", "--engine", "refit", "--jobs", 1
    status, _, error = tenfold("evaluate", *table, *slowly, *files)
    assert status == 130
    assert "'model' was not written: the run was interrupted." in error
    assert not (tmp_path / "model").exists()
    assert pd.read_csv("p.csv")["predicted"].count() >= 5
