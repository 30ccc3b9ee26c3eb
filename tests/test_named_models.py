"""Models by name or import path, with parameters; and which of them run by default."""

import json
import runpy

import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import tenfold
from tenfold.cli.defaults import default_models
from tenfold.core import jit
from tenfold.models.named import named_model
from tenfold.models.spec import parse_spec, split_specs
from tenfold.tables.load import LoadedTable

X, Y = load_iris(return_X_y=True)
QUICK = {"cv": 3, "n_jobs": 1, "engine": "refit"}


@pytest.mark.parametrize(
    ("text", "name", "params"),
    [
        (" SVM ", "svm", {}),
        ("svm(C=10, gamma=0.1)", "svm", {"C": 10, "gamma": 0.1}),
        (
            "svm:C=1e-2,kernel=linear:shrinking=false",
            "svm",
            {"C": 0.01, "kernel": "linear", "shrinking": False},
        ),
        ("a.b:Net(sizes=(3, 2), tag='x, (y')", "a.b:Net", {"sizes": (3, 2), "tag": "x, (y"}),
        (
            "a.Net:weights={0: 1, 1: 5},depth=none",
            "a.Net",
            {"weights": {0: 1, 1: 5}, "depth": None},
        ),
        ("svm(C=exit(1))", "svm", {"C": "exit(1)"}),
    ],
)
def test_a_model_as_typed(text, name, params):
    assert parse_spec(text) == (name, params)


def test_a_list_keeps_parameters_with_their_model():
    given = ["Tree, svm(C=1, gamma=2),SVM:C=1,gamma=2,a:Net", "tree"]
    assert split_specs(given) == ["tree", "svm(C=1, gamma=2)", "svm:C=1,gamma=2", "a:Net"]


def test_parameters_and_an_import_path_give_the_model_that_they_spell():
    names = ["svm", "svm(C=0.01, gamma=3)", "sklearn.svm:SVC:C=0.01,gamma=3"]
    board = tenfold.compare(
        [*names, make_pipeline(StandardScaler(), SVC(C=0.01, gamma=3))], X, Y, **QUICK
    )
    plain, *others = (board[name].scores for name in names)
    assert all(scores.equals(board["SVC"].scores) for scores in others)
    assert not plain.equals(board["SVC"].scores)


def test_parameters_reach_a_regressor_on_the_standardised_target():
    assert named_model("lasso:alpha=0.5", "regression", X)[-1].regressor.alpha == 0.5


def test_a_default_grid_leaves_a_given_parameter_alone():
    search = tenfold.tune("svm(C=3)", None, X, Y, **QUICK)
    assert list(search.best_params) == ["gamma"]
    assert search.best_model[-1].C == 3


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("svm(gama=1)", "no svm parameter 'gama'; did you mean 'gamma'"),
        ("svm(10)", "'10' must be a parameter and its value"),
        ("svm(C=1, C=2)", "sets C twice"),
        ("svm(C=1", "is no model"),
        ("xgboost", "xgboost:XGBClassifier"),
        ("no_such_library:Model", "No module named 'no_such_library'"),
        ("sklearn.svm:SVX", "did you mean 'SV"),
        ("sklearn.svm:SVC(gama=1)", "did you mean 'gamma'"),
        ("sklearn.cluster:KMeans", "neither a classifier nor a regressor"),
        ("sklearn.ensemble:VotingClassifier", "missing 1 required"),
    ],
)
def test_a_faulty_model_is_refused(model, message):
    with pytest.raises(tenfold.InputError, match=message):
        tenfold.evaluate(model, X, Y)


@pytest.mark.parametrize(
    "kind", [lambda: pytest.fail("called"), type("Odd", (), {"__init__": pytest.fail})]
)
def test_what_is_no_estimator_class_is_not_called(kind, monkeypatch):
    monkeypatch.setattr(json, "Thing", kind, raising=False)
    with pytest.raises(tenfold.InputError, match="not the class of a scikit-learn estimator"):
        tenfold.evaluate("json:Thing", X, Y)


def test_the_command_line_tells_settings_of_one_model_apart(tenfold):
    models = "knn:n_neighbors=1,knn(n_neighbors=99, weights=uniform)"
    code, output, _ = tenfold("compare", "iris", "--models", models, "--cv", 3, "--json")
    scores = {m["name"]: m["scores"]["accuracy"]["value"] for m in json.loads(output)["models"]}
    assert code == 0
    assert scores["knn:n_neighbors=1"] > scores["knn(n_neighbors=99, weights=uniform)"] + 0.1


@pytest.mark.parametrize(
    ("task", "shape", "options", "left_out"),
    [
        ("classification", (45_000, 14), {}, []),
        ("classification", (45_000, 14), {"cv": "bootstrap"}, []),
        ("classification", (90_000, 50), {"cv": "bootstrap"}, ["svm"]),
        ("classification", (90_000, 50), {"cv": "bootstrap", "train_size": 0.1}, []),
        ("classification", (90_000, 50), {"engine": "refit"}, ["svm"]),
        ("classification", (50_000, 2_000), {}, ["svm"]),
        ("classification", (6_000, 10), {"cv": "loo"}, []),
        ("classification", (6_000, 200), {"cv": "loo"}, ["svm"]),
        ("classification", (581_012, 54), {}, ["svm"]),
        ("classification", (200_000, 54), {"cv": "loo"}, ["tree", "svm"]),
        ("regression", (15_000, 10), {}, []),
        ("regression", (15_000, 10), {"cv": "bootstrap"}, ["svm"]),
        ("regression", (15_000, 10), {"cv": "loo"}, ["tree", "svm"]),
        ("regression", (500_000, 300), {}, ["tree", "knn", "svm"]),
    ],
)
def test_a_default_model_that_would_take_too_long_is_left_out(task, shape, options, left_out):
    features = pd.DataFrame(np.broadcast_to(np.int8(0), shape), copy=False)
    y = pd.Series(np.arange(shape[0]) % 2)
    table = LoadedTable(features, y, None, None, None, [], None, "", None, None)
    unset = "cv folds repeats resamples train_size test_size method time horizon gap engine"
    names, notes = default_models("compare", task, table, dict.fromkeys(unset.split()) | options)
    assert names[1:] == [name for name in ("tree", "knn", "svm") if name not in left_out]
    for name, note in zip(left_out, notes, strict=True):
        assert note.message.endswith(f"ask for it with --models {names[0]},{name}.")


def test_a_kernel_runs_with_nowhere_to_cache_it(tmp_path, monkeypatch, caplog):
    # Not even root can make a folder where a file is.
    (blocked := tmp_path / "__pycache__").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(jit._announcer, "has_spoken", False)
    monkeypatch.setattr(jit._announcer, "notice", jit._announcer.notice)
    (source := tmp_path / "kernel.py").write_text("def double(x):\n    return 2 * x\n")
    double = runpy.run_path(str(source), run_name="tenfold.kernel")["double"]
    assert jit.exact(double)(21) == 42
    assert "set NUMBA_CACHE_DIR" in caplog.text
