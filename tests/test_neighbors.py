import numpy as np
import pytest
from agreement import QUIRKS, awkward_table, fast_and_refit, make_job, mixed_resamples, pick
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tenfold.engines.choose import fast_engine
from tenfold.engines.selection import smallest_first

RESPONSES = ["predict", "predict_proba"]


def untied(X, resample, k, scale, tolerance):
    """Test rows whose k nearest are settled: no other row is as far as the k-th."""
    X = X.astype(float)
    X = StandardScaler().fit(X[resample.train]).transform(X) if scale else X
    distances = cdist(X[resample.test], X[resample.train])
    kth = np.sort(distances, axis=1)[:, [k - 1]]
    at_kth = np.isclose(distances, kth, rtol=tolerance, atol=1e-12)
    fits_all = (at_kth | (distances < kth)).sum(axis=1) == k
    return fits_all | [len({*resample.train[row]}) == 1 for row in at_kth]


def assert_agrees(X, y, batch, k, weights="uniform", scale=False, least_checked=0.9):
    model = KNeighborsClassifier(k, weights=weights, algorithm="kd_tree")
    model = make_pipeline(StandardScaler(), model) if scale else model
    tolerance = 1e-4 if X.dtype == np.float32 else 1e-9
    checked = []
    for resample, ours, theirs in fast_and_refit(model, X, y, RESPONSES, batch):
        rows = untied(X, resample, k, scale, tolerance)
        checked.append(rows)
        shares = theirs["predict_proba"]
        np.testing.assert_allclose(ours["predict_proba"][rows], shares[rows], atol=tolerance)
        if weights == "distance":
            rows = rows & (np.diff(np.sort(shares, axis=1)[:, -2:])[:, 0] > tolerance)
        np.testing.assert_array_equal(ours["predict"][rows], theirs["predict"][rows])
    assert np.concatenate(checked).mean() >= least_checked


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("seed", range(8))
def test_identical_except_at_ties(seed, quirk):
    rng = np.random.default_rng([seed, len(quirk)])
    X, y = awkward_table(seed, quirk)
    # Three resamples are searched directly; the whole batch is read from lists.
    batch = mixed_resamples(X, y, seed)[: pick(rng, 3, None, None)]
    least = 0.05 if quirk in ("ties", "duplicates") else 0.9
    assert_agrees(
        X, y, batch, pick(rng, 1, 2, 5, 20), pick(rng, "uniform", "distance"), seed % 2, least
    )


@pytest.mark.parametrize("scale", [False, True])
def test_an_index_of_several_groups_with_outliers_and_unequal_columns(scale):
    X, y = awkward_table(4, "one-hot", n_rows=4500)
    X[:, 0] = 1e9 + X[:, 0] * 1e3
    X[::500, 1] *= 1e4
    assert_agrees(X, y, mixed_resamples(X, y, 0), 5, scale=scale)


def test_near_ties_below_single_precision_are_settled_in_double():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 3)) * 1e6 + rng.normal(size=(400, 3)) * 1e-3
    y = rng.integers(3, size=400)
    assert_agrees(X, y, mixed_resamples(X, y, 0), 3)


@pytest.mark.parametrize("n_resamples", [2, None])
@pytest.mark.parametrize("seed", range(4))
def test_ties_go_to_the_earlier_row_of_the_table(seed, n_resamples):
    X, y = awkward_table(seed, "ties", n_rows=600)
    X, k = X[:, :2], 7
    batch = mixed_resamples(X, y, seed)[:n_resamples]
    job = make_job(KNeighborsClassifier(k), X, y, ["predict_proba"])
    for resample, fit in zip(batch, fast_engine(job, 2).run(batch), strict=True):
        train = np.sort(resample.train)
        order = cdist(X[resample.test], X[train], "sqeuclidean").argsort(axis=1, kind="stable")
        expected = np.eye(y.max() + 1)[y[train[order[:, :k]]]].mean(axis=1)
        np.testing.assert_allclose(fit.test.responses["predict_proba"], expected)


@pytest.mark.parametrize("n_distinct", [1, 3, 1000])
def test_selection_puts_the_smallest_keys_first(n_distinct):
    rng = np.random.default_rng(0)
    for size in (0, 1, 2, 17, 200):
        for count in range(0, size + 1, max(1, size // 17)):
            given = rng.integers(n_distinct, size=size).astype(float)
            keys, items = given.copy(), np.arange(size)
            smallest_first(keys, items, count)
            np.testing.assert_array_equal(np.sort(keys[:count]), np.sort(given)[:count])
            np.testing.assert_array_equal(given[items], keys)
            assert len({*items}) == size
