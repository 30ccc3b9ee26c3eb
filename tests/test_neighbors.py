from dataclasses import replace

import numpy as np
import pytest
from agreement import (
    QUIRKS,
    awkward_table,
    fast_and_refit,
    fast_fits,
    leave_out,
    make_job,
    mixed_resamples,
    pick,
)
from scipy.spatial.distance import cdist
from sklearn import model_selection
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, RobustScaler, StandardScaler

import tenfold
from tenfold.core.dataset import Dataset
from tenfold.core.resample import Resample
from tenfold.engines.choose import fast_engine
from tenfold.engines.neighbors import solver
from tenfold.engines.neighbors.finder import Finder
from tenfold.engines.table import Declined, Table
from tenfold.resampling.batches import resamples

RESPONSES = ["predict", "predict_proba"]
SCALERS = [None, StandardScaler(), MinMaxScaler(), RobustScaler()]


def untied(X, resample, k, scaler, tolerance):
    """Test rows whose k nearest are settled: no other row is as far as the k-th."""
    X = X.astype(float)
    X = clone(scaler).fit(X[resample.train]).transform(X) if scaler else X
    distances = cdist(X[resample.test], X[resample.train])
    kth = np.sort(distances, axis=1)[:, [k - 1]]
    at_kth = np.isclose(distances, kth, rtol=tolerance, atol=1e-12)
    fits_all = (at_kth | (distances < kth)).sum(axis=1) == k
    return fits_all | [len({*resample.train[row]}) == 1 for row in at_kth]


def behind(scaler, model):
    return make_pipeline(scaler, model) if scaler else model


def assert_agrees(X, y, batch, k, weights="uniform", scaler=None, least_checked=0.9):
    """A target of fractions is regressed."""
    is_regression = y.dtype.kind == "f"
    kind = KNeighborsRegressor if is_regression else KNeighborsClassifier
    model = behind(scaler, kind(k, weights=weights, algorithm="kd_tree"))
    tolerance = 1e-4 if X.dtype == np.float32 else 1e-9
    checked, responses = [], ["predict"] if is_regression else RESPONSES
    for resample, ours, theirs in fast_and_refit(model, X, y, responses, batch):
        rows = untied(X, resample, k, scaler, tolerance)
        checked.append(rows)
        shares = theirs[responses[-1]]
        assert ours[responses[-1]].dtype == shares.dtype
        np.testing.assert_allclose(ours[responses[-1]][rows], shares[rows], atol=tolerance)
        if is_regression:
            continue
        if weights == "distance":
            rows = rows & (np.diff(np.sort(shares, axis=1)[:, -2:])[:, 0] > tolerance)
        np.testing.assert_array_equal(ours["predict"][rows], theirs["predict"][rows])
    assert np.concatenate(checked).mean() >= least_checked


def as_numbers(y):
    return y + np.sin(np.arange(len(y)))


def bootstraps(X, count):
    return list(resamples(tenfold.BootstrapSplit(count, random_state=0), Dataset(X, None, None)))


def run(model, X, y, response, batch):
    fits = fast_fits(make_job(model, X, y, [response]), 2, batch)
    assert {fit.engine for fit in fits} == {"knn"}
    return np.concatenate([fit.test.responses[response] for fit in fits])


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("seed", range(8))
def test_identical_except_at_ties(seed, quirk):
    rng = np.random.default_rng([seed, len(quirk)])
    X, y = awkward_table(seed, quirk)
    # Three resamples are searched directly; the whole batch is read from lists.
    batch = mixed_resamples(X, y, seed)[: pick(rng, 3, None, None)]
    least = 0.05 if quirk in ("ties", "duplicates") else 0.9
    k, weights = pick(rng, 1, 2, 5, 20), pick(rng, "uniform", "distance")
    scaler = SCALERS[seed % (3 if quirk == "float32" else 4)]
    assert_agrees(X, pick(rng, y, y, as_numbers(y)), batch, k, weights, scaler, least)


@pytest.mark.parametrize("scaler", SCALERS[:2], ids=str)
def test_an_index_of_several_groups_with_outliers_and_unequal_columns(scaler):
    X, y = awkward_table(4, "one-hot", n_rows=4500)
    X[:, 0] = 1e9 + X[:, 0] * 1e3
    X[::500, 1] *= 1e4
    assert_agrees(X, y, mixed_resamples(X, y, 0), 5, scaler=scaler)


