import numpy as np
import pytest
from agreement import (
    QUIRKS,
    assert_close_scores,
    awkward_table,
    grid_and_refit,
    grid_jobs,
    leave_out,
    logistic,
    mixed_resamples,
    pick,
    spy_on,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from threadpoolctl import threadpool_limits

import tenfold
from tenfold.engines.choose import fast_engine
from tenfold.engines.logistic import retrace, views
from tenfold.engines.selection.work import SelectingWork

RESPONSES = ["predict", "predict_proba", "decision_function"]
HAS_ALPHA = hasattr(LogisticRegression(), "alpha")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def over_c(*values):
    return {"model__alpha": [1 / C for C in values]} if HAS_ALPHA else {"model__C": list(values)}


def pipeline(scaler=None, selector=None, **settings):
    final = logistic(1.0, max_iter=1000, **settings)
    return Pipeline([("scale", scaler), ("select", selector), ("model", final)])


def wide_table(seed, n_classes):
    rng = np.random.default_rng(seed)
    y = np.arange(30) % n_classes
    X = rng.normal(size=(30, 150)) * rng.uniform(0.2, 2, 150) + rng.normal(size=(4, 150))[y] / 3
    X[7] = X[8]
    return X, y


def assert_agrees(model, grid, X, y, batch, params=None, atol=1e-5):
    for _, _, ours, theirs in grid_and_refit(model, grid, X, y, RESPONSES, batch, params):
        assert_close_scores(ours, theirs, atol)


def assert_same_fits(fits, others):
    for fit, other in zip(fits, others, strict=True):
        assert (fit.engine, fit.why_refit) == (other.engine, other.why_refit)
        for name, values in fit.test.responses.items():
            np.testing.assert_array_equal(values, other.test.responses[name])


@pytest.mark.parametrize(("seed", "quirk"), list(enumerate(QUIRKS)))
def test_each_candidate_of_a_mixed_grid_stops_where_scikit_learn_stops(seed, quirk):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, quirk)
    grid = [
        over_c(0.01, 0.5) | {"model__class_weight": [None, pick(rng, "balanced", {0: 2.5})]},
        {"model__fit_intercept": [False]},
        {"model__tol": [1e-2] if quirk == "float32" else [1e-2, 1e-10]},
    ]
    params = {"model__sample_weight": rng.uniform(0.2, 3, len(y))} if seed % 3 == 1 else None
    model, batch = pipeline(StandardScaler() if seed % 2 else None), mixed_resamples(X, y, seed)
    atol = 2e-2 if quirk == "float32" else 1e-4
    assert_agrees(model, grid, X, y, batch[::3], params, atol)


@pytest.mark.parametrize("scaler", [None, StandardScaler()], ids=str)
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_candidate_is_fitted_as_it_would_be_alone_whichever_others_are_asked(is_wide, scaler):
    X, y = wide_table(0, 3) if is_wide else awkward_table(3, "one-hot")
    # The weakest penalty is too weak for a turned table.
    grid = over_c(1e6, 0.01, 1.0) | {"model__class_weight": [{0: 2.0}, {0: 3.0}]}
    _, jobs = grid_jobs(pipeline(scaler, tol=1e-3), grid, X, y, RESPONSES)
    batch, engine = mixed_resamples(X, y, 0), fast_engine(jobs, 2)
    alone = [fast_engine([job], 1).run(batch)[0] for job in jobs]
    assert {fit.engine for fits in alone for fit in fits} == {"logistic"}
    for which in (range(6), [1, 4, 5], [0]):
        for candidate, fits in zip(which, engine.run(batch, which), strict=True):
            assert_same_fits(fits, alone[candidate])


def test_a_grid_has_one_layout_and_one_turn_and_kernel_call_for_each_resample(monkeypatch):
    X, y = wide_table(0, 2)
    layouts, turns = spy_on(monkeypatch, views, "lay_out"), spy_on(monkeypatch, views, "turn")
    descents = spy_on(monkeypatch, retrace, "descend")
    grid = over_c(0.01, 0.1, 1.0) | {"model__tol": [1e-3, 1e-4]}
    tenfold.GridSearchCV(pipeline(StandardScaler()), grid, cv=3, refit=False).fit(X, y)
    assert (len(layouts), len(turns), len(descents)) == (1, 3, 3)


