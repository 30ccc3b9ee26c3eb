import io
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest
from rich.console import Console
from sklearn import model_selection as ms
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_info, threadpool_limits
from troubled import Deadly, Stuck

import tenfold as tf
from tenfold.cli.progress import Bars
from tenfold.core.stopping import as_seconds

# Sorted by class.
Y = np.arange(120) // 60
X = np.random.default_rng(0).normal(size=(120, 3)) + Y[:, None]
FOLDS = ms.StratifiedKFold(10, shuffle=True, random_state=0)


@pytest.fixture(autouse=True)
def _usual_ctrl_c():
    """A shell starts a background job with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def stopped(verb, *arguments, after, of=None, **options):
    """The result that Ctrl-C leaves, when the model `of` has done so many fits."""
    calls = []

    def progress(name, done, total):
        if done == after and of in (None, name) and not calls:
            calls.append(done)
            os.kill(os.getpid(), signal.SIGINT)
            # The run is to get no further before it is stopped.
            for _ in range(500 * (threading.current_thread().name == "tenfold")):
                time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt) as caught:
        verb(*arguments, progress=progress, n_jobs=1, **options)
    result = caught.value.result
    assert result is None or (result.summary.is_partial and result.notes[0].code == "partial")
    return result


def test_a_partial_comparison_is_the_comparison_on_the_resamples_that_all_finished():
    models = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=1)}
    board = stopped(tf.compare, models, X, Y, cv=FOLDS, after=4, of="b")
    whole = tf.compare(models, X, Y, cv=list(islice(FOLDS.split(X, Y), 4)))
    assert board.difference("a", "b") == whole.difference("a", "b")
    for name in models:
        assert board[name].estimate() == whole[name].estimate()
        assert board[name].confusion.equals(whole[name].confusion)
        assert board[name].summary.is_partial
    assert board.summary.baseline.estimates == whole.summary.baseline.estimates
    assert board.summary.n_resamples == 4
    assert "(4 of 10 resamples)" in board.method


def test_a_model_far_behind_is_left_out_and_costs_the_others_nothing():
    models = {"a": GaussianNB(), "b": GaussianNB()}
    board = stopped(tf.compare, models, X, Y, cv=FOLDS, after=1, of="b")
    assert list(board) == ["a"]
    assert board["a"].estimate() == tf.evaluate(GaussianNB(), X, Y, cv=FOLDS).estimate()
    assert board.notes[0].message.endswith("too few: b.")


def test_with_nothing_finished_there_is_no_result():
    assert stopped(tf.evaluate, GaussianNB(), X, Y, after=0) is None
    with pytest.raises(tf.FitError, match=r"time limit of 0\.1 s before anything had finished"):
        tf.evaluate(Stuck(), X, Y, n_jobs=1, time_limit=0.1)


def test_a_part_of_leave_one_out_is_a_random_one_and_has_no_auc():
    options = {"cv": "loo", "scoring": ["accuracy", "roc_auc"]}
    result = stopped(tf.evaluate, GaussianNB(), X, Y, after=30, **options)
    rows = result.scores.index.to_numpy()
    assert len(rows) == 30
    assert 8 < Y[rows].sum() < 22
    expected = [GaussianNB().fit(np.delete(X, r, 0), np.delete(Y, r)).predict(X[[r]]) for r in rows]
    assert result.scores["accuracy"].tolist() == (np.ravel(expected) == Y[rows]).tolist()
    assert result.summary.metrics == ["accuracy"]
    assert "no roc_auc" in result.notes[0].message


def test_splits_in_a_fixed_order_say_so():
    result = stopped(tf.evaluate, Ridge(), X, X[:, 0] + Y, cv=ms.KFold(6), after=2)
    assert "not a random choice, so the 40 rows" in result.notes[0].message


@pytest.mark.parametrize(
    ("method", "cv", "after", "instead"),
    [
        (".632+", tf.BootstrapSplit(8, random_state=0), 5, "oob"),
        ("optimism", tf.BootstrapSplit(8, random_state=0), 5, "oob"),
        ("nested-cv", 4, 2, "row-variance"),
        ("nested-cv", 4, 6, "row-variance"),
        ("conservative-z", 5, 9, "row-variance"),
    ],
)
def test_a_method_without_its_further_fits_is_not_claimed(method, cv, after, instead):
    result = stopped(tf.evaluate, GaussianNB(), X, Y, cv=cv, method=method, after=after)
    assert result.estimate().method == instead
    assert "further fits had not finished" in result.notes[0].message
    assert not any(word in result.method for word in ("632", "Harrell", "nested", "halves"))


def test_a_search_picks_among_the_candidates_that_finished():
    grid = {"var_smoothing": [1e-9, 1e-3, 1.0]}
    search = stopped(tf.tune, GaussianNB(), grid, X, Y, cv=FOLDS, after=2)
    assert search.candidates["var_smoothing"].tolist() == [1e-9, 1e-3]
    assert "1 of 3 candidates" in search.notes[0].message
    assert search.best_model.predict(X).shape == Y.shape


def test_a_time_limit_is_shared_and_leaves_no_trace():
    filters, handler, started = warnings.filters[:], signal.getsignal(signal.SIGINT), time.time()
    models = {"a": Stuck(0.05), "b": Stuck(0.05)}
    board = tf.compare(models, X, Y, n_jobs=1, time_limit="0.8s")
    assert time.time() - started < 2.8
    assert list(board) == ["a", "b"]
    assert 0 < board.summary.n_resamples < 30
    assert board.notes[0].message.startswith("The run reached its time limit of 0.8 s")
    assert (warnings.filters, signal.getsignal(signal.SIGINT)) == (filters, handler)


def test_a_limit_that_is_not_reached_changes_nothing():
    plain, limited = (tf.evaluate("ridge", X, X[:, 0] + Y, time_limit=t) for t in (None, "2h"))
    assert not limited.summary.is_partial
    assert limited.scores.equals(plain.scores)


def test_lengths_of_time():
    assert [as_seconds(t) for t in (90, "90", "90s", "5m", "2h", 1.5)] == [90] * 3 + [
        300,
        7200,
        1.5,
    ]
    for bad in ("soon", 0, -1, "5x", float("nan"), True):
        with pytest.raises(tf.InputError, match="such as 90, 90s, 5m or 2h"):
            as_seconds(bad)


def test_fits_keep_the_callers_limit_on_openmp():
    def n_threads(*_):
        return max(one["num_threads"] for one in threadpool_info() if one["user_api"] == "openmp")

    with threadpool_limits(1):
        result = tf.evaluate(GaussianNB(), X, Y, cv=2, scoring=n_threads, n_jobs=1)
    assert result.estimate().value == 1


@pytest.mark.parametrize(("n_calls", "has_interval"), [(100, True), (10, False)])
def test_a_stopped_bootstrap_has_the_first_replicates(n_calls, has_interval):
    calls = []

    def mean(x):
        calls.append(1)
        time.sleep(0.006 if len(calls) >= n_calls else 0)
        if len(calls) == n_calls + 1:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
        return x.mean()

    with pytest.raises(KeyboardInterrupt) as caught:
        tf.bootstrap(X[:, 0], mean)
    found = caught.value.result
    whole = tf.bootstrap(X[:, 0], lambda x: x.mean(), method="percentile").replicates
    assert found.summary.is_partial
    assert n_calls - 2 <= found.summary.n_resamples <= n_calls + 2
    assert found.replicates.tolist() == whole[: found.summary.n_resamples].tolist()
    assert found.method == "percentile"
    assert (found.low is not None) == has_interval
    assert "partial" in repr(found)


def test_stopped_coefficients_have_the_first_replicates():
    arguments = "linear", X, X[:, 0] + Y
    found = tf.coefficients(*arguments, n_resamples=1_000_000, time_limit=0.5)
    assert found.summary.is_partial
    count = min(256, found.summary.n_resamples)
    whole = tf.coefficients(*arguments, n_resamples=256)
    assert found.replicates[:count].equals(whole.replicates[:count])


def test_a_stopped_study_has_the_seeds_that_all_schemes_finished():
    options = {"schemes": ["split-70/30"], "n_samples": 0}
    found = stopped(tf.study, "ridge", X, X[:, 0] + Y, after=5, of="whole table", **options)
    whole = tf.study("ridge", X, X[:, 0] + Y, n_seeds=2, **options)
    assert found.summary.n_seeds == 2
    for own, other in zip(found.summary.schemes, whole.summary.schemes, strict=True):
        assert own.scores["ridge"].spread == other.scores["ridge"].spread


def test_ctrl_c_ends_the_command_in_the_middle_of_a_compiled_call(tmp_path):
    marker = tmp_path / "marker"
    models = f"sklearn.naive_bayes:GaussianNB,troubled:Stuck(marker={str(marker)!r})"
    arguments = ["compare", "iris", "--models", models, "--cv", "3", "--jobs", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "tenfold", *arguments],
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while not marker.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        started = time.time()
        output, errors = process.communicate()
    assert time.time() - started < 2
    assert process.returncode == 130
    assert "this result is partial" in output
    assert "Traceback" not in errors


def test_the_command_succeeds_at_its_time_limit(tenfold):
    arguments = "--column", "mean radius", "--resamples", 10_000_000, "--time-limit"
    tenfold("bootstrap", "breast_cancer", *arguments[:2])
    status, output, _ = tenfold("bootstrap", "breast_cancer", *arguments, "0.3", "--json")
    assert status == 0
    assert '"is_partial": true' in output


def test_a_dead_worker_fails_its_model_only():
    models = {"deadly": Deadly(), "sound": Deadly(dies=False)}
    board = tf.compare(models, X, Y, cv=FOLDS, n_jobs=2)
    assert "worker process died" in board["deadly"].error
    assert board["sound"].estimate() == tf.evaluate(GaussianNB(), X, Y, cv=FOLDS).estimate()


def test_a_stop_ends_the_worker_processes(tmp_path):
    marker = tmp_path / "marker"

    def interrupt():
        while not (marker.exists() and marker.read_text()):
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        tf.evaluate(Stuck(marker=marker), X, Y, n_jobs=2)
    _, alive = psutil.wait_procs(
        [one for one in psutil.Process().children() if str(one.pid) == marker.read_text()], 2
    )
    assert not alive


def test_a_model_that_cannot_be_sent_to_a_worker_runs_here():
    class Rooted(GaussianNB):
        def __reduce__(self):
            raise TypeError("it cannot be pickled")

    found = tf.evaluate(Rooted(), X, Y, cv=FOLDS, n_jobs=2)
    assert found.estimate() == tf.evaluate(GaussianNB(), X, Y, cv=FOLDS).estimate()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GaussianProcessRegressor(), "kernel of 18,000 rows"),
        (make_pipeline(PolynomialFeatures(6), Ridge()), "230,229 columns"),
    ],
)
def test_a_fit_that_cannot_be_held_is_refused(model, cause, monkeypatch, tmp_path):
    (tmp_path / "limit").write_text("1000000000\n")
    monkeypatch.setattr("tenfold.core.memory._LIMIT_FILES", [tmp_path / "limit"])
    large = np.random.default_rng(0).normal(size=(20_000, 20))
    with pytest.raises(tf.InputError, match=f"{cause}.*only 1.0 GB"):
        tf.evaluate(model, large, large[:, 0])
    assert tf.evaluate(Ridge(), large, large[:, 0]).estimate().value > 0.99


def test_time_left_counts_only_a_models_own_turns(monkeypatch):
    times = iter([0, 0, 0, 10, 110, 110, 120])
    monkeypatch.setattr("tenfold.cli.progress.working_time", lambda: next(times))
    bars = Bars(Console(file=(log := io.StringIO())))
    for name, done in [("a", 0), ("b", 0), ("a", 1), ("b", 1), ("a", 1), ("a", 2)]:
        bars.update(name, done, 10)
    bars.stop()
    lines = ["a 1/10, 0:01:30 left", "b 1/10, 0:15:00 left", "a 2/10, 0:01:20 left"]
    assert log.getvalue().splitlines()[:3] == lines
