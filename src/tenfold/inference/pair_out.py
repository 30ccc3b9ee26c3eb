"""AUC under leave-one-out, by leaving out a positive and a negative row at a time.

Each fit leans away from the class of the row that it lacks, so ranking rows from different fits is
biased. The two rows of a pair are ranked by one fit.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, mean_of_defined
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method
from tenfold.inference.row_variance import row_variance, variance_of_mean
from tenfold.inference.spread import Spread
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.tally import Tally
from tenfold.resampling.plan import Plan


class PairOut(Method):
    def __init__(self, name: str | None, plan: Plan) -> None:
        super().__init__(name, plan)
        self._pairs = _pairs(np.asarray(plan.data.target), np.random.default_rng(plan.seed))

    @property
    def n_extras(self) -> int:
        return len(self._pairs)

    def extras(self) -> Iterator[Resample]:
        return (Resample(self.plan.data.n_rows, pair) for pair in self._pairs)

    def record_extras(self, ledger: Ledger, fits: Sequence[Fit]) -> None:
        names = [name for name in ledger.listed if _is_auc(ledger, name)]
        ledger.series.setdefault("extra", Tally(ledger.scoring, names))
        super().record_extras(ledger, fits)

    def complete(self, evidence: Evidence, ledger: Ledger, name: str) -> Evidence:
        if not _is_auc(ledger, name):
            return evidence
        scores, weights = ledger.series["extra"].scores(name), self.plan.data.weights
        defined = ~np.isnan(scores)
        products = np.ones(len(scores)) if weights is None else weights[self._pairs].prod(axis=1)
        value = np.average(scores[defined], weights=products[defined]) if defined.any() else np.nan
        # The reach is found again, around the pairs' AUC in place of the biased one.
        part = sum(evidence.reach) / (max(evidence.value, 0.5) + 0.5 - evidence.value)
        reach = max(0.0, value - 0.5) * part, (1 - value) * part
        return replace(evidence, value=float(value), reach=reach, extra=scores)

    @classmethod
    def spread(cls, evidence: Evidence, design: Design) -> Spread | None:
        if not len(evidence.extra) or (spread := row_variance(evidence, design)) is None:
            return None
        of_sampling = variance_of_mean(evidence.extra[~np.isnan(evidence.extra)])
        if evidence.is_difference and np.isnan(evidence.extra).any():
            spread = replace(spread, value=mean_of_defined(evidence.extra))
        return replace(spread, variance=spread.variance + of_sampling)

    def needs_extras_for(self, ledger: Ledger, name: str) -> bool:
        return _is_auc(ledger, name)

    def words(self) -> str:
        return f"leaving out {len(self._pairs):,} pairs of rows for AUC"


def _is_auc(ledger: Ledger, name: str) -> bool:
    return ledger.scoring.metric(name) is METRICS["roc_auc"]


def _pairs(classes: Ints, rng: np.random.Generator) -> Ints:
    """At most as many distinct pairs as rows, with the rows of a class used equally often."""
    first, second = (rng.permutation(np.flatnonzero(classes == code)) for code in (0, 1))
    steps = np.arange(min(len(classes), len(first) * len(second)))
    # Once both cycles end together, one is turned by a place so that no pair comes again.
    turns = steps // math.lcm(len(first), len(second))
    pairs = np.array([first[steps % len(first)], second[(steps + turns) % len(second)]])
    return np.sort(pairs.T, axis=1)
