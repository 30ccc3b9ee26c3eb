import io
import json
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from tenfold import bootstrap, coefficients
from tenfold.cli.grid_text import parse_grid

ADULT = Path(__file__).parents[2] / "shared" / "data" / "adult.csv.gz"


def refusal(outcome):
    """Standard error from the message on. Before it may stand how the table was read."""
    code, output, error = outcome
    assert "Traceback" not in error
    return code, output, error[error.index("Error: ") :]


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.normal(40, 10, 150).round(1),
            "town": rng.choice(["north", "south", "east"], 150),
            "site": rng.integers(12, size=150),
            "same": "x",
            "huge": np.where(np.arange(150) == 9, np.inf, 1),
        }
    )
    frame["pay"] = (frame["age"] * 100 + rng.normal(0, 500, 150)).round(2)
    frame["left"] = np.where(frame["age"] + rng.normal(0, 5, 150) > 45, "[red]\x1b[2J", "stayed")
    frame.to_csv(tmp_path / "staff.csv", index=False)
    return tmp_path / "staff.csv"


def test_compare_on_a_bundled_table(tenfold):
    code, output, progress = tenfold("compare", "breast_cancer")
    rows = {line.split()[0]: line.split() for line in output.splitlines() if line}
    assert code == 0
    assert "569 rows by 3 × 10 stratified folds; positive class malignant" in output
    for name in ("logistic", "tree", "knn", "svm"):
        value, low, high = (float(cell.strip("[],")) for cell in rows[name][1:4])
        assert 0.85 < low < value < high <= 1
        assert float(rows[name][-4].rstrip("%")) == pytest.approx(100 * (1 - value), abs=0.11)
        assert rows[name][-2:] == ["s", name]
    assert rows["majority"][2] == "0.627"
    assert "30/30" in progress


def test_the_table_fits_80_columns(tenfold, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "dumb")
    _, output, _ = tenfold("compare", "breast_cancer", "--cv", "3")
    assert max(map(len, output.splitlines())) <= 80


def test_json_for_classes_in_a_mixed_table(tenfold, table):
    code, output, _ = tenfold(
        "compare", table, "--target", "left", "--drop", "huge", "--json", "--scoring", "f1"
    )
    result = json.loads(output)
    assert (code, result["task"], result["n_rows"]) == (0, "classification", 150)
    assert [model["engine"] for model in result["models"]] == ["logistic", "tree", "knn", "svm"]
    accuracy = result["models"][0]["scores"]["accuracy"]
    assert result["baseline"]["scores"]["accuracy"]["value"] < accuracy["low"] < accuracy["value"]
    assert result["models"][0]["error_rate"] == pytest.approx(1 - accuracy["value"])


def test_a_numeric_target_is_regression_beside_the_mean(tenfold, table):
    code, output, _ = tenfold(
        "compare",
        table,
        "--target",
        "pay",
        "--features",
        "age,town",
        "--models",
        "linear,ridge,lasso,svm",
        "--cv",
        "3",
        "--json",
    )
    result = json.loads(output)
    assert (code, result["task"], result["baseline"]["name"]) == (0, "regression", "mean")
    assert min(model["scores"]["r2"]["value"] for model in result["models"]) > 0.6


@pytest.mark.parametrize(
    ("options", "scheme", "count"),
    [
        ("--cv kfold --folds 4 --repeats 2", "2 × 4 stratified folds", 8),
        ("--cv loo", "leave-one-out", 150),
        ("--cv loo --groups site", "leave-one-group-out", 12),
        ("--cv split --resamples 3 --test-size 30", "3 stratified random splits", 3),
        (
            "--cv bootstrap --resamples 10 --train-size 0.3",
            "10 stratified bootstrap resamples at 30% of the table's size",
            10,
        ),
        ("--cv forward --sample-weight age --transform none", "5 forward splits in row order", 5),
    ],
)
def test_schemes(tenfold, table, options, scheme, count):
    _, output, _ = tenfold(
        "evaluate",
        table,
        "--target",
        "left",
        "--drop",
        "huge",
        "--model",
        "svm",
        "--json",
        *options.split(),
    )
    result = json.loads(output)
    assert (result["scheme"], result["n_resamples"], len(result["models"])) == (scheme, count, 1)


