"""A statistic's variance and skew, from how much each unit moves it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.resampling.drawing import Drawing


class Moments(NamedTuple):
    """The sums of the units' effects, squared and cubed."""

    variance: float
    third: float

    @property
    def acceleration(self) -> float:
        """Efron's; zero where the effects say nothing."""
        with np.errstate(all="ignore"):
            found = np.float64(self.third) / (6 * np.float64(self.variance) ** 1.5)
        return float(found) if np.isfinite(found) else 0.0


def moments(effects: Floats, copies: Array, strata: Ints | None) -> Moments:
    """About each stratum's own mean, since a draw cannot change its share."""
    effects, weights = np.where(copies, effects, 0), copies.astype(np.float64)
    if strata is None:
        effects -= effects @ weights / weights.sum()
    else:
        effects -= (np.bincount(strata, effects * weights) / np.bincount(strata, weights))[strata]
    squares = effects * effects * weights
    return Moments(float(squares.sum()), float(squares @ effects))


class Jackknife:
    """Leaves out each of the `drawn` units in turn; or, past `most`, a random set at a time.

    A set's effect is the sum of its units', so the moments are the same on average.
    """

    def __init__(self, drawing: Drawing, drawn: Ints, most: int) -> None:
        self._units, self._drawn, self.count = drawing.units, drawn, min(len(drawn), most)
        strata = None if drawing.units.strata is None else drawing.units.strata[drawn]
        self._sets, self._strata = np.arange(len(drawn)), strata
        if len(drawn) > most:
            # Dealt out stratum by stratum, so that each set has its share of each.
            order = np.random.default_rng([drawing.seed, most]).permutation(len(drawn))
            order = order if strata is None else order[strata[order].argsort(stable=True)]
            self._sets[order], self._strata = self._sets % most, None

    def rows(self) -> Iterator[Ints]:
        for left_out in range(self.count):
            yield self._units.rows_of(self._drawn[self._sets != left_out])

    def moments(self, values: Floats) -> Moments:
        """From the statistic on each of `rows`."""
        strata = self._strata
        sizes = self.count if strata is None else np.bincount(strata)[strata]
        return moments(-values * (1 - 1 / sizes), np.isfinite(values), strata)