def test_a_long_path_keeps_its_candidates_in_order():
    X, y = awkward_table(2, "plain")
    values = np.random.default_rng(0).permutation(np.geomspace(1e-3, 0.3, 35))
    assert_agrees(pipeline(), over_c(*values), X, y, mixed_resamples(X, y, 0)[:1])


@pytest.mark.parametrize(
    ("quirk", "name", "values", "why"),
    [
        ("plain", "model__max_iter", [900, 3, 1000], "max_iter"),
        ("float32", "model__tol", [1e-3, 1e-5, 1e-4], "float32"),
        ("plain", "model__class_weight", [None, {0: 0, 1: 0, 2: 0, 3: 0}, "balanced"], "weight"),
    ],
)
def test_a_declined_candidate_leaves_its_neighbours_fast(quirk, name, values, why):
    X, y = awkward_table(0, quirk)
    _, jobs = grid_jobs(pipeline(), {name: values}, X, y, RESPONSES)
    batch = mixed_resamples(X, y, 0)[:3]
    before, declined, after = fast_engine(jobs, 1).run(batch)
    assert all(fit.engine == "refit" and why in fit.why_refit for fit in declined)
    for fits, job in ((before, jobs[0]), (after, jobs[2])):
        assert {fit.engine for fit in fits} == {"logistic"}
        assert_same_fits(fits, fast_engine([job], 1).run(batch)[0])


@pytest.mark.parametrize("scaler", [None, StandardScaler()], ids=str)
def test_a_grid_keeps_the_shortcuts_of_leave_one_out(scaler, monkeypatch):
    X, y = awkward_table(1, "plain", n_rows=150)
    batch, descents = leave_out(range(20), 150), spy_on(monkeypatch, retrace, "descend")
    found = grid_and_refit(pipeline(scaler), over_c(0.1, 1.0, 10.0), X, y, ["predict"], batch)
    assert [ours["predict"] == theirs["predict"] for *_, ours, theirs in found] == [True] * 60
    assert len(descents) < len(batch)


@pytest.mark.parametrize(
    ("seed", "scaler"), list(enumerate([None, StandardScaler(), MinMaxScaler()])), ids=str
)
def test_the_first_columns_of_a_wide_table_need_no_table_of_their_own(seed, scaler, monkeypatch):
    X, y = wide_table(seed, 2 + seed)
    narrowed = spy_on(monkeypatch, SelectingWork, "_start")
    model = pipeline(scaler, SelectKBest(), fit_intercept=seed != 1, tol=1e-3)
    # Too few columns to turn, enough, and all; then a penalty too weak for turning.
    grid = [
        over_c(0.01, 0.2) | {"select__k": [1, 20, 70, "all"]},
        over_c(1e7) | {"select__k": [90]},
    ]
    weights = np.random.default_rng(seed).uniform(0.5, 2, 30)
    params = {"model__sample_weight": weights} if seed else None
    assert_agrees(model, grid, X, y, mixed_resamples(X, y, seed)[::3], params)
    assert not narrowed


def test_an_unfinished_fit_on_the_first_columns_is_scikit_learns():
    X, y = wide_table(0, 2)
    grid = {"model__max_iter": [2, 1000], "select__k": [80]}
    _, jobs = grid_jobs(pipeline(selector=SelectKBest()), grid, X, y, RESPONSES)
    found = fast_engine(jobs, 1).run(mixed_resamples(X, y, 0)[:2])
    assert [{fit.engine for fit in fits} for fits in found] == [{"refit"}, {"logistic"}]


@pytest.mark.skipif(not HAS_ALPHA, reason="C is deprecated from 1.10")
def test_every_search_over_the_deprecated_c_warns_without_a_fit_for_each(monkeypatch):
    X, y = awkward_table(0, "plain")
    fits = spy_on(monkeypatch, LogisticRegression, "fit")
    search = tenfold.GridSearchCV(LogisticRegression(), {"C": [0.01, 0.1, 1.0]}, refit=False)
    for _ in range(2):
        with pytest.warns(FutureWarning, match="'C' was deprecated"):
            search.fit(X, y)
    assert len(fits) <= 1
