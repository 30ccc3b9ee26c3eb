"""What one estimate rests on. The evidence on a difference is the difference of the evidence."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from tenfold.core.arrays import Floats, Mask
from tenfold.inference.design import Design
from tenfold.inference.jackknife import pseudo_scores
from tenfold.inference.ledger import Ledger
from tenfold.metrics.builtin import Metric


@dataclass(frozen=True)
class Evidence:
    """`value` is the score on held-out rows, and `scores` has one for each resample, or NaN.

    `effects` has each kept prediction's effect on the score, on the scale of a row's value in a
    mean; it is NaN where the fit failed, and None for a scorer that is not built in. `reach` is how
    far rows that the sample may have missed could lower and raise the score, and `chance` is a
    bounded metric's score with no signal. `extra` is the method's own, and linear in the scores.
    """

    value: float
    scores: Floats
    effects: Floats | None = None
    reach: tuple[float, float] = (0.0, 0.0)
    bounds: tuple[float, float] = (-math.inf, math.inf)
    chance: float | None = None
    extra: Floats = field(default_factory=lambda: np.empty(0))
    is_pooled: bool = False
    is_difference: bool = False

    def __sub__(self, other: "Evidence") -> "Evidence":
        scores, value = self.scores - other.scores, self.value - other.value
        # Where a fit of one model failed, only the resamples that both have are compared.
        if (np.isnan(self.scores) != np.isnan(other.scores)).any():
            value = mean_of_defined(scores)
        widest = max(*self.reach, *other.reach)
        span = self.bounds[1] - self.bounds[0]
        return Evidence(
            value,
            scores,
            None if self.effects is None or other.effects is None else self.effects - other.effects,
            (widest, widest),
            (-span, span),
            extra=self.extra - other.extra,
            is_pooled=self.is_pooled,
            is_difference=True,
        )

    @property
    def defined_scores(self) -> Floats:
        return self.scores[~np.isnan(self.scores)]


def mean_of_defined(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def gather(ledger: Ledger, name: str, design: Design, pool: bool, undefined: Mask) -> Evidence:
    """With `pool`, test sets are scored together. `undefined` resamples are left out."""
    scoring, metric = ledger.scoring, ledger.scoring.metric(name)
    scores = np.where(undefined, np.nan, ledger.held_out.scores(name))
    value = mean_of_defined(scores)
    if pool and name in scoring.reads and ledger.pooled is not None:
        form, totals = scoring.of_totals(name), ledger.held_out.totals(name)
        if metric and form and totals is not None:
            score = partial(form.score, positive=scoring.positive)
            scores[ledger.fitted] = metric.sign * pseudo_scores(score, totals)
            value = mean_of_defined(scores)
        else:
            value = float(scoring.score(name, ledger.pooled.parts, ledger.pooled)[0])
            scores = scores if design.kind == "leave-one-out" else np.full(len(scores), np.nan)
    evidence = Evidence(value, scores, is_pooled=pool)
    if metric is None:
        return evidence
    with np.errstate(all="ignore"):
        return _linearised(replace(evidence, bounds=metric.bounds), ledger, metric, design)


def _linearised(evidence: Evidence, ledger: Ledger, metric: Metric, design: Design) -> Evidence:
    if (batch := ledger.pooled) is None:
        return evidence
    found = metric.sign * len(batch.rows) * metric.form.effects(batch)
    if not np.isfinite(found).all():
        return evidence
    effects = np.full(len(design.rows), np.nan)
    effects[ledger.fitted[design.resamples]] = found
    if not np.isfinite(metric.bounds).all():
        return replace(evidence, effects=effects)
    # Uneven weights leave fewer rows that count.
    evenness = batch.weights.mean() ** 2 / np.square(batch.weights).mean()
    share = float(ndtri((1 + design.level) / 2) ** 2 / (design.n_rows_tested * evenness))
    reach, chance = metric.form.reach(batch, share), metric.form.by_chance(batch)
    return replace(evidence, effects=effects, reach=reach, chance=chance)
