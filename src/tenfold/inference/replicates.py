"""From a statistic's replicates to its interval, and to the p-value that goes with that."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from tenfold.core.arrays import Floats
from tenfold.core.errors import InputError
from tenfold.core.summary import Estimate
from tenfold.inference.influence import Moments
from tenfold.resampling.drawing import Drawing

METHODS = ("bca", "percentile", "basic", "studentised", "widened")

_TIED = 1e-10
# It stands for an infinite pivot, between which and the next no quantile could be interpolated.
_ENDLESS = 1e150
_HALVINGS = 40
# Fewer resamples than this beyond an end leave it to chance.
_FEWEST_BEYOND = 5


@dataclass(frozen=True)
class Replicates:
    """`values` has the statistic on each resample, or NaN, and `variances` each one's own estimate.

    `moments` are the sample's. `reach` gives the least arms of an interval that spans so many
    standard errors.
    """

    value: float
    values: Floats
    drawing: Drawing
    moments: Moments | None = None
    variances: Floats | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    reach: Callable[[float], tuple[float, float]] = lambda _: (0.0, 0.0)

    @cached_property
    def defined(self) -> Floats:
        """In rising order."""
        return np.sort(self.values[np.isfinite(self.values)])

    @property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.defined) <= 1e-14 * np.abs(self.defined[[0, -1]]).max())

    def estimate(self, method: str, level: float, null: float | None) -> Estimate:
        low, high = self._ends(method, level)
        if not math.isfinite(high - low):
            raise InputError(
                "The standard error is zero or undefined, on the data or on too many resamples, "
                "for a studentised interval; use another method."
            )
        p_value = None if null is None else self._p_value(method, level, null)
        return Estimate(self.value, low, high, method, p_value)

    def negated(self) -> "Replicates":
        moments = self.moments and self.moments._replace(third=-self.moments.third)
        return replace(self, value=-self.value, values=-self.values, moments=moments)

    def is_coarse(self, method: str, level: float) -> bool:
        """Whether an end rests on the few most extreme replicates."""
        low, high = self._shares(method, level)
        return min(low, 1 - high) * len(self.defined) < _FEWEST_BEYOND and not self.is_constant

    def _ends(self, method: str, level: float) -> tuple[float, float]:
        value, shares = self.value, self._shares(method, level)
        if method == "studentised":
            high, low = (value - self._in_errors(share) for share in shares)
        else:
            low, high = (_quantile(self.defined, share) for share in shares)
        if method == "basic":
            low, high = 2 * value - high, 2 * value - low
        if method == "widened":
            stretch = self._stretch(level)
            low, high = value - stretch * (value - low), value + stretch * (high - value)
        below, above = self.reach(float(ndtri((1 + level) / 2)))
        low = min(low, value - below) if below else low
        high = max(high, value + above) if above else high
        lowest, highest = self.bounds
        return min(max(low, lowest), highest), max(min(high, highest), lowest)

    def _in_errors(self, share: float) -> float:
        """A quantile of the pivots, times the sample's standard error."""
        assert self.moments is not None
        if not (variance := self.moments.variance):
            return 0.0
        pivot = _quantile(self._pivots, share)
        return pivot * (math.inf if abs(pivot) > math.sqrt(_ENDLESS) else math.sqrt(variance))

    def _shares(self, method: str, level: float) -> tuple[float, float]:
        tail = (1 - level) / 2
        if method not in ("bca", "widened") or self.moments is None:
            return tail, 1 - tail
        bias, acceleration = self._median_bias, self.moments.acceleration
        low, high = (
            # Past the pole, the end is the last replicate.
            float(ndtr(bias + shifted / max(1 - acceleration * shifted, 1e-9)))
            for shifted in (bias + ndtri(tail), bias - ndtri(tail))
        )
        return low, high

    @cached_property
    def _median_bias(self) -> float:
        """Replicates that equal the estimate count half, even where rounding parts them."""
        count, slack = len(self.defined), _TIED * np.ptp(self.defined) + 1e-14 * abs(self.value)
        below = self.defined.searchsorted(self.value - slack, "left")
        up_to = self.defined.searchsorted(self.value + slack, "right")
        return float(ndtri(np.clip(below + up_to, 1, 2 * count - 1) / (2 * count)))

    @cached_property
    def _pivots(self) -> Floats:
        assert self.variances is not None
        is_defined = np.isfinite(self.values)
        with np.errstate(all="ignore"):
            pivots = (self.values - self.value)[is_defined] / np.sqrt(self.variances[is_defined])
        return np.sort(np.nan_to_num(pivots).clip(-_ENDLESS, _ENDLESS))

    def _stretch(self, level: float) -> float:
        """A bootstrap of few units understates their variance, and takes it to be known.

        Of independent samples, the one with the fewest may have all of the variance.
        """
        counts, n_strata = np.array(self.drawing.independent_units()).T
        spare, share = np.maximum(counts - n_strata, 0.5), (1 + level) / 2
        freedom = spare * (1 if self.drawing.blocks is None else 1.5)
        return float(np.max(np.sqrt(counts / spare) * stdtrit(freedom, share)) / ndtri(share))

    def _p_value(self, method: str, level: float, null: float) -> float:
        """One less the level at which the interval comes to take in `null`."""

        def holds(at: float) -> bool:
            low, high = self._ends(method, at)
            slack = _TIED * (self.defined[-1] - self.defined[0]) + 1e-14 * abs(null)
            return bool(low - slack <= null <= high + slack)

        # The level asked for is tried first, so that the p-value and the interval cannot disagree.
        least = min(2 / (len(self.defined) + 1), 1 - level)
        inside, outside = (1 - level, 1.0) if holds(level) else (least, 1 - level)
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if holds(1 - middle) else (inside, middle)
        return round(inside, 10)


def _quantile(rising: Floats, share: float) -> float:
    below, beyond = divmod(share * (len(rising) - 1), 1)
    low, high = rising[int(below)], rising[min(int(below) + 1, len(rising) - 1)]
    return float(low + (high - low) * beyond)
