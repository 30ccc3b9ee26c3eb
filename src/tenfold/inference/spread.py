"""From a standard error to an interval and a p-value."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from tenfold.core.summary import Estimate
from tenfold.inference.evidence import Evidence


@dataclass(frozen=True)
class Spread:
    """A value with its variance, on `freedom` degrees of freedom.

    `slope` is how fast the variance grows with the true score. The lower arm is stretched by
    `downside`, and has at most `downside_freedom`. Where the value may be biased, `rivals` are
    other values, and the interval is around them all. With `has_reach`, it also takes in the
    evidence's reach and shortfall. It takes in the score by chance, unless the spread `at_chance`
    rules that out.
    """

    method: str
    value: float
    variance: float
    freedom: float = math.inf
    slope: float = 0.0
    downside: float = 1.0
    downside_freedom: float = math.inf
    rivals: tuple[float, ...] = ()
    has_reach: bool = False
    at_chance: "Spread | None" = None


def as_estimate(spread: Spread, evidence: Evidence, level: float, n_tests: int = 1) -> Estimate:
    """For a difference, `n_tests` intervals hold together, by Šidák's rule, as do the p-values."""
    lowest, highest = evidence.bounds
    value = float(np.clip(spread.value, lowest, highest))
    centres = [value, *spread.rivals]
    if spread.has_reach:
        centres += [centre + evidence.shortfall for centre in centres]
    variance, reach = spread.variance, evidence.reach if spread.has_reach else (0.0, 0.0)
    quantile = _quantile(spread.freedom, level ** (1 / n_tests))
    if evidence.is_difference:
        variance = max(variance, (reach[0] / _quantile(spread.freedom, level)) ** 2)
        below = above = quantile * math.sqrt(variance)
    else:
        below, above = _arms(spread, quantile, is_bounded=highest - lowest < math.inf)
        if spread.downside_freedom < spread.freedom:
            below *= _quantile(spread.downside_freedom, level) / quantile
        lead = _doubtful_lead(spread.at_chance, evidence, level)
        below, above = max(below, reach[0], lead), max(above, reach[1], -lead)
    if not below + above > 0:
        # Models that agree on every row give no evidence of a difference.
        agree = evidence.is_difference and not any(centres)
        return Estimate(value, None, None, spread.method, 1.0 if agree else None)
    low, high = map(float, np.clip([min(centres) - below, max(centres) + above], lowest, highest))
    if not evidence.is_difference:
        return Estimate(value, low, high, spread.method)
    distance = max(min(centres), -max(centres), 0.0)
    alone = 2 * float(stdtr(spread.freedom, -distance / math.sqrt(variance)))
    p_value = -math.expm1(n_tests * math.log1p(-alone)) if alone < 1 else 1.0
    return Estimate(value, low, high, spread.method, p_value)


def _quantile(freedom: float, level: float) -> float:
    return float(stdtrit(freedom, (1 + level) / 2))


def _doubtful_lead(spread: Spread | None, evidence: Evidence, level: float) -> float:
    """The score's lead over chance, if it could be luck."""
    if spread is None or evidence.chance is None:
        return 0.0
    lead = evidence.value + evidence.shortfall - evidence.chance
    return (
        lead if abs(lead) < _quantile(spread.freedom, level) * math.sqrt(spread.variance) else 0.0
    )


def _arms(spread: Spread, quantile: float, is_bounded: bool) -> tuple[float, float]:
    """As in Wilson's interval, each end is judged by the variance that it would itself have."""
    shift = quantile**2 * spread.slope / 2
    even = quantile * math.sqrt(spread.variance)
    half_width = math.hypot(shift, even)
    # An unbounded loss is skewed by a few outliers, which may as well be flukes as a long tail.
    shortest = 0.0 if is_bounded else even
    return spread.downside * max(half_width - shift, shortest), max(half_width + shift, shortest)