def test_near_ties_below_single_precision_are_settled_in_double():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 3)) * 1e6 + rng.normal(size=(400, 3)) * 1e-3
    y = rng.integers(3, size=400)
    assert_agrees(X, y, mixed_resamples(X, y, 0), 3)


@pytest.mark.parametrize("n_resamples", [2, None])
@pytest.mark.parametrize("shape", ["few ties", "leaves of copies", "all the same", "wide"])
@pytest.mark.parametrize("seed", range(2))
def test_ties_go_to_the_earlier_row_of_the_table(seed, shape, n_resamples):
    X, y = awkward_table(seed, "ties", n_rows=600)
    X, k = X[:, :2], 7
    if shape == "wide":
        X = np.random.default_rng(seed).random((600, 60)) < 0.03
    elif shape != "few ties":
        X = (np.median(X, axis=0) < X) * (shape == "leaves of copies")
    X = X.astype(float)
    batch = mixed_resamples(X, y, seed)[:n_resamples]
    job = make_job(KNeighborsClassifier(k), X, y, ["predict_proba"])
    for resample, fit in zip(batch, fast_fits(job, 2, batch), strict=True):
        train = np.sort(resample.train)
        order = cdist(X[resample.test], X[train], "sqeuclidean").argsort(axis=1, kind="stable")
        expected = np.eye(y.max() + 1)[y[train[order[:, :k]]]].mean(axis=1)
        np.testing.assert_allclose(fit.test.responses["predict_proba"], expected)


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
@pytest.mark.parametrize("quirk", ["plain", "duplicates", "constant", "missing class", "wide"])
def test_leave_one_out_scales_by_the_other_rows(quirk, scaler):
    rng = np.random.default_rng([len(quirk), len(str(scaler))])
    X, y = awkward_table(1, quirk, n_rows=30)
    X = np.column_stack([X, rng.normal(size=(30, 30))]) if quirk == "wide" else X
    X[3, 1] *= 6
    y, weights = pick(rng, y, as_numbers(y)), pick(rng, "uniform", "distance")
    assert_agrees(X, y, leave_out(range(30), 30), pick(rng, 1, 3), weights, scaler, 0.2)


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
def test_leave_one_out_needs_no_fit_per_row(scaler, monkeypatch):
    X, y = awkward_table(0, "ties", n_rows=1500)
    model, batch = behind(scaler, KNeighborsClassifier()), leave_out(range(1500), 1500)
    spelled_out = [replace(one, drawn=one.train) for one in batch[::10]]
    expected = run(model, X + np.sin(X), y, "predict_proba", spelled_out)
    monkeypatch.setattr(solver.NeighborsSolver, "solve", None)
    found = run(model, X + np.sin(X), y, "predict_proba", batch)
    np.testing.assert_array_equal(found[::10], expected)


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_lists_give_what_a_search_gives_when_scales_jump(seed, scaler, monkeypatch):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(seed, "plain", n_rows=400)
    # Eleven levels have one row each, so resamples drop them.
    levels = np.maximum(np.arange(400) - 387, rng.integers(2, size=400))
    rare = (rng.random((400, 2)) < 0.01) * [1, 0.05]
    # In just over a quarter of the rows, so its interquartile range comes and goes.
    rare = np.column_stack([rare, (np.arange(400) < 102) * 0.01])
    X = np.column_stack(
        [levels, X[:, :2], rng.standard_cauchy(400), rng.integers(4, size=400), rare]
    )
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = [ColumnTransformer([("levels", encoder, [0])], remainder="passthrough"), scaler]
    kind, response, target = [
        (KNeighborsClassifier, "predict", y),
        (KNeighborsClassifier, "predict_proba", y),
        (KNeighborsRegressor, "predict", as_numbers(y)),
    ][seed % 3]
    final = kind(pick(rng, 1, 4, 7), weights="distance" if seed > 3 else None, algorithm="kd_tree")
    model, batch = make_pipeline(*filter(None, steps), final), bootstraps(X, 30)
    listed = run(model, X, target, response, batch)
    monkeypatch.setattr(solver, "_MOST_LISTED", 0)
    monkeypatch.setattr(solver, "_PLACES_AT_ONCE", 300)
    np.testing.assert_array_equal(listed, run(model, X, target, response, batch))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_the_winner_alone_is_the_class_with_the_greatest_share(weights):
    X, y = awkward_table(2, "duplicates", n_rows=300)
    model, batch = KNeighborsClassifier(4, weights=weights), bootstraps(X, 10)
    shares = run(model, X, y, "predict_proba", batch)
    np.testing.assert_array_equal(run(model, X, y, "predict", batch), shares.argmax(axis=1))


