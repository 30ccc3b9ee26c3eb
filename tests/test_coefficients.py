import json

import numpy as np
import pandas as pd
import pytest
from note_codes import distinct_codes
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import HuberRegressor, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tenfold
from tenfold import coefficients
from tenfold.resampling.drawing import Drawing, Share

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3)) * [1, 1000, 0.01] + [0, 5e4, 1]
SIGNAL = X[:, 0] + (X[:, 1] - 5e4) / 2000
Y = SIGNAL + RNG.normal(size=300) * np.abs(X[:, 0])
LABELS = (RNG.random(300) < expit(SIGNAL)).astype(int)
STANDARD = (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.mark.parametrize(
    ("model", "y", "engine"),
    [
        (LinearRegression(), Y, "linear"),
        (Ridge(30), Y, "ridge"),
        (Lasso(0.1), Y, "lasso"),
        (LogisticRegression(), LABELS, "logistic"),
        (LogisticRegression(), LABELS + (Y > 1), "logistic"),
        (HuberRegressor(), Y, "refit"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_replicates_are_the_coefficients_of_refits(model, y, engine):
    found = coefficients(model, STANDARD, y, n_resamples=5, method="percentile", n_jobs=1)
    assert found.engine == engine
    drawn = [np.arange(300), *Drawing(300, None, None, 0).drawn(Share(0, 5))]
    for rows, ours in zip(drawn, [found.table["value"], *found.replicates.to_numpy()], strict=True):
        fitted = clone(model).fit(STANDARD[rows], y[rows])
        theirs = np.column_stack([np.ravel(fitted.intercept_), np.atleast_2d(fitted.coef_)]).ravel()
        np.testing.assert_allclose(ours, theirs, atol=1e-7)
        assert ((ours == 0) == (theirs == 0)).all()


def sandwich(scores, bread, groups=None):
    if groups is not None:
        scores = pd.DataFrame(scores).groupby(groups).sum().to_numpy()
    return np.sqrt(np.diag(bread @ scores.T @ scores @ bread))


@pytest.mark.parametrize(
    ("draw", "groups"),
    [("pairs", None), ("wild", None), ("residual", None), ("pairs", 5), ("wild", 5)],
)
def test_least_squares_errors_are_the_textbook_ones_in_the_columns_units(draw, groups):
    groups = groups and np.arange(300) // groups
    y = Y if groups is None else Y + 2 * np.sin(groups * 7)
    design = np.column_stack([np.ones(300), X])
    bread = (inverse := np.linalg.pinv(design)) @ inverse.T
    residuals = y - design @ inverse @ y
    expected = sandwich(design * residuals[:, None], bread, groups)
    if draw == "residual":
        expected = np.sqrt(np.diag(bread) * residuals.var(ddof=4))
    table = coefficients("linear", X, y, draw=draw, groups=groups).table
    np.testing.assert_allclose(table["value"], inverse @ y, rtol=1e-6)
    np.testing.assert_allclose(table["standard_error"], expected, rtol=0.07)
    np.testing.assert_allclose(table["high"] - table["low"], 3.92 * expected, rtol=0.12)
    assert (table["p_value"] < 0.05).tolist() == (table["low"] * table["high"] > 0).tolist()


def test_the_named_logistic_model_is_the_maximum_likelihood_for_either_class():
    found = coefficients("logistic", X, np.array(["no", "yes"])[LABELS], n_resamples=999)
    design = np.column_stack([np.ones(300), X])
    chances = expit(design @ found.table["value"].to_numpy())
    np.testing.assert_allclose(STANDARD.T @ (LABELS - chances), 0, atol=1e-3)
    bread = np.linalg.inv(design.T @ (design * (chances * (1 - chances))[:, None]))
    expected = sandwich(design * (LABELS - chances)[:, None], bread)
    np.testing.assert_allclose(found.table["standard_error"], expected, rtol=0.12)
    other = coefficients("logistic", X, LABELS, n_resamples=999, positive=0)["x0"]
    assert (other.low, other.high) == pytest.approx((-found["x0"].high, -found["x0"].low))
    assert "separated" in distinct_codes(
        coefficients("logistic", X[:, :1], X[:, 0] > 0, n_resamples=9, method="basic")
    )


@pytest.mark.parametrize("name", ["lasso", "adaptive-lasso"])
def test_a_lasso_says_how_often_it_selects_each_feature(name):
    found = coefficients(name, X, Y, n_resamples=300)
    shares = found.table["share_selected"]
    assert shares[["x0", "x1"]].tolist() == [1, 1]
    assert 0.05 < shares["x2"] == (found.replicates["x2"] != 0).mean() < 0.95
    assert (found.engine, found["x0"].p_value, distinct_codes(found)) == (name, None, {"shrunken"})


def test_text_is_compared_with_its_commonest_level_and_a_rare_level_is_counted():
    towns = np.array(["south"] * 200 + ["north"] * 98 + ["[red]\x1b"] * 2)
    frame = pd.DataFrame({"size": np.where(np.arange(300) == 0, np.nan, X[:, 0]), "town": towns})
    found = coefficients(
        "linear", frame, Y + 5 * (towns == "north"), missing="drop", n_resamples=500
    )
    north, rare = found["town: north vs south"], found["town: [red]\x1b vs south"]
    assert north.low < 5 < north.high
    assert (north.n_failed, rare.n_failed) == (0, pytest.approx(500 * np.exp(-2), rel=0.3))
    assert distinct_codes(found) == {"rows-left-out", "resamples-failed"}
    assert "town: [red]\\x1b vs south" in repr(found)
    json.dumps(found.to_dict(), allow_nan=False)


def test_blocks_widen_the_interval_of_a_trend():
    time = np.arange(300.0)
    y = time / 100 + np.convolve(RNG.normal(size=309), np.ones(10), "valid")
    by_rows, by_blocks = (
        coefficients("linear", time[:, None], y, n_resamples=500, **options)["x0"]
        for options in ({}, {"time": time})
    )
    assert by_blocks.standard_error > 2 * by_rows.standard_error


@pytest.mark.parametrize(
    ("model", "features", "y", "options", "message"),
    [
        ("tree", X, Y, {}, "no linear model 'tree'"),
        (DecisionTreeRegressor(), X, Y, {}, "not linear in the columns"),
        (DecisionTreeClassifier(), X, LABELS, {}, "not linear"),
        (make_pipeline(PolynomialFeatures(), Ridge()), STANDARD, Y, {}, "not linear"),
        ("linear", np.column_stack([X, X[:, 0] - X[:, 2]]), Y, {}, "'x3' is constant or follows"),
        ("logistic", np.column_stack([X, np.full(300, 0.1)]), LABELS, {}, "'x3' is constant"),
        ("linear", X[:4], Y[:4], {}, "4 rows are too few for 4 coefficients"),
        ("linear", X, Y[:5], {}, "a value for each row"),
        ("linear", np.where(X > 5.2e4, np.nan, X), Y, {}, "have a missing value"),
        ("ridge", X, Y, {"draw": "wild"}, "is for least squares"),
        ("linear", X, Y, {"draw": "residual", "groups": np.arange(300) % 9}, "independent"),
        ("linear", X, Y, {"draw": "wild", "method": "bca"}, "no 'bca' interval"),
        ("linear", X, Y, {"method": "studentised"}, "no studentised interval"),
    ],
)
def test_bad_input_names_its_cause(model, features, y, options, message):
    with pytest.raises(tenfold.InputError, match=message):
        coefficients(model, features, y, **options)


@pytest.mark.parametrize("draw", ["pairs", "wild"])
def test_a_coefficient_that_one_row_or_group_settles_has_no_interval(draw):
    groups = np.arange(300) // 15
    frame = pd.DataFrame({"x": X[:, 0], "first": groups == 0, "row": np.arange(300) == 99})
    for given, bare in ((None, ["row"]), (groups, ["first", "row"])):
        found = coefficients("linear", frame, Y, draw=draw, groups=given, n_resamples=100)
        assert found.table.index[found.table["p_value"].isna()].tolist() == bare
        assert f"no interval for {bare[0]!r}" in repr(found)
        json.dumps(found.to_dict(), allow_nan=False)


def test_a_level_with_no_events_has_no_interval():
    is_rare = np.isin(np.arange(300), np.flatnonzero(LABELS == 0)[:6])
    found = coefficients("logistic", np.column_stack([X[:, 0], is_rare]), LABELS, n_resamples=50)
    assert found.table["low"].isna().tolist() == [False, False, True]
    assert "separated" in distinct_codes(found)


def test_a_resample_that_leaves_a_coefficient_open_is_no_replicate_of_it():
    groups = np.arange(300) // 50
    is_treated = groups % 2
    found = coefficients(
        "linear", np.column_stack([X[:, 0], is_treated]), Y + 50 * is_treated, groups=groups
    )
    assert (found["x0"].n_failed, found["x1"].n_failed) == (0, pytest.approx(1999 / 32, rel=0.4))
    assert found["x1"].replicates.min() > 45
    crowded = coefficients("linear", RNG.normal(size=(30, 22)), Y[:30], n_resamples=50)
    assert "low" not in crowded.table
    assert "resamples-failed" in distinct_codes(crowded)