def test_names_from_the_file_stay_text(tenfold, table):
    _, output, _ = tenfold("evaluate", table, "--target", "left", "--drop", "huge", "--cv", "2")
    assert r"positive class [red]\x1b[2J" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target lft", "There is no column 'lft'; did you mean 'left'?"),
        ("--target same --drop huge", "The target has only one class, 'x'; it needs two or more."),
        ("--target left", "Column 'huge' has infinite values; remove them or mark them missing."),
        ("--target left --drop huge --folds 151", "There are more folds (151) than rows (150)."),
        ("--target left --resamples 5", "resamples applies only when cv is split or bootstrap."),
        ("--target left --models tree,knn", "evaluate takes one model; use compare for several."),
        (
            "--target left --drop huge --model ridge",
            "The target holds text, so it cannot be predicted by regression.",
        ),
    ],
)
def test_bad_input_gets_one_sentence(tenfold, table, options, message):
    assert refusal(tenfold("evaluate", table, *options.split())) == (2, "", f"Error: {message}\n")


def test_a_missing_file_gives_no_traceback_in_a_real_process():
    done = subprocess.run(
        [sys.executable, "-m", "tenfold", "compare", "absent.csv"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "There is no file 'absent.csv'" in done.stderr


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tenfold", "--help"],
        capture_output=True,
        text=True,
    )
    assert "compare" in done.stdout
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr


@pytest.mark.skipif(not ADULT.exists(), reason="needs the adult table")
def test_adult_runs_on_all_four_fast_engines(tenfold):
    _, output, _ = tenfold(
        "compare",
        ADULT,
        "--target",
        "income",
        "--models",
        "logistic,tree,knn,svm",
        "--cv",
        "kfold",
        "--json",
    )
    result = json.loads(output)
    assert [model["engine"] for model in result["models"]] == ["logistic", "tree", "knn", "svm"]
    assert min(model["scores"]["accuracy"]["low"] for model in result["models"]) > 0.79
    assert result["notes"] == []


def test_time_columns_a_horizon_and_a_threshold(tenfold, table):
    frame = pd.read_csv(table).drop(columns="huge")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(150) // 2, "D")
    frame.assign(day=days.strftime("%d.%m.%Y")).sample(frac=1, random_state=0).to_csv(
        table, index=False
    )
    options = ["--time", "Day", "--horizon", "14 days", "--gap", "1", "--threshold", "0.4"]
    code, output, _ = tenfold("compare", table, "--target", "left", "--json", *options)
    result = json.loads(output)
    assert (code, result["threshold"]) == (0, 0.4)
    assert result["scheme"] == (
        "3 forward splits in time order over the last 56% of the rows, "
        "horizon 14 days, gap 1 time stamp"
    )
    assert [model["name"] for model in result["models"]] == ["logistic", "tree", "knn"]
    assert sum(row["rows"] for row in result["models"][0]["classes"]) == 3 * 28
    assert "column-left-out" not in [note["code"] for note in result["notes"]]


def test_a_method_brings_its_scheme_and_labels_stay_text(tenfold, table):
    options = ["--target", "left", "--drop", "huge", "--method", "optimism", "--resamples", "5"]
    code, output, _ = tenfold("evaluate", table, *options)
    assert code == 0
    assert "by 5 stratified bootstrap resamples" in output
    assert "apparent" in output
    assert "as [red]" in output
    assert "\x1b" not in output


def test_tune_reports_candidates_features_and_the_corrected_winner(tenfold, table):
    arguments = "tune", table, "--target", "left", "--drop", "huge", "--model", "knn", "--cv", 3
    search = "--keep", "1,50%", "--grid", "n_neighbors=1..2,500", "--transform", "none,robust"
    code, output, _ = tenfold(*arguments, *search, "--json")
    found = json.loads(output)
    candidates, accuracy = found["search"]["candidates"], found["models"][0]["scores"]["accuracy"]
    assert (code, len(candidates), sum(one["error"] is not None for one in candidates)) == (
        0,
        12,
        4,
    )
    assert found["search"]["best_params"].keys() == {"n_features", "transform", "n_neighbors"}
    assert accuracy["uncorrected"] == max(one["scores"].get("accuracy", 0) for one in candidates)
    assert found["search"]["features"][0]["name"] in ("age", "pay")

    code, output, _ = tenfold(*arguments, *search)
    assert (code, output.count("failed "), "\x1b" in output) == (0, 5, False)
    assert f"the raw score is {accuracy['uncorrected']:.3f}" in output


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("a=0.1, 1e1,scale", [0.1, 10.0, "scale"]),
        ("a=None,true,-1", [None, True, -1]),
        ("a=2..4", [2, 3, 4]),
        ("a=0.01..100:5", [0.01, 0.1, 1, 10, 100]),
        ("a=1..100:3", [1, 10, 100]),
        ("a=(5,5),{0: 1, 1: 2}", [(5, 5), {0: 1, 1: 2}]),
    ],
)
def test_a_grid_is_read_as_it_is_typed(text, values):
    assert parse_grid([text]) == {"a": values}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", "--model", "svm", "--grid", "gama=1"], "did you mean 'gamma'"),
        (["tune", "--grid", "C"], "as in C=0.1,1,10"),
        (["tune", "--grid", "C=1,tol=2"], "one parameter"),
        (["tune", "--grid", "C=0..1:5"], "is no range"),
        (["tune", "--keep", "half"], "counts or percentages"),
        (["tune", "--models", "svm,knn"], "takes one model"),
        (["compare", "--transform", "all"], "use tune"),
    ],
)
def test_a_bad_search_is_one_sentence(tenfold, arguments, message):
    code, output, error = refusal(tenfold(arguments[0], "iris", *arguments[1:]))
    assert (code, output, error.count("\n")) == (2, "", 1)
    assert message in error


