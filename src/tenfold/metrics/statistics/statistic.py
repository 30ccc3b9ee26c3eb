"""What a bootstrap asks of a named statistic, and the difference and ratio of two."""

import math
from abc import ABC, abstractmethod

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.metrics.forms import Reach


class Statistic(ABC):
    """It is of some `rows` of a table, in which independent samples lie end to end."""

    bounds = -math.inf, math.inf

    def __init__(self, start: int, n_rows: int) -> None:
        self.rows = slice(start, start + n_rows)

    @abstractmethod
    def values(self, counts: Array) -> Floats:
        """For each resample's counts of the table's rows, in bytes. NaN where it is undefined."""

    @abstractmethod
    def effects(self, counts: Array) -> Floats:
        """In one resample, how far a copy of each of its own rows moves it, in linear time or so.

        The copies' squared effects add up to its variance.
        """

    def reach(self, share: float) -> Reach:
        """As a metric's, for a statistic whose sample may look perfect by luck."""
        return 0.0, 0.0


class _OfTwo(Statistic):
    def __init__(self, first: Statistic, second: Statistic) -> None:
        super().__init__(0, second.rows.stop)
        self.first, self.second = first, second

    def combined(self, counts: Array, by_first: float, by_second: float) -> Floats:
        effects = np.zeros(len(counts))
        effects[self.first.rows] = by_first * self.first.effects(counts)
        effects[self.second.rows] += by_second * self.second.effects(counts)
        return effects


class Difference(_OfTwo):
    def __init__(self, first: Statistic, second: Statistic) -> None:
        super().__init__(first, second)
        self.bounds = first.bounds[0] - second.bounds[1], first.bounds[1] - second.bounds[0]

    def values(self, counts: Array) -> Floats:
        return self.first.values(counts) - self.second.values(counts)

    def effects(self, counts: Array) -> Floats:
        return self.combined(counts, 1, -1)

    def reach(self, share: float) -> Reach:
        (first_down, first_up), (second_down, second_up) = (
            part.reach(share * self.rows.stop / (part.rows.stop - part.rows.start))
            for part in (self.first, self.second)
        )
        return max(first_down, second_up), max(first_up, second_down)


class Ratio(_OfTwo):
    def values(self, counts: Array) -> Floats:
        return self.first.values(counts) / self.second.values(counts)

    def effects(self, counts: Array) -> Floats:
        (above,), (below,) = self.first.values(counts[None]), self.second.values(counts[None])
        return self.combined(counts, 1 / below, -above / below**2)
