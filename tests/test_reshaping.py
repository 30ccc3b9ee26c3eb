"""Quantile and power transforms that kernels learn for each resample."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from agreement import QUIRKS, awkward_table, grid_jobs, mixed_resamples, pick, spy_on
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, SelectPercentile
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    QuantileTransformer,
)

from tenfold.core.resample import Resample
from tenfold.engines.choose import fast_engine, refit_engine
from tenfold.engines.reshaping import power
from tenfold.engines.selection.ranking import Ranker
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined

pytestmark = pytest.mark.filterwarnings("ignore:n_quantiles")


def remade(step, X, resample):
    stage = Stage([step], X)
    stage.expect([resample])
    return stage.remade(resample).matrix


def reference(step, X, resample):
    return clone(step).fit(X[resample.train]).transform(X)


def assert_power_agrees(step, X, resample):
    theirs = reference(step, X, resample)
    deviations = theirs[resample.train].std(axis=0)
    # A test row may lie far beyond the training rows.
    beyond = np.maximum(np.abs(theirs - theirs[resample.train].mean(axis=0)), deviations)
    assert (np.abs(remade(step, X, resample) - theirs) <= 2e-6 * beyond + 1e-14).all()


def assert_search_agrees(model, grid, X, y, batch):
    _, jobs = grid_jobs(model, grid, X, y, ["decision_function"])
    jobs = [replace(job, request=replace(job.request, kept_features=True)) for job in jobs]
    engine = fast_engine(jobs, 2)
    found = engine.run(batch), refit_engine(jobs, 1).run(batch)
    assert all(group.work is not None for group in engine.groups)
    for ours, theirs in zip(*(np.ravel(fits) for fits in found), strict=True):
        assert (ours.engine, theirs.error) == ("ridge", None)
        assert set(map(str, ours.warnings)) == set(map(str, theirs.warnings))
        if theirs.kept is not None:
            assert set(ours.kept.names[ours.kept.places]) == set(
                theirs.kept.names[theirs.kept.places]
            )
        ours, theirs = (fit.test.responses["decision_function"] for fit in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("quirk", [quirk for quirk in QUIRKS if quirk != "float32"])
@pytest.mark.parametrize("output", ["uniform", "normal"])
def test_quantiles_agree_to_rounding(quirk, output):
    seed = QUIRKS.index(quirk)
    (X, y), rng = awkward_table(seed, quirk), np.random.default_rng(seed)
    # The first of these has all its values within the margin that a normal output gives its ends.
    X = np.column_stack([X[:, 0] * 1e-8, X[:, 0] * 1e-7, X])
    for resample in mixed_resamples(X, y, seed):
        count = pick(rng, 1, 2, 7, 30, resample.n_train, 1000)
        step = QuantileTransformer(n_quantiles=count, output_distribution=output)
        found = remade(step, X, resample), reference(step, X, resample)
        np.testing.assert_allclose(*found, rtol=0, atol=1e-15 if output == "uniform" else 1e-12)


@pytest.mark.parametrize("standardize", [True, False])
def test_ordinary_powers_need_no_help(standardize, monkeypatch):
    rng, helped = np.random.default_rng(0), spy_on(monkeypatch, power, "_by_scipy")
    normal, skewed = rng.normal(size=90), rng.lognormal(size=90)
    X = np.column_stack([normal, skewed, -skewed, skewed - 1, normal.round(), 0 * normal + 0.7])
    for resample in mixed_resamples(X, normal > 0, 0)[2::2]:
        assert_power_agrees(PowerTransformer(standardize=standardize), X, resample)
    assert not helped


@pytest.mark.parametrize("standardize", [True, False])
def test_powers_that_rest_on_rounding_or_on_bounds_are_scipys(standardize, monkeypatch):
    rng, helped = np.random.default_rng(1), spy_on(monkeypatch, power, "_by_scipy")
    columns = [
        np.arange(150) == 70,
        rng.random(150) < 0.4,
        # Years come to some 1e100, which no engine takes unless it is standardized.
        *[2010 - rng.gamma(2, 15, 150).round()] * standardize,
        1e12 * rng.lognormal(size=150),
        1e-9 * rng.normal(size=150),
        # SciPy's first guess rounds each of these to a handful of values.
        *(centre + rng.uniform(-1, 1, 150) for centre in np.linspace(10, 16, 12)),
    ]
    X = np.column_stack(columns)
    assert_power_agrees(PowerTransformer(standardize=standardize), X, Resample(150, np.arange(20)))
    assert helped


@pytest.mark.parametrize(
    "column", [1 + np.arange(40) % 2 * 2.0**-52, [1e17, *[1] * 20, *[0.999] * 3, *[1.0001] * 16]]
)
def test_a_power_that_is_rounding_or_overflows_is_declined(column):
    with pytest.raises(Declined):
        remade(PowerTransformer(), np.array(column)[:, None], Resample(40, np.arange(1)))


@pytest.mark.parametrize(
    ("step", "X"),
    [
        (PowerTransformer("box-cox"), np.ones((9, 2))),
        (PowerTransformer(), np.ones((9, 2), dtype=np.float32)),
        (PowerTransformer(), np.where(np.eye(9), np.nan, 1)),
        (QuantileTransformer(n_quantiles=3, subsample=8), np.ones((9, 2))),
        (QuantileTransformer(n_quantiles=20, subsample=10), np.ones((9, 2))),
        (QuantileTransformer(ignore_implicit_zeros=True), np.ones((9, 2))),
    ],
)
def test_other_settings_are_left_to_scikit_learn(step, X):
    with pytest.raises(Declined):
        Stage([step], X)


@pytest.mark.parametrize("step", [PowerTransformer(), QuantileTransformer()], ids=str)
def test_test_rows_teach_nothing(step):
    X, _ = awkward_table(3, "plain")
    resample, other = Resample(len(X), np.arange(10)), X.copy()
    other[:10] = other[:10] * 3 + 1
    found = (remade(step, table, resample)[10:] for table in (X, other))
    np.testing.assert_allclose(*found, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    "step", [PowerTransformer(), QuantileTransformer(), SimpleImputer()], ids=str
)
@pytest.mark.parametrize("place", ["filled", "branch", "scaled"])
def test_pipelines_agree_with_refit(step, place):
    values, y = awkward_table(4, "plain", n_rows=70)
    X = pd.DataFrame({"a": values[:, 0], "b": np.exp(values[:, 1]), "c": values[:, 2] ** 3})
    X.loc[::9, "b"] = np.nan
    steps = [SimpleImputer(strategy="median"), *[step] * (type(step) is not SimpleImputer)]
    if place == "branch":
        X["text"] = [*"uvv" * 23, "w"]
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        branches = [("text", encoder, ["text"]), ("numbers", make_pipeline(*steps), [*"abc"])]
        steps = [ColumnTransformer(branches)]
    model = make_pipeline(*steps, SelectKBest(), *[MinMaxScaler()] * (place == "scaled"))
    model.steps.append(("final", RidgeClassifier()))
    grid = [{"selectkbest__k": [1, 2]}, {"selectkbest": ["passthrough"]}]
    assert_search_agrees(model, grid, X, y, mixed_resamples(X, y, 4)[2:4])


@pytest.mark.parametrize("step", [PowerTransformer(), QuantileTransformer()], ids=str)
def test_scikit_learn_ranks_what_rounding_settles(step, monkeypatch):
    X, y = awkward_table(5, "plain", n_rows=60)
    X = np.column_stack([X[:, 0], X[:, 0], np.arange(60) == 59])
    model = make_pipeline(step, SelectPercentile(), RidgeClassifier())
    batch, settled = mixed_resamples(X, y, 5)[-2:], spy_on(monkeypatch, Ranker, "settle")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_search_agrees(model, {"selectpercentile__percentile": [34, 67]}, X, y, batch)
    assert settled


def test_a_close_call_sends_only_its_own_columns_to_scipy(monkeypatch):
    rng, y = np.random.default_rng(6), np.arange(60) % 2
    X = rng.normal(size=(60, 5))
    X[:, 0] += 3 * y
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    model = Pipeline([("a", PowerTransformer()), ("b", SelectKBest()), ("c", RidgeClassifier())])
    helped, settled = (
        spy_on(monkeypatch, power, "_by_scipy"),
        spy_on(monkeypatch, Ranker, "settle"),
    )
    assert_search_agrees(model, {"b__k": [1]}, X, y, [Resample(60, np.arange(6))])
    assert (len(helped), len(settled)) == (2, 0)


def test_candidates_share_scikit_learns_transform_of_a_declined_resample(monkeypatch):
    X, y = awkward_table(7, "plain", n_rows=40)
    X[:, 0] = 1 + np.arange(40) % 2 * 2.0**-52
    model = make_pipeline(PowerTransformer(), RidgeClassifier())
    _, jobs = grid_jobs(model, {"ridgeclassifier__alpha": [1, 2]}, X, y, ["predict"])
    batch, heads = mixed_resamples(X, y, 7)[:3], spy_on(monkeypatch, type(jobs[0]), "fit_head")
    fits = np.ravel(fast_engine(jobs, 1).run(batch))
    assert [(fit.engine, fit.why_refit) for fit in fits] == [("ridge", None)] * 6
    assert len(heads) == 3
