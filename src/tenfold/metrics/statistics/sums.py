"""Statistics that are a formula of a few sums over rows."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.core.jit import vectorized
from tenfold.metrics.forms import Reach
from tenfold.metrics.statistics.statistic import Statistic

# So many rows of each term stay in the fastest cache while a batch's resamples go over them.
_TILE = 1024
# A sum of squares that cancels this far was one of equal values.
_ROUNDING = 1e-13

# It is given the count of rows and then each term's sum, each with an entry for each resample.
Formula = Callable[[Floats], Floats]


class OfSums(Statistic):
    def __init__(self, terms: Floats, formula: Formula, start: int = 0) -> None:
        super().__init__(start, terms.shape[1])
        self._terms, self._formula = np.ascontiguousarray(terms, dtype=np.float64), formula

    def values(self, counts: Array) -> Floats:
        return self._formula(self._sums(counts))

    def effects(self, counts: Array) -> Floats:
        """The jackknife's, from the sums less each row."""
        sums = self._sums(counts[None])
        without = np.vstack([np.full(self._terms.shape[1], sums[0] - 1), sums[1:] - self._terms])
        return (self._formula(sums) - self._formula(without)) * (1 - 1 / sums[0])

    def _sums(self, counts: Array) -> Floats:
        sums = np.zeros((1 + len(self._terms), len(counts)))
        _add_up(counts, self.rows.start, self._terms, sums)
        return sums


class Mean(OfSums):
    """Of zeros and ones, it is a proportion."""

    def __init__(self, values: Floats, start: int = 0) -> None:
        centre = _central(values)
        super().__init__((values - centre)[None], lambda sums: centre + sums[1] / sums[0], start)
        self._share: float | None = None
        if values[0] in (0, 1) and ((values == 0) | (values == 1)).all():
            self.bounds, self._share = (0.0, 1.0), float(values.mean())

    def reach(self, share: float) -> Reach:
        part = share / (1 + share)
        return (0.0, 0.0) if self._share is None else (self._share * part, (1 - self._share) * part)


def variance(values: Floats, start: int = 0, power: float = 1.0) -> Statistic:
    """Over n - 1."""
    gaps = values - _central(values)

    def formula(sums: Floats) -> Floats:
        return (_spread(*sums) / (sums[0] - 1)) ** power

    statistic = OfSums(np.array([gaps, gaps**2]), formula, start)
    statistic.bounds = 0.0, np.inf
    return statistic


def correlation(first: Floats, second: Floats) -> Statistic:
    """Pearson's."""
    x, y = (gaps / (np.abs(gaps).max() or 1) for gaps in (v - _central(v) for v in (first, second)))

    def formula(sums: Floats) -> Floats:
        count, of_x, of_y, x_squares, y_squares, products = sums
        spreads = _spread(count, of_x, x_squares) * _spread(count, of_y, y_squares)
        found = (products - of_x * of_y / count) / np.sqrt(spreads)
        return np.where(spreads > 0, found.clip(-1, 1), np.nan)

    statistic = OfSums(np.array([x, y, x * x, y * y, x * y]), formula)
    statistic.bounds = -1.0, 1.0
    return statistic


def _spread(count: Floats, total: Floats, squares: Floats) -> Floats:
    spread = squares - total * total / count
    return np.where(spread <= _ROUNDING * squares, 0, spread)


def _central(values: Floats) -> float:
    """One of the values, so that whole numbers and constants are summed exactly."""
    sample = np.sort(values[:: max(1, len(values) // 255)])
    return float(sample[len(sample) // 2])


@vectorized
def _add_up(counts: Array, start: int, terms: Floats, sums: Floats) -> None:
    n_rows = terms.shape[1]
    for first in range(0, n_rows, _TILE):
        end = min(first + _TILE, n_rows)
        for resample in range(len(counts)):
            copies = counts[resample, start + first : start + end]
            for term in range(len(terms)):
                values, total, count = terms[term, first:end], 0.0, np.int32(0)
                for row in range(len(copies)):
                    total += np.float64(np.int32(copies[row])) * values[row]
                    count = np.int32(count + np.int32(copies[row]))
                sums[1 + term, resample] += total
            sums[0, resample] += count
