"""Each interval against a worked example, or a naive version that refits in a loop."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import Ridge

import tenfold
from tenfold.inference.blocks import block_length
from tenfold.inference.corrected_t import corrected_t
from tenfold.inference.evidence import Evidence
from tenfold.inference.jackknife import pseudo_scores
from tenfold.inference.spread import as_estimate
from tenfold.resampling import plan

SCORES = np.array([0.80, 0.82, 0.78, 0.85, 0.75])
MSE = "neg_mean_squared_error"
RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = X[:, 0] + RNG.normal(size=120)
LABELS = (Y > 0).astype(int)


class Echo(RegressorMixin, BaseEstimator):
    """Predicts a column, so that a test sets the predictions."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column]


class EchoClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0]

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


def half_width(estimate):
    return (estimate.high - estimate.low) / 2


def by_corrected_t(scores, test_to_train, level, **details):
    evidence = Evidence(scores.mean(), scores, **details)
    design = SimpleNamespace(kind="splits", test_to_train=test_to_train)
    return as_estimate(corrected_t(evidence, design), evidence, level)


def test_corrected_t_on_a_worked_example():
    # t(4) = 2.77645, and the error is √((1/5 + 1/9) × 0.00145).
    estimate = by_corrected_t(SCORES, 1 / 9, 0.95)
    assert (estimate.value, half_width(estimate)) == pytest.approx((0.8, 0.05897), abs=1e-5)


def test_without_the_correction_it_is_students_test():
    expected = stats.ttest_1samp(SCORES - 0.77, 0)
    estimate = by_corrected_t(SCORES - 0.77, 0.0, 0.9, is_difference=True)
    assert estimate.p_value == pytest.approx(expected.pvalue)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected.confidence_interval(0.9)))


def test_pseudo_scores_of_a_mean_are_the_scores_themselves():
    totals = np.array([SCORES * 20, np.full(5, 20)])
    assert pseudo_scores(lambda sums: sums[0] / sums[1], totals) == pytest.approx(SCORES)


@pytest.mark.parametrize("method", [None, "corrected-t", "conservative-z", "nested-cv", ".632+"])
def test_an_interval_stays_in_the_metrics_range(method):
    y = np.where(np.arange(40) == 0, X[:40, 0] < 0, X[:40, 0] > 0).astype(int)
    cv = tenfold.BootstrapSplit(10) if method == ".632+" else 4
    estimate = tenfold.evaluate(EchoClassifier(), X[:40], y, cv=cv, method=method).estimate()
    assert 0.7 < estimate.low < estimate.value < estimate.high <= 1
    assert estimate.method == (method or "row-variance")


def test_for_accuracy_the_default_is_wilsons_on_fewer_rows():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(2000, 1))
    y = (features[:, 0] + rng.normal(0, 0.3, 2000) > 0).astype(int)
    estimate = tenfold.evaluate(EchoClassifier(), features, y).estimate("accuracy")
    n_rows = round(2000 / 1.1)
    expected = stats.binomtest(round(estimate.value * n_rows), n_rows).proportion_ci(
        method="wilson"
    )
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=4e-4)


def test_for_auc_the_default_rests_on_delongs_variance():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(1500, 1))
    y = (features[:, 0] + rng.normal(0, 3, 1500) > 0).astype(int)
    wins = features[y == 1] > features[y == 0].T
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    estimate = tenfold.evaluate(EchoClassifier(), features, y).estimate("roc_auc")
    assert half_width(estimate) == pytest.approx(1.96 * np.sqrt(1.1 * variance), rel=0.005)


def test_stratifying_does_not_hide_the_luck_of_the_class_shares():
    y = (np.arange(200) < 20).astype(int)
    board = tenfold.compare([EchoClassifier()], -np.ones((200, 1)), y, scoring="accuracy")
    for estimate in (
        board["EchoClassifier"].estimate(),
        board.summary.baseline.estimates["accuracy"],
    ):
        assert estimate.low < 0.86 < estimate.value < 0.93 < estimate.high


