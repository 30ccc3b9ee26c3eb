import numpy as np
import pytest
from scipy import stats

from tenfold.inference.corrected_t import corrected_t
from tenfold.inference.jackknife import pseudo_scores
from tenfold.inference.reduce import Inference
from tenfold.inference.wilson import wilson
from tenfold.metrics.builtin import METRICS

SCORES = np.array([0.80, 0.82, 0.78, 0.85, 0.75])


def test_corrected_t_on_a_worked_example():
    # t(4) = 2.77645, and the error is √((1/5 + 1/9) × 0.00145).
    estimate = corrected_t(SCORES, 1 / 9, 0.95)
    assert (estimate.value, estimate.high - estimate.value) == pytest.approx(
        (0.8, 0.05897), abs=1e-5
    )


def test_without_the_correction_it_is_students_test():
    expected = stats.ttest_1samp(SCORES - 0.77, 0)
    estimate = corrected_t(SCORES - 0.77, 0.0, 0.9)
    assert estimate.p_value == pytest.approx(expected.pvalue)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected.confidence_interval(0.9)))


@pytest.mark.parametrize("correct", [0, 20, 35])
def test_wilson_equals_scipys(correct):
    estimate = wilson(correct / 35, 35, 0.95)
    expected = stats.binomtest(correct, 35).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_pseudo_scores_of_a_mean_are_the_scores_themselves():
    totals = np.array([SCORES * 20, np.full(5, 20)])
    assert pseudo_scores(lambda sums: sums[0] / sums[1], totals) == pytest.approx(SCORES)


def test_an_interval_stays_in_the_metrics_range():
    estimate = Inference("splits", 5, 0.25, 100, 0.95).score(
        np.array([1, 1, 1, 1, 0.8]), METRICS["f1"]
    )
    assert estimate.low < estimate.value < estimate.high == 1


def test_scores_that_never_vary_claim_no_certainty():
    inference = Inference("splits", 5, 0.25, 35, 0.95)
    assert inference.score(np.ones(5), METRICS["accuracy"]).low == pytest.approx(0.901, abs=1e-3)
    assert inference.score(np.ones(5), METRICS["roc_auc"]).low is None


@pytest.mark.parametrize("kind", ["bootstrap", "leave-one-out", "forward"])
def test_no_interval_where_none_is_valid(kind):
    inference = Inference(kind, 5, 0.25, 35, 0.95)
    assert inference.score(SCORES, METRICS["accuracy"]).low is None
    assert [note.code for note in inference.notes()] == ["no-interval"]
