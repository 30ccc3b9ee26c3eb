"""A quantile, by a walk up the values after one sort."""

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.core.jit import as_index, exact
from tenfold.metrics.statistics.statistic import Statistic

# The slope of the quantiles is taken over this many standard errors of a rank, on each side.
_SLOPE_SPAN = 1.96


class Quantile(Statistic):
    """Interpolated linearly, as NumPy's is by default."""

    def __init__(self, values: Floats, share: float, start: int = 0) -> None:
        super().__init__(start, len(values))
        self._values, self._share, order = values, share, values.argsort()
        self._sorted, self._order = values[order], order.astype(np.uint32)

    def values(self, counts: Array) -> Floats:
        return self._at(self._share, counts)

    def effects(self, counts: Array) -> Floats:
        share, n_rows = self._share, counts[self.rows].sum(dtype=np.float64)
        if not n_rows:
            return np.zeros(len(self._values))
        span = max(_SLOPE_SPAN * np.sqrt(share * (1 - share) / n_rows), 1 / n_rows)
        shares = max(share - span, 0), share, min(share + span, 1)
        low, middle, high = (self._at(one, counts[None])[0] for one in shares)
        slope = (high - low) / (shares[2] - shares[0])
        return np.sign(self._values - middle) * slope / (2 * n_rows)

    def _at(self, share: float, counts: Array) -> Floats:
        found = np.empty(len(counts))
        _walk(counts, self.rows.start, self._order, self._sorted, float(share), found)
        return found


@exact
def _walk(
    counts: Array, start: int, order: Array, values: Floats, share: float, found: Floats
) -> None:
    for resample in range(len(counts)):
        copies, total = counts[resample, start : start + len(order)], np.int32(0)
        for row in range(len(copies)):
            total = np.int32(total + np.int32(copies[row]))
        if not total:
            found[resample] = np.nan
            continue
        place = (total - 1) * share
        below, at, passed = int(place), 0, 0
        while passed <= below:
            passed += as_index(copies[order[np.uintp(at)]])
            at += 1
        low = values[at - 1]
        while passed <= min(below + 1, as_index(total) - 1):
            passed += as_index(copies[order[at]])
            at += 1
        found[resample] = low + (values[at - 1] - low) * (place - below)
