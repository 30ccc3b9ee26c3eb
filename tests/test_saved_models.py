"""What `--save-model` saves."""

import io
import json
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import ShuffleSplit

import tenfold
from tenfold.cli.saving import write_model
from tenfold.models.named import NAMED
from tenfold.tables.load import Reading, load_table

QUICK = {"cv": ShuffleSplit(1, test_size=0.3), "n_jobs": 1, "engine": "refit"}
SMALL = {"forest": "forest:n_estimators=3", "boosting": "boosting:max_iter=3,min_samples_leaf=5"}
WITHOUT_TENFOLD = """
import json, pathlib, sys
sys.modules["tenfold"] = None
import joblib, pandas
frame = pandas.read_csv("table.csv")
paths = pathlib.Path().glob("*.joblib")
print(json.dumps({path.stem: joblib.load(path).predict(frame).tolist() for path in paths}))
"""


@pytest.fixture
def path(tmp_path):
    rng, n_rows = np.random.default_rng(0), 60
    size = rng.normal(size=n_rows).round(3)
    days = pd.date_range("2020-01-01", periods=9, freq="45D").astype(str)
    frame = pd.DataFrame(
        {
            "id": range(n_rows),
            " size ": np.where(rng.random(n_rows) < 0.1, " ?", size.astype(str)),
            "age": rng.choice([20, 30, 45, -999], n_rows),
            "town": rng.choice(["Ayr", "AYR ", "Ely", "Rye", "?", ""], n_rows),
            "fence": rng.choice(["None", "wood"], n_rows),
            "zone": rng.choice(["007", "12", ""], n_rows),
            "day": rng.choice([*days, "?"], n_rows),
            "sold": np.where(size + rng.normal(size=n_rows) > 0.5, "yes", "no"),
            "price": (100 + 20 * size + rng.normal(size=n_rows)).round(1),
        }
    )
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def saved(result, table):
    write_model(result, table, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def results_to_save(path):
    """Each model, and then a search with a threshold on a table that has dates too."""
    reading = Reading("sold", categorical=["zone"], missing=["-999"])
    boosters = ["xgboost:XGBClassifier:n_estimators=3", "lightgbm:LGBMClassifier:n_estimators=3"]
    for task, target, more in (("classification", "sold", boosters), ("regression", "price", [])):
        table = load_table(str(path), replace(reading, target=target, drop=["day"]))
        for name in [*sorted(NAMED[task].keys() - {"adaptive-lasso"}), *more]:
            yield tenfold.evaluate(SMALL.get(name, name), table.X, table.y, **QUICK), table
    table = load_table(str(path), reading)
    assert "id" not in table.X
    assert table.X["day"].dtype.kind == "M"
    options = {**QUICK, "threshold": 0.2, "refit": False, "anova": [9, 12]}
    yield tenfold.tune("logistic", None, table.X, table.y, **options), table


def test_every_saved_model_predicts_the_file_without_tenfold(path):
    expected = {}
    for at, (result, table) in enumerate(results_to_save(path)):
        with (path.parent / f"{at}.joblib").open("wb") as file:
            write_model(result, table, file)
        is_coded = result.name.startswith("xgboost")
        fitted = clone(result.model).fit(table.X, table.y == "yes" if is_coded else table.y)
        predicted = fitted.predict(table.X)
        expected[str(at)] = np.where(predicted, "yes", "no") if is_coded else predicted
    command = [sys.executable, "-W", "error", "-c", WITHOUT_TENFOLD]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {n: pytest.approx(p.tolist()) for n, p in expected.items()}


@pytest.mark.parametrize(
    ("separator", "cells"),
    [
        (",", ['"$1,200.50"', "$3", "($40)", "-", "12.5%", "TRUE", "false"]),
        (";", ["1.200,50 €", "3 €", "-40,0 €", "missing", "12,5%", "TRUE", "false"]),
    ],
)
def test_numbers_as_a_spreadsheet_writes_them_reach_the_model_as_read(tmp_path, separator, cells):
    *costs, share, yes, no = cells
    rows = [
        [costs[at % 4], share if at % 3 else "1%", yes if at % 5 else no, f"{at % 2}"]
        for at in range(20)
    ]
    text = "\n".join(map(separator.join, [["cost", "share", "paid", "y"], *rows]))
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    table = load_table(str(path), Reading("y"))
    model = saved(tenfold.compare(["tree"], table.X, table.y, **QUICK), table)
    frame = pd.read_csv(path, sep=separator, dtype=str)
    np.testing.assert_array_equal(model["read"].transform(frame), table.X.astype(float))
    with pytest.raises(ValueError, match="twelve"):
        model.predict(frame.assign(cost="twelve"))
    with pytest.raises(ValueError, match="cost"):
        model.predict(frame.drop(columns="cost"))


def test_the_command_saves_the_winner_with_its_weights_and_threshold(tenfold, path):
    options = "--features", "size,town", "--sample-weight", "price", "--threshold", 0.2, "--cv", 3
    file = path.with_suffix(".joblib")
    models = "logistic:tol=1e9,logistic"
    arguments = "--target", "sold", "--models", models, "--scoring", "roc_auc", "--save-model", file
    assert tenfold("compare", path, *arguments, *options, "--engine", "refit")[0] == 0
    table = load_table(str(path), Reading("sold", features=["size,town"], weights="price"))
    model, frame = joblib.load(file), pd.read_csv(path)
    by_hand = clone(model["model"].estimator.estimator).fit(
        table.X, table.y, model__sample_weight=table.weights
    )
    shares = by_hand.predict_proba(table.X)
    np.testing.assert_allclose(model.predict_proba(frame), shares)
    assert ((model.predict(frame) == "yes") == (shares[:, 1] >= 0.2)).all()


def test_the_saved_models_own_splits_keep_groups_whole(path):
    table = load_table(str(path), Reading("price", groups="age", features=["id"]))
    result = tenfold.compare([RidgeCV()], table.X, table.y, groups=table.groups, cv=2)
    groups = table.groups.to_numpy()
    for train, test in saved(result, table)["model"].cv:
        assert set(groups[train]).isdisjoint(groups[test])


@pytest.mark.parametrize(
    ("form", "order"),
    [
        ("%d/%m/%Y", None),
        ("%d.%m.%y %H:%M", None),
        ("%m/%d/%y", None),
        ("%y-%m-%d", "ymd"),
        ("%d-%b-%y", None),
        ("%Y-%m-%d", None),
    ],
)
def test_dates_and_headings_are_taken_as_the_file_spells_them(tmp_path, form, order):
    days = pd.date_range("1969-01-02", periods=20, freq="500D")[np.arange(20) * 7 % 20]
    columns = {"Day": days.strftime(form), "Size": np.arange(20) % 3, "": np.arange(20) % 5}
    pd.DataFrame({**columns, "y": np.arange(20) % 2}).to_csv(path := tmp_path / "t", index=False)
    table = load_table(str(path), Reading("y", date_order=order))
    model = saved(tenfold.compare(["logistic"], table.X, table.y, **QUICK), table)
    frame = pd.read_csv(path).rename(columns={"Day": "DAY"})
    assert model["read"].transform(frame)["Day"].dt.tz_localize(None).tolist() == days.tolist()
    assert (model.predict(frame.assign(Size=np.nan)) == model.predict(frame.assign(Size=1))).all()
    if form == "%Y-%m-%d":
        with pytest.raises(ValueError, match="day or month first: 01/02/2024"):
            model.predict(frame.assign(DAY="01/02/2024"))


def test_the_time_limit_holds_for_the_last_fit_too(path):
    table = load_table(str(path), Reading("sold", features=["size"]))
    result = tenfold.compare(["tree"], table.X, table.y, **QUICK)
    with pytest.raises(tenfold.FitError, match="on all rows reached the time limit"):
        write_model(result, table, io.BytesIO(), "1e-9")