def test_groups_count_once_however_many_rows_they_have():
    few = tenfold.evaluate(Echo(), X[:40], Y[:40], groups=np.arange(40), scoring=MSE).estimate()
    rows = np.repeat(np.arange(40), 5)
    many = tenfold.evaluate(Echo(), X[rows], Y[rows], groups=rows, scoring=MSE).estimate()
    assert (many.low, many.high) == pytest.approx((few.low, few.high))


def test_keeping_few_predictions_leaves_the_interval_much_the_same(monkeypatch):
    def estimate():
        rng = np.random.default_rng(0)
        features, cv = rng.normal(size=(3000, 1)), tenfold.BootstrapSplit(40)
        y = features[:, 0] + rng.uniform(-1, 1, 3000)
        return tenfold.evaluate(Echo(), features, y, cv=cv, scoring=MSE).estimate()

    with_all = estimate()
    monkeypatch.setattr(plan, "_ROWS_KEPT", 0)
    assert estimate().value == with_all.value
    assert half_width(estimate()) == pytest.approx(half_width(with_all), rel=0.05)


def test_nested_cv_equals_a_naive_one():
    folds, features = 4, np.random.default_rng(0).normal(size=(120, 22))
    splits = list(ms.RepeatedKFold(n_splits=folds, n_repeats=4, random_state=0).split(features))

    def losses(train, test):
        return (Ridge().fit(features[train], Y[train]).predict(features[test]) - Y[test]) ** 2

    outer, inner = [losses(*split) for split in splits], []
    for place, (train, _) in enumerate(splits):
        others = [k for k in range(len(splits)) if k // folds == place // folds and k != place]
        tests = [splits[k][1] for k in others]
        inner.append(np.mean([losses(np.setdiff1d(train, test), test) for test in tests]))
    squared_error = np.mean((inner - np.mean(outer, axis=1)) ** 2) - np.var(outer, ddof=1) / 30
    naive = np.var(outer, ddof=1) / 120
    assert naive < squared_error * 3 / 4 < folds * naive
    bias = (1 + (folds - 2) / folds) * (np.mean(inner) - np.mean(outer))

    result = tenfold.evaluate(Ridge(), features, Y, cv=splits, method="nested-cv", scoring=MSE)
    assert -result.estimate().value == pytest.approx(np.mean(inner) - bias)
    assert half_width(result.estimate()) == pytest.approx(
        1.96 * np.sqrt(squared_error * 3 / 4), rel=0.01
    )
    assert len(result.scores) == 16


def test_conservative_z_compares_disjoint_halves():
    tested, trained = [], []

    class Spy(Echo):
        def fit(self, X, y):
            trained.append(X[:, 1].astype(int))
            return self

        def predict(self, X):
            tested.append(X[:, 1].astype(int))
            return X[:, 0]

    features, cv = np.column_stack([X[:, 0], np.arange(120)]), ms.ShuffleSplit(3, test_size=12)
    options = {"cv": cv, "method": "conservative-z", "scoring": MSE, "n_jobs": 1}
    estimate = tenfold.evaluate(Spy(), features, Y, **options).estimate()
    rows = np.sort(np.hstack([trained[3:], tested[3:]])).reshape(10, 2, 3, 60)
    assert (rows == rows[:, :, :1]).all()
    assert (np.sort(rows[:, :, 0].reshape(10, 120)) == np.arange(120)).all()
    losses = ((X[:, 0] - Y) ** 2)[np.array(tested)].mean(axis=1)
    first, second = losses[3:].reshape(10, 2, 3).mean(axis=2).T
    assert -estimate.value == pytest.approx(losses[:3].mean())
    assert half_width(estimate) == pytest.approx(
        1.959964 * np.sqrt(((first - second) ** 2).sum() / 20)
    )


def test_the_block_interval_has_the_variance_of_a_drawn_block_bootstrap():
    rng = np.random.default_rng(0)
    errors = 5 + np.convolve(rng.normal(size=1509), np.ones(10) / 4, "valid")
    y, time = rng.normal(size=1500), np.arange(1500)
    options = {"time": time, "scoring": "neg_mean_absolute_error"}
    estimate = tenfold.evaluate(Echo(), (y + errors)[:, None], y, **options).estimate()
    losses = errors[500:]
    length = block_length(losses - losses.mean())
    n_blocks = 1000 / length
    blocks = (rng.integers(1000, size=(4000, round(n_blocks), 1)) + np.arange(length)) % 1000
    variance = losses[blocks].mean(axis=(1, 2)).var() * round(n_blocks) / (n_blocks - 1)
    quantile = stats.t.ppf(0.975, 1.5 * (n_blocks - 1))
    assert half_width(estimate) == pytest.approx(quantile * np.sqrt(1.2 * variance), rel=0.06)
    assert half_width(estimate) > 2.5 * 1.96 * stats.sem(losses)


def test_differences_are_corrected_for_every_pair_of_models():
    features = Y[:, None] + np.random.default_rng(3).normal(size=(120, 4)) * [1, 1.3, 1.3, 3]
    board = tenfold.compare({k: Echo(k) for k in range(4)}, features, Y, cv=3, scoring=MSE)
    alone, adjusted = (board.difference("0", "1", adjust=adjust) for adjust in (False, True))
    assert adjusted.p_value == pytest.approx(1 - (1 - alone.p_value) ** 6)
    assert adjusted.low < alone.low < alone.value == adjusted.value
    for first, second in combinations(board, 2):
        found, mirrored = board.difference(first, second), board.difference(second, first)
        assert (found.p_value < 0.05) == (found.low > 0 or found.high < 0)
        assert (found.low, found.p_value) == pytest.approx((-mirrored.high, mirrored.p_value))


@pytest.mark.parametrize(
    ("noise", "verdict"),
    [
        ([1, 1, 1], "By MSE, these cannot be told apart on this data: "),
        ([1, 3, 4], "By MSE, a is better than b and c."),
        ([1, 1.05, 4], "is better than c; "),
    ],
)
def test_the_verdict_is_in_plain_words(noise, verdict):
    features = Y[:, None] + np.random.default_rng(1).normal(size=(120, 3)) * noise
    board = tenfold.compare(
        dict(zip("abc", map(Echo, range(3)), strict=True)), features, Y, scoring=MSE
    )
    assert verdict in board.verdict
    assert "Šidák's correction for 3 pairs" in board.method
    assert [pair["p_value"] for pair in board.to_dict()["differences"]] == [
        board.difference(pair.first, pair.second).p_value for pair in board.summary.differences
    ]


def test_the_default_interval_holds_the_truth_in_a_small_study():
    rng, held = np.random.default_rng(0), []
    for _ in range(150):
        features = rng.normal(size=(80, 1))
        y = (features[:, 0] + rng.normal(size=80) > 0).astype(int)
        estimate = tenfold.evaluate(EchoClassifier(), features, y, cv=2).estimate("accuracy")
        held.append(estimate.low < 0.75 < estimate.high)
    assert 0.92 < np.mean(held) < 1


def test_an_unstable_fit_lengthens_the_worse_end_of_a_loss(monkeypatch):
    features = np.random.default_rng(0).normal(size=(120, 80))

    def estimates():
        tables = {Ridge(): features, Echo(): X}
        return [
            tenfold.evaluate(m, t, Y, scoring=MSE, n_jobs=1).estimate() for m, t in tables.items()
        ]

    unstable, stable = estimates()
    monkeypatch.setattr("tenfold.inference.row_variance._share_from_training", lambda *_: 0.0)
    plain_unstable, plain_stable = estimates()
    assert stable.low == pytest.approx(plain_stable.low)
    assert unstable.high == plain_unstable.high
    assert unstable.value - unstable.low > 1.2 * (unstable.value - plain_unstable.low)


def test_the_worse_end_has_the_freedom_that_a_few_large_errors_leave(monkeypatch):
    rng = np.random.default_rng(0)
    features, y = rng.normal(size=(120, 80)), rng.standard_t(3, size=120)
    heavy = tenfold.evaluate(Ridge(), features, y, scoring=MSE).estimate()
    monkeypatch.setattr("tenfold.inference.row_variance._freedom_by_kurtosis", lambda *_: np.inf)
    plain = tenfold.evaluate(Ridge(), features, y, scoring=MSE).estimate()
    assert heavy.high == plain.high
    assert 1.005 < (heavy.value - heavy.low) / (plain.value - plain.low) < 4.31 / 1.96
