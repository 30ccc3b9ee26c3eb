"""Which metrics are scored on all test sets together, and which resamples have no score."""

from collections.abc import Sequence

import numpy as np

from tenfold.core.arrays import Mask
from tenfold.inference.design import Design
from tenfold.metrics.builtin import Metric
from tenfold.tasks.run import Run

FEWEST_ROWS_SCORED_ALONE = 15
# The standard deviation of the test sets' weights, as a share of their mean.
_MOST_UNEVENNESS = 0.25


def must_pool(name: str, metric: Metric | None, baseline: Run | None, design: Design) -> bool:
    """It depends on the test rows alone, and the baseline has totals for every resample."""
    if design.kind == "leave-one-out":
        return True
    if metric is None or baseline is None:
        return False
    if design.rarest_per_test < metric.fewest_of_a_class:
        return True
    if design.kind == "forward" and metric.is_share_of_variance:
        # Pooled over time, R² counts a trend between test sets as variance explained.
        return design.rows_per_test < FEWEST_ROWS_SCORED_ALONE
    form, totals = baseline.scoring.of_totals(name), baseline.ledger.held_out.totals(name)
    if design.unevenness > _MOST_UNEVENNESS and (form or metric.row_mean):
        return True
    return form is not None and totals is not None and form.totals.misleads(totals)


def gains_by_pooling(metric: Metric | None, design: Design) -> bool:
    """A scheme that the user chose keeps scikit-learn's mean of scores instead."""
    is_biased = metric is not None and metric.is_share_of_variance
    return is_biased and design.is_default and design.kind == "splits"


def undefined_resamples(name: str, runs: Sequence[Run], design: Design) -> Mask:
    """Those on which no model that was fitted has this score."""
    fitted, scored = np.zeros((2, design.n_resamples), dtype=bool)
    for run in runs:
        # For optimism, a scorer that needs the estimator is given no held-out rows alone.
        is_scored = name in run.scoring.reads or design.method != "optimism"
        if is_scored and name not in run.scoring.failures:
            fitted |= run.ledger.fitted
            scored |= ~np.isnan(run.ledger.held_out.scores(name))
    return fitted & ~scored
