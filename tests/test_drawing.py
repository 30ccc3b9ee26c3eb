"""The resamples of a statistic's bootstrap, and the named statistics on their counts."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

from tenfold.metrics.builtin import METRICS
from tenfold.resampling import counting
from tenfold.resampling.blocks import KINDS, Blocks
from tenfold.resampling.drawing import Drawing, Share
from tenfold.tasks.named_statistics import named_statistic
from tenfold.tasks.samples import checked_samples

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("n_rows", [2, 7, 1000, 4096, 4097, 10_000])
def test_counts_are_multinomial(n_rows):
    n_resamples = max(300, 200_000 // n_rows)
    counts = Drawing(n_rows, None, None, 0).counts(Share(0, n_resamples)).astype(int)
    assert (counts.sum(axis=1) == n_rows).all()
    assert stats.chisquare(counts.sum(axis=0)).pvalue > 1e-3
    shares = np.bincount(counts.ravel(), minlength=3)[:3] / counts.size
    np.testing.assert_allclose(shares, stats.binom(n_rows, 1 / n_rows).pmf(range(3)), atol=0.006)
    # Chunks that kept their own number of draws would make this too steady.
    first = counts[:, : min(n_rows // 2, 4096)]
    share = first.shape[1] / n_rows
    assert first.sum(axis=1).var() == pytest.approx(n_rows * share * (1 - share), rel=0.25)


@pytest.mark.parametrize("n_strata", [3, 100])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_each_stratum_keeps_its_units_and_each_group_its_rows(is_grouped, n_strata):
    groups = RNG.permutation(np.arange(1000) % 400)
    strata = groups % n_strata
    drawing = Drawing(1000, groups if is_grouped else None, strata, 0)
    by_rows = [np.bincount(r, minlength=1000) for r in drawing.rows(drawing.drawn(Share(0, 200)))]
    leaders = np.unique(groups, return_index=True)[1] if is_grouped else np.arange(1000)
    for counts in (drawing.counts(Share(0, 200)), np.array(by_rows)):
        assert np.abs(counts.mean(axis=0) - 1).max() < 0.35 < counts.std(axis=0).min()
        for own in counts:
            assert (
                np.bincount(strata[leaders], own[leaders]) == np.bincount(strata[leaders])
            ).all()
            assert not is_grouped or (own == own[leaders][groups]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_blocks_are_runs_of_consecutive_rows(kind):
    drawing = Drawing(103, None, None, 0, Blocks(kind, np.array([10])))
    drawn = drawing.drawn(Share(0, 2000))
    is_run = np.diff(drawn) % 103 == 1
    assert is_run.mean() == pytest.approx(0.9, abs=0.005)
    assert is_run[:, np.arange(102) % 10 != 9].all() == (kind != "stationary")
    shares = drawing.counts(Share(0, 2000)).mean(axis=0)
    assert shares[0] == pytest.approx(11 / 94 if kind == "moving" else 1, abs=0.08)


def replicates_beside_copies(name, columns, reference, is_paired=True, **options):
    samples = checked_samples(columns, is_paired, "error", {})
    statistic, _ = named_statistic(name, samples, options.get("q"), options.get("positive"))
    # Groups make the resamples differ in length.
    groups = np.arange(samples.n_rows) // 3 if is_paired else None
    counts = Drawing(samples.n_rows, groups, samples.strata, 0).counts(Share(0, 6))
    for own, found in zip(counts, statistic.values(counts), strict=True):
        parts = [own] * len(columns) if is_paired else np.split(own, [len(columns[0])])
        copies = [column.repeat(part, axis=0) for column, part in zip(columns, parts, strict=True)]
        assert found == pytest.approx(reference(*copies), rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("values", [1e6 + RNG.normal(size=2500), RNG.integers(4, size=41)], ids=len)
def test_named_statistics_from_counts_equal_numpys_on_copies(values):
    other = values * RNG.uniform(1, 2, len(values))
    for name, reference in {
        "mean": np.mean,
        "median": np.median,
        "variance": lambda x: np.var(x, ddof=1),
        "std": lambda x: np.std(x, ddof=1),
    }.items():
        replicates_beside_copies(name, [values], reference)
        for is_paired, second in ((True, other), (False, other[:17])):
            replicates_beside_copies(
                name, [values, second], lambda a, b, f=reference: f(a) - f(b), is_paired
            )
    for q in (0.001, 0.33, 0.999):
        replicates_beside_copies("quantile", [values], lambda x, q=q: np.quantile(x, q), q=q)
    replicates_beside_copies("correlation", [values, other], lambda a, b: np.corrcoef(a, b)[0, 1])
    replicates_beside_copies("ratio", [values, other[:9]], lambda a, b: a.mean() / b.mean(), False)


class Fixed:
    """An estimator that answers with X itself."""

    def __init__(self, kind, classes):
        self.__sklearn_tags__ = (
            DummyClassifier() if classes else DummyRegressor()
        ).__sklearn_tags__
        self.classes_ = np.arange(classes)

        def answer(X):
            return X

        answer.__name__ = kind
        setattr(self, kind, answer)


@pytest.mark.parametrize("name", [name for name in METRICS if name in metrics.get_scorer_names()])
def test_every_metric_from_counts_equals_scikit_learns_on_copies(name):
    metric = METRICS[name]
    n_classes = {"numbers": 0, "two classes": 2, "classes": 3}[metric.target]
    truth = RNG.integers(n_classes, size=90) if n_classes else RNG.normal(5, size=90)
    predicted = np.where(RNG.random(90) < 0.6, truth, truth[::-1])
    if metric.reads[0] == "decision_function":
        predicted = (truth + RNG.normal(size=90)).round()
    elif metric.reads[0] == "predict_proba":
        predicted = RNG.dirichlet(np.ones(n_classes), 30).repeat(3, axis=0)
    scorer, model = metrics.get_scorer(name), Fixed(metric.reads[0], n_classes)
    replicates_beside_copies(name, [truth, predicted], lambda y, X: scorer(model, X, y))


def test_the_kernels_generator_is_numpys_sfc64():
    reference = np.random.SFC64(1)
    state, words = tuple(reference.state["state"]["state"]), []
    with np.errstate(over="ignore"):
        for _ in range(5):
            word, state = counting._next_word(state)
            words.append(word)
    assert words == reference.random_raw(5).tolist()