@pytest.mark.parametrize("scaler", SCALERS[:2], ids=str)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(50, 300), (700, 24)])
def test_wide_tables_are_searched_by_products(n_rows, n_columns, scaler):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, n_columns)) + 1e3, np.arange(n_rows) % 3
    assert not Finder(Table(X, False, y, np.arange(3)), np.ones(n_columns), 5).has_index
    assert_agrees(X, y, mixed_resamples(X, y, 0), 5, "distance", scaler)


def test_products_settle_near_ties_in_double():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3, 80))[rng.integers(3, size=150)] * 1e4 + rng.normal(size=(150, 80))
    y = rng.integers(3, size=150)
    assert_agrees(X, y, mixed_resamples(X, y, 0), 3)


@pytest.mark.parametrize(("n_train", "k"), [(200, 5), (1500, 5), (200, 150)])
def test_a_lopsided_split_of_sorted_rows(n_train, k):
    X, y = awkward_table(3, "plain", n_rows=4500)
    X, rows = X[X[:, 0].argsort()], np.arange(4500)
    split = Resample(4500, rows[n_train:], rows[:n_train])
    assert_agrees(X, y, [split], k, scaler=StandardScaler())


def test_min_max_scaling_far_from_zero_keeps_scikit_learns_rounding():
    X, y = awkward_table(0, "float32")
    X[:, 0] = 2e7 + 2 * (np.arange(len(X)) % 14)
    job = make_job(make_pipeline(MinMaxScaler(), KNeighborsClassifier()), X, y, ["predict_proba"])
    for batch in (mixed_resamples(X, y, 0), leave_out(range(4), len(X))):
        assert {fit.engine for fit in fast_fits(job, 1, batch)} == {"refit"}


@pytest.mark.parametrize("dtype", [float, int])
def test_the_regressor_is_a_drop_in(dtype):
    X, y = awkward_table(0, "plain")
    model, y = KNeighborsRegressor(), (10 * as_numbers(y)).astype(dtype)
    assert tenfold.evaluate(model, X, y, cv=3).engine == "knn"
    ours, theirs = (module.cross_val_predict(model, X, y) for module in (tenfold, model_selection))
    np.testing.assert_allclose(ours, theirs, atol=1e-12, strict=True)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_a_table_with_a_single_precision_target_gets_scikit_learns_type(weights):
    X, y = awkward_table(0, "plain")
    model, y = KNeighborsRegressor(weights=weights), as_numbers(y).astype(np.float32)
    assert tenfold.evaluate(model, X, y, cv=3).engine == "knn"
    ours, theirs = (module.cross_val_predict(model, X, y) for module in (tenfold, model_selection))
    np.testing.assert_allclose(ours, theirs, atol=1e-6, strict=True)


def test_weights_by_distance_rest_on_the_rounding_of_the_nearest_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 20)) + 1e3
    X = np.vstack([X, *(X[:50] + 1e-3 * rng.normal(size=(2, 50, 20)))])
    model, y = KNeighborsRegressor(weights="distance"), rng.normal(size=250)
    ours, theirs = (module.cross_val_predict(model, X, y) for module in (tenfold, model_selection))
    np.testing.assert_allclose(ours, theirs, atol=1e-7)


def test_a_far_code_for_missing_values_is_left_to_scikit_learn():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 3)), np.arange(5000) % 2
    X[rng.random(5000) < 0.4, 0] = -999
    fast_engine([make_job(KNeighborsClassifier(), X, y, ["predict"])], 1)
    X[X == -999] = -999_999
    with pytest.raises(Declined, match="far from the rest"):
        fast_engine([make_job(KNeighborsClassifier(), X, y, ["predict"])], 1)
