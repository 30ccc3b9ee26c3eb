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
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import Metric


@dataclass(frozen=True)
class Evidence:
    """`value` is the score on held-out rows, and `scores` has one for each resample, or NaN.

    `effects` has each kept prediction's effect on the score, on the scale of a row's value in a
    mean; it is NaN where the fit failed, and None for a scorer that is not built in. `reach` is how
    far rows that the sample may have missed could lower and raise the score, and `chance` is the
    score with no signal; a loss has neither. For R², `shortfall` is what scoring test sets one by
    one costs, and `noise_share` how much of the predictions' variance is not borne out. `extra` is
    the method's own, and linear in the scores.
    """

    value: float
    scores: Floats
    effects: Floats | None = None
    reach: tuple[float, float] = (0.0, 0.0)
    bounds: tuple[float, float] = (-math.inf, math.inf)
    chance: float | None = None
    shortfall: float = 0.0
    noise_share: float = 0.0
    extra: Floats = field(default_factory=lambda: np.empty(0))
    is_pooled: bool = False
    is_difference: bool = False

    def __sub__(self, other: "Evidence") -> "Evidence":
        scores, value = self.scores - other.scores, self.value - other.value
        # Where a scorer failed for one model, only the resamples that both have are compared.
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
            shortfall=self.shortfall - other.shortfall,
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


def gather(
    ledger: Ledger,
    name: str,
    design: Design,
    used: Mask,
    undefined: Mask | None,
    is_brief: bool = False,
) -> Evidence:
    """From the `used` resamples, which were all fitted.

    They are scored one by one, less the `undefined` ones; or, if that is None, all together. If it
    `is_brief`, it lacks what only shapes an interval.
    """
    scoring, metric = ledger.scoring, ledger.scoring.metric(name)
    batch, pool = ledger.pooled(used), undefined is None and name in scoring.reads
    is_scored = used if undefined is None else used & ~undefined
    scores = np.where(is_scored, ledger.held_out.scores(name), np.nan)
    value = mean_of_defined(scores)
    if pool and batch is not None:
        form, totals = scoring.of_totals(name), ledger.held_out.totals(name)
        if metric and form and totals is not None:
            score = partial(form.score, positive=scoring.positive)
            scores[used] = metric.sign * pseudo_scores(score, totals[:, used[ledger.fitted]])
            value = mean_of_defined(scores)
        else:
            value = float(scoring.score(name, batch.parts, batch)[0])
            scores = scores if design.kind == "leave-one-out" else np.full(len(scores), np.nan)
    evidence = Evidence(value, scores, bounds=scoring.bounds(name), is_pooled=pool)
    if metric is None or batch is None or not batch.total_weight[0]:
        return evidence
    with np.errstate(all="ignore"):
        found = metric.sign * len(batch.rows) * metric.form.effects(batch)
        if not np.isfinite(found).all():
            return evidence
        effects = found
        if len(found) < len(design.rows):
            effects = np.full(len(design.rows), np.nan)
            effects[used[design.resamples]] = found
        evidence = replace(evidence, effects=effects)
        return evidence if is_brief else _shaped(evidence, metric, batch, design)


def _shaped(evidence: Evidence, metric: Metric, batch: Batch, design: Design) -> Evidence:
    if metric.is_share_of_variance and not evidence.is_pooled:
        evidence = replace(evidence, shortfall=metric.score(batch)[0] - evidence.value)
    if metric.bounds[1] != 1:
        return evidence
    # Uneven weights leave fewer rows that count.
    evenness = batch.weights.mean() ** 2 / np.square(batch.weights).mean()
    share = float(ndtri((1 + design.level) / 2) ** 2 / (design.n_rows_tested * evenness))
    reach, chance = metric.form.reach(batch, share), metric.form.by_chance(batch)
    if metric.is_share_of_variance and chance is not None and chance < 0:
        # Predictions that are all signal gain as much as they would lose if they were shuffled.
        gained = (evidence.value + evidence.shortfall) / -chance
        evidence = replace(evidence, noise_share=float(np.clip(1 - gained, 0, 1)))
    return replace(evidence, reach=reach, chance=chance)
