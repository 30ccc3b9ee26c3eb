import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_fits,
    grid_and_refit,
    grid_jobs,
    leave_out,
    mixed_resamples,
    pick,
)
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tenfold.engines.choose import fast_engine
from tenfold.engines.neighbors import solver
from tenfold.engines.neighbors.finder import Finder
from tenfold.engines.selection.work import SelectingWork

WEIGHTS = ["uniform", "distance"]
KINDS = ["labels", "shares", "numbers"]


def setting_up(kind, y, scaler=None, selects=False):
    """A pipeline, its target and the response to ask for."""
    final, select = KNeighborsClassifier(), SelectKBest()
    if kind == "numbers":
        final, select = KNeighborsRegressor(), SelectKBest(f_regression)
        y = y + np.sin(np.arange(len(y)))
    steps = [("scale", scaler), ("select", select if selects else None), ("model", final)]
    response = "predict_proba" if kind == "shares" else "predict"
    return Pipeline([step for step in steps if step[1] is not None]), y, response


def joined(fits, response):
    assert {fit.engine for fit in fits} == {"knn"}
    return np.concatenate([fit.test.responses[response].ravel() for fit in fits])


@pytest.mark.parametrize("scaler", [None, StandardScaler()], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_a_grid_agrees_with_refit(kind, scaler):
    X, y = awkward_table(len(kind), "missing class")
    model, y, response = setting_up(kind, y, scaler)
    grid = {"model__n_neighbors": [8, 2], "model__weights": WEIGHTS}
    batch = mixed_resamples(X, y, 0)[::2]
    for *_, ours, theirs in grid_and_refit(model, grid, X, y, [response], batch):
        np.testing.assert_allclose(ours[response], theirs[response], atol=1e-9, strict=True)


@pytest.mark.parametrize("scheme", ["searched", "listed", "short lists", "leave-one-out"])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_each_candidate_gets_what_it_would_alone_ties_included(quirk, scheme, monkeypatch):
    rng = np.random.default_rng([QUIRKS.index(quirk), len(scheme)])
    X, y = awkward_table(rng.integers(100), quirk)
    scaler = pick(rng, None, None, StandardScaler(), MinMaxScaler())
    model, y, response = setting_up(pick(rng, *KINDS), y, scaler)
    batch = mixed_resamples(X, y, 0)[: 3 if scheme == "searched" else None]
    if scheme == "leave-one-out":
        batch = leave_out(range(len(y)), len(y))
    elif scheme == "short lists":
        monkeypatch.setattr(solver, "_MOST_LISTED", 21 * len(y))
        monkeypatch.setattr(solver, "_PLACES_AT_ONCE", 300)
    grid = {"model__n_neighbors": [20, 1, 2, 3, 7, 3], "model__weights": WEIGHTS}
    _, jobs = grid_jobs(model, grid, X, y, [response])
    engine = fast_engine(jobs, 2)
    alone = [joined(fast_fits(job, 1, batch), response) for job in jobs]
    for which in (range(len(jobs)), [9, 4, 6], [8]):
        for candidate, fits in zip(which, engine.run(batch, which), strict=True):
            np.testing.assert_array_equal(joined(fits, response), alone[candidate])


def test_one_search_serves_the_whole_grid(monkeypatch):
    X, y = awkward_table(0, "plain")
    lengths, find = [], Finder.find
    monkeypatch.setattr(Finder, "find", lambda *a: lengths.append(a[3].rows.shape[1]) or find(*a))
    grid = {"n_neighbors": [1, 9, 4], "weights": WEIGHTS, "algorithm": ["brute", "kd_tree"]}
    _, jobs = grid_jobs(KNeighborsClassifier(), grid, X, y, ["predict"])
    fast_engine(jobs, 1).run(mixed_resamples(X, y, 0)[:3])
    assert lengths == [9, 9, 9]


@pytest.mark.parametrize("selects", [False, True])
@pytest.mark.parametrize("leaves_out", [False, True])
def test_a_declined_candidate_does_not_stop_the_rest(leaves_out, selects):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 10)) + 1e7, np.arange(60) % 2
    model, y, response = setting_up("labels", y, selects=selects)
    batch = leave_out(range(3), 60) if leaves_out else mixed_resamples(X, y, 0)[:2]
    grid = {"model__algorithm": ["brute", "kd_tree"], "model__n_neighbors": [3, 60, 2**31 - 1]}
    _, jobs = grid_jobs(model, grid, X, y, [response])
    found = fast_engine(jobs, 1).run(batch)
    engines = [{fit.engine for fit in fits} for fits in found]
    assert engines == [{"refit"}] * 3 + [{"knn"}] + [{"refit"}] * 2
    assert "rounding" in found[0][0].why_refit
    assert "more than the number" in found[4][0].why_refit


@pytest.mark.parametrize("scaler", [None, StandardScaler()], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_distances_along_the_ranking_agree_with_refit(kind, scaler, monkeypatch):
    rng = np.random.default_rng(len(kind))
    X, y = awkward_table(1, "missing class", n_rows=50)
    X = np.column_stack([X, rng.normal(size=(50, 60)) * rng.uniform(0.2, 5, 60)])
    model, y, response = setting_up(kind, y, scaler, selects=True)
    grid = [
        {"select__k": [1, 17, "all"], "model__n_neighbors": [4]},
        {"select__k": [17], "model__n_neighbors": [2, 20], "model__weights": ["distance"]},
    ]
    monkeypatch.delattr(SelectingWork, "_start")
    batch = mixed_resamples(X, y, 0)[::4]
    for *_, ours, theirs in grid_and_refit(model, grid, X, y, [response], batch):
        np.testing.assert_allclose(ours[response], theirs[response], atol=1e-7, strict=True)


@pytest.mark.parametrize("n_rows", [80, 400])
def test_ties_on_selected_columns_go_to_the_earlier_row(n_rows):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(n_rows, 12)).astype(float), rng.integers(3, size=n_rows)
    model, y, response = setting_up("shares", y, selects=True)
    grid = {"select__k": [1, 3], "model__n_neighbors": [2, 7]}
    settings, jobs = grid_jobs(model, grid, X, y, [response])
    batch = mixed_resamples(X, y, 0)[::4]
    for own, fits in zip(settings, fast_engine(jobs, 2).run(batch), strict=True):
        for resample, fit in zip(batch, fits, strict=True):
            train, select = np.sort(resample.train), clone(model).set_params(**own)["select"]
            kept = select.fit(X[resample.train], y[resample.train]).transform(X)
            order = cdist(kept[resample.test], kept[train], "sqeuclidean").argsort(stable=True)
            expected = np.eye(3)[y[train[order[:, : own["model__n_neighbors"]]]]].mean(axis=1)
            np.testing.assert_allclose(fit.test.responses[response], expected)
