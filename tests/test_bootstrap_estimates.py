"""The bootstrap's estimates against worked examples, and a naive version that refits in a loop."""

import tracemalloc

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tenfold
from tenfold.inference.bootstrap import point_632, point_632_plus

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3))
Y = X[:, 0] + RNG.normal(size=90)
LABELS = (Y > 0.3).astype(int)
BOOTSTRAP = tenfold.BootstrapSplit(8, random_state=0)
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)


@pytest.mark.parametrize(
    ("losses", "plain", "plus"),
    [
        ((0.10, 0.30, 0.50), 0.2264, 0.2549),
        ((0.00, 0.60, 0.50), 0.3792, 0.5632),
        ((0.20, 0.10, 0.50), 0.1368, 0.1368),
        ((0.45, 0.60, 0.50), 0.5448, 0.5632),
        ((-1.0, -0.7, -0.5), -0.8104, -0.7567),
    ],
)
def test_the_rules_on_worked_examples(losses, plain, plus):
    assert (point_632(*losses[:2]), point_632_plus(*losses)) == pytest.approx(
        (plain, plus), abs=1e-4
    )


@pytest.mark.parametrize("method", [None, ".632", "oob"])
@pytest.mark.parametrize("task", ["classes", "numbers"])
def test_a_loss_of_rows_equals_the_naive_one(task, method):
    is_classes = task == "classes"
    model, y = (
        (TREE, LABELS) if is_classes else (DecisionTreeRegressor(max_depth=3, random_state=0), Y)
    )
    weights, losses = np.random.default_rng(1).integers(1, 4, 90), np.full((8, 90), np.nan)
    for row, (train, test) in zip(losses, BOOTSTRAP.split(X), strict=True):
        row[test] = (
            clone(model).fit(X[train], y[train], weights[train]).predict(X[test]) - y[test]
        ) ** 2
    tested = ~np.isnan(losses).all(axis=0)
    assert not tested.all()
    out_of_bag = np.average(np.nanmean(losses[:, tested], axis=0), weights=weights[tested])
    fitted = clone(model).fit(X, y, weights).predict(X)
    apparent = np.average((fitted - y) ** 2, weights=weights)
    chance = np.average((fitted[:, None] - y) ** 2, weights=np.outer(weights, weights))
    loss = {
        None: point_632_plus(apparent, out_of_bag, chance),
        ".632": point_632(apparent, out_of_bag),
        "oob": out_of_bag,
    }[method]

    scoring = "accuracy" if is_classes else "neg_root_mean_squared_error"
    options = {"cv": BOOTSTRAP, "method": method, "scoring": scoring, "sample_weight": weights}
    found = tenfold.evaluate(model, X, y, **options).estimate()
    expected = np.array([loss, apparent, out_of_bag])
    expected = 1 - expected if is_classes else -np.sqrt(expected)
    assert (found.value, found.apparent, found.out_of_bag) == pytest.approx(expected)
    assert found.low < found.out_of_bag <= found.value < found.high
    assert found.method == (method or ".632+")


def auc_of(model, X, y):
    return metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "scorer", ["roc_auc", metrics.get_scorer("roc_auc"), auc_of], ids=["name", "scorer", "function"]
)
def test_any_scorer_can_be_corrected(scorer):
    apparent, left_out, optimism = auc_of(clone(TREE).fit(X, LABELS), X, LABELS), [], []
    for train, test in BOOTSTRAP.split(X):
        fitted = clone(TREE).fit(X[train], LABELS[train])
        left_out.append(auc_of(fitted, X[test], LABELS[test]))
        optimism.append(auc_of(fitted, X[train], LABELS[train]) - auc_of(fitted, X, LABELS))
    plus, harrell = (
        tenfold.evaluate(TREE, X, LABELS, cv=BOOTSTRAP, scoring=scorer, method=method)
        for method in (".632+", "optimism")
    )
    # Only the name has a formula for the score by chance; the others shuffle the labels.
    assert plus.estimate().value == pytest.approx(
        -point_632_plus(-apparent, -np.mean(left_out), -0.5),
        abs=1e-9 if scorer == "roc_auc" else 3e-3,
    )
    assert harrell.optimism.iloc[0][
        ["apparent", "optimism", "corrected"]
    ].tolist() == pytest.approx([apparent, np.mean(optimism), apparent - np.mean(optimism)])
    assert "optimism" in repr(harrell)


def test_optimism_finds_that_an_overfitted_models_slope_is_too_steep():
    features = np.column_stack([X, np.random.default_rng(2).normal(size=(90, 12))])
    options = {"cv": BOOTSTRAP, "method": "optimism", "scoring": "calibration_slope"}
    slope = tenfold.evaluate(LogisticRegression(), features, LABELS, **options).estimate()
    assert slope.value < 0.85 < 1 < slope.apparent


def test_one_neighbour_on_noise_fools_only_the_rules_that_are_never_defaults():
    rng = np.random.default_rng(0)
    features, y, cv = rng.normal(size=(600, 5)), np.arange(600) % 2, tenfold.BootstrapSplit(20)
    for method, expected in {"oob": 0.5, None: 0.5, ".632": 0.68, "optimism": 0.81}.items():
        result = tenfold.evaluate(KNeighborsClassifier(1), features, y, cv=cv, method=method)
        assert result.estimate().value == pytest.approx(expected, abs=0.05)
        assert result.estimate().low < 0.5 < result.estimate().high
        assert ("overfitted" in [note.code for note in result.notes]) == (expected > 0.5)


def test_a_smaller_bootstrap_gives_the_mean_score_and_says_that_it_runs_low():
    result = tenfold.evaluate(TREE, X, LABELS, cv=tenfold.BootstrapSplit(10, train_size=0.3))
    assert result.estimate().value == pytest.approx(result.scores["accuracy"].mean())
    assert "small-training-sets" in [note.code for note in result.notes]
    with pytest.raises(tenfold.InputError, match="full-size bootstrap"):
        _ = result.optimism


def test_memory_does_not_grow_with_the_resamples(monkeypatch):
    monkeypatch.setattr("tenfold.resampling.batches._MOST_PER_BATCH", 4)
    monkeypatch.setattr("tenfold.resampling.plan._ROWS_KEPT", 0)
    y, peaks = np.random.default_rng(0).normal(size=20_000), []
    for count in (8, 8, 80):
        tracemalloc.start()
        tenfold.evaluate(
            DummyRegressor(), np.ones((20_000, 1)), y, cv=tenfold.BootstrapSplit(count), n_jobs=1
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1] < 1_000 * len(y)
