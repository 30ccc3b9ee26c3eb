"""A named statistic's bootstrap, from counts."""

from functools import cached_property, partial

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.core.threads import map_at_once
from tenfold.inference.harvest import Harvest
from tenfold.inference.influence import Moments, moments
from tenfold.inference.replicates import Replicates
from tenfold.metrics.statistics.statistic import Statistic
from tenfold.resampling.drawing import Drawing, Share

# A batch's counts stay in the cache, but a long table is read once for several resamples.
_COUNTS_PER_BATCH, _LEAST_PER_BATCH, _MOST_COUNTS = 1_000_000, 8, 64_000_000
_USUAL_ERRORS = 1.959964


class Counted:
    engine = "counts"
    failure = "it is undefined there"

    def __init__(self, statistic: Statistic, n_rows: int) -> None:
        self._statistic, self._once = statistic, np.ones(n_rows, dtype=np.uint8)
        with np.errstate(all="ignore"):
            self.value = float(statistic.values(self._once[None])[0])

    def series(self) -> list[Floats]:
        """For each row, the numbers whose dependence over time matters."""
        return [np.nan_to_num(self._effects, posinf=0, neginf=0)]

    def replicate(
        self, drawing: Drawing, harvest: Harvest, method: str, n_threads: int
    ) -> Replicates:
        statistic = self._statistic

        def run(share: Share) -> None:
            counts = drawing.counts(share)
            with np.errstate(all="ignore"):
                found = [statistic.values(counts)]
                if method == "studentised":
                    own = (_moments(statistic.effects(row), row, drawing) for row in counts)
                    found.append(np.array([one.variance for one in own]))
            harvest.put(share.first, np.array(found).T)

        least = (
            1 if drawing.blocks else max(1, min(_LEAST_PER_BATCH, _MOST_COUNTS // drawing.n_rows))
        )
        shares = drawing.shares(harvest.n_resamples, _COUNTS_PER_BATCH, least)
        work = partial(map_at_once, run, shares, n_threads)
        values, *variances = harvest.gather(work, 1 + (method == "studentised")).T
        with np.errstate(all="ignore"):
            is_plain = method in ("percentile", "basic") or drawing.blocks
            whole = None if is_plain else _moments(self._effects, self._once, drawing)
            # Where resamples differ, they show how alike related rows are. Else they may be copies.
            count: float = drawing.n_rows
            if not np.nanmax(np.abs(values - self.value), initial=0):
                count = sum(units for units, _ in drawing.independent_units())
            below, above = np.nan_to_num(statistic.reach(_USUAL_ERRORS**2 / count))

        def reach(n_errors: float) -> tuple[float, float]:
            """It grows as in Wilson's interval, so it need be worked out only once."""
            growth = (count / _USUAL_ERRORS**2 + 1) / (count / max(n_errors, 1e-9) ** 2 + 1)
            return float(below * growth), float(above * growth)

        own = variances[0] if variances else None
        return Replicates(self.value, values, drawing, whole, own, statistic.bounds, reach)

    @cached_property
    def _effects(self) -> Floats:
        with np.errstate(all="ignore"):
            return self._statistic.effects(self._once)


def _moments(effects: Floats, counts: Array, drawing: Drawing) -> Moments:
    return moments(*drawing.by_unit(np.where(counts, effects, 0), counts), drawing.units.strata)