def test_bootstrap_gives_the_librarys_numbers(tenfold, table):
    frame = pd.read_csv(table)
    sides = [frame[frame["left"] == side] for side in sorted(set(frame["left"]))]
    for arguments, expected in (
        (
            ["--column", "PAY", "--statistic", "quantile", "--q", 0.9],
            bootstrap(frame["pay"], "quantile", q=0.9),
        ),
        (
            ["--column", "left,age", "--statistic", "roc_auc", "--strata", "town"],
            bootstrap((frame["left"], frame["age"]), "roc_auc", strata=frame["town"]),
        ),
        (
            ["--column", "age", "--by", "left"],
            bootstrap(tuple(side["age"] for side in sides), paired=False),
        ),
        (["--column", "age", "--time", "site"], bootstrap(frame["age"], time=frame["site"])),
        (
            ["--target", "pay", "--features", "age", "--draw", "wild"],
            coefficients("linear", frame[["age"]], frame["pay"], draw="wild"),
        ),
    ):
        code, output, _ = tenfold("bootstrap", table, *arguments, "--json")
        assert (code, json.loads(output)["statistics"]) == (0, expected.to_dict()["statistics"])
        assert "\x1b" not in tenfold("bootstrap", table, *arguments)[1]


def test_bootstrap_reads_samples_of_unequal_length_and_labels_in_any_case(tenfold, tmp_path):
    (path := tmp_path / "two.csv").write_text(
        "a;b;is;said\n1,5;2;Yes;yes\n2,5;4;No;NO\n3,5;;No;yes\n"
    )
    found = json.loads(tenfold("bootstrap", path, "--column", "a,b", "--independent", "--json")[1])
    assert (found["statistics"][0]["value"], found["n_rows"]) == (-0.5, 5)
    assert found["notes"][0]["code"] == "rows-left-out"
    assert "0.67" in tenfold("bootstrap", path, "--column", "is,said", "--statistic", "accuracy")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name the data with --column"),
        (["--column", "agee"], "did you mean 'age'"),
        (["--column", "town"], "must be numbers"),
        (["--column", "age", "--by", "town"], "two values, but 'town' has"),
        (["--column", "age", "--model", "linear"], "--model goes with --target"),
    ],
)
def test_a_bad_bootstrap_is_one_sentence(tenfold, table, arguments, message):
    code, output, error = refusal(tenfold("bootstrap", table, *arguments))
    assert (code, output, error.count("\n")) == (2, "", 1)
    assert message in error


def test_bootstrap_of_a_header_alone_says_so(tenfold, tmp_path):
    (path := tmp_path / "bare.csv").write_text("a,b\n")
    code, _, error = tenfold("bootstrap", path, "--column", "a")
    assert (code, "no rows under its header" in error) == (2, True)


def test_a_saved_model_knows_the_marks_of_the_command(tenfold, table, tmp_path):
    frame = pd.read_csv(table).assign(age=lambda rows: rows["age"].where(rows.index > 9, -999))
    frame.to_csv(table, index=False)
    options = ["--target", "pay", "--features", "age", "--na", "-999", "--cv", "3", "--save-model"]
    assert tenfold("evaluate", table, *options, tmp_path / "model")[0] == 0
    marked, empty = joblib.load(tmp_path / "model").predict(pd.DataFrame({"age": [-999, np.nan]}))
    assert marked == empty


def test_what_a_model_prints_stays_out_of_the_json(tenfold, tmp_path):
    model = "sklearn.neural_network:MLPClassifier(verbose=true, max_iter=1)"
    _, output, error = tenfold(
        "evaluate",
        "iris",
        "--model",
        model,
        "--cv",
        2,
        "--json",
        "--save-model",
        tmp_path / "model",
    )
    assert json.loads(output)["n_rows"] == 150
    assert "Iteration 1" in error


def test_an_output_that_lacks_a_letter_spells_it_out(tenfold, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert tenfold("evaluate", "diabetes", "--cv", 3)[0] == 0
    assert rb"R\xb2" in output.detach().getvalue()
