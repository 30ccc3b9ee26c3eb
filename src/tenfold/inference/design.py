"""What is left of a finished plan once its resamples are gone."""

from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.resampling.plan import Kind, Plan


@dataclass(frozen=True)
class Design:
    """`rows` has the test rows of the first resamples, whose predictions are kept, end to end.

    `resamples`, `groups` and `times` go with them. `classes` has the class of every row of the
    table, unless rows come in groups. `thinning` is the variance of a mean over all
    test rows as a share of that over the kept ones, and `passes` how often a row is tested.
    `unevenness` is the spread of the test sets' mean weights, as a share of their mean.
    """

    kind: Kind
    method: str | None
    level: float
    n_resamples: int
    test_to_train: float
    n_rows_tested: int
    passes: float
    thinning: float
    rows_per_test: float
    rarest_per_test: float
    unevenness: float
    is_default: bool
    rows: Ints
    resamples: Ints
    groups: Ints | None
    times: Ints | None
    classes: Ints | None

    @classmethod
    def of(cls, plan: Plan, method: str | None, level: float) -> "Design":
        data, rows = plan.data, np.concatenate(plan.kept_tests)
        n_kept, n_rows_tested = len(plan.kept_tests), int(np.count_nonzero(plan.times_tested))
        weights = plan.mean_weights or [1.0]
        times = rows if data.times is None else data.times[rows]
        return cls(
            kind=plan.kind,
            method=method,
            level=level,
            n_resamples=len(plan.n_test),
            test_to_train=sum(plan.n_test) / sum(plan.n_train),
            n_rows_tested=n_rows_tested,
            passes=sum(plan.n_test) / n_rows_tested,
            thinning=_concentration(plan.times_tested) / _concentration(np.bincount(rows)),
            rows_per_test=float(np.mean(plan.n_test)),
            unevenness=float(np.std(weights) / (np.mean(weights) or 1)),
            is_default=plan.is_default,
            rarest_per_test=float(data.class_sizes.min() * np.mean(plan.n_test) / data.n_rows),
            rows=rows,
            resamples=np.repeat(np.arange(n_kept), plan.n_test[:n_kept]),
            groups=None if data.groups is None else data.groups[rows],
            classes=data.target if data.n_classes and data.groups is None else None,
            times=times if plan.kind == "forward" else None,
        )


def _concentration(counts: Ints) -> float:
    return float(np.square(counts / counts.sum()).sum())
