"""The three forms that a built-in metric takes, and what inference asks of each.

Besides a score for each resample of a batch, a form answers three questions about a batch that is
one test set:

- `effects`: each row's weight times the derivative of the score by that weight. They add up to
  zero, and their squares to the score's variance.
- `reach`: how far the score would fall, and rise, if rows of the worst, or the best, kind were
  added with this share of the weight. A small sample can miss such rows altogether.
- `by_chance`: the score if predictions and targets were paired at random; None with no formula.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.metrics.batch import Batch

Reach = tuple[float, float]

_STEP = 1e-6
_MOST_NUMBERS_AT_ONCE = 2_000_000


def _no_reach(batch: Batch, share: float) -> Reach:
    return 0.0, 0.0


def _no_formula(batch: Batch) -> float | None:
    return None


@dataclass(frozen=True)
class RowMean:
    """The weighted mean of a value that each row has."""

    values: Callable[[Batch], Floats]
    by_chance: Callable[[Batch], float | None] = _no_formula
    reach: Callable[[Batch, float], Reach] = _no_reach

    def __call__(self, batch: Batch) -> Floats:
        return batch.mean(self.values(batch))

    def effects(self, batch: Batch) -> Floats:
        values = self.values(batch)
        return batch.weights * (values - batch.mean(values)) / batch.total_weight


@dataclass(frozen=True)
class OfRows:
    """A function of all the rows of a test set together."""

    function: Callable[[Batch], Floats]
    effects: Callable[[Batch], Floats]
    by_chance: Callable[[Batch], float | None] = _no_formula
    reach: Callable[[Batch, float], Reach] = _no_reach

    def __call__(self, batch: Batch) -> Floats:
        return self.function(batch)


@dataclass(frozen=True)
class Totals:
    """Sums that add up across test sets, as `[kind, resample, ...]`.

    `misleads` says, from all the resamples' totals, whether they cannot be scored one by one.
    `sizes` gives each total's scale, and `by_row` what a unit of each row adds to the totals,
    times a gradient. `extremes` has the totals of the units that are worst and best by a gradient.
    """

    of: Callable[[Batch], Floats]
    misleads: Callable[[Floats], bool]
    shuffled: Callable[[Batch], Floats]
    sizes: Callable[[Floats], Floats]
    by_row: Callable[[Batch, Floats], Floats]
    extremes: Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class OfTotals:
    """A `formula` of totals."""

    totals: Totals
    formula: Callable[[Floats, int], Floats]

    def __call__(self, batch: Batch) -> Floats:
        return self.score(self.totals.of(batch), batch.positive)

    def score(self, totals: Floats, positive: int) -> Floats:
        with np.errstate(all="ignore"):
            return self.formula(totals, positive)

    def effects(self, batch: Batch) -> Floats:
        return batch.weights * self.totals.by_row(batch, self._gradient(batch))

    def by_chance(self, batch: Batch) -> float | None:
        return float(self.score(self.totals.shuffled(batch), batch.positive)[0])

    def reach(self, batch: Batch, share: float) -> Reach:
        totals = self.totals.of(batch)
        added = self.totals.extremes(totals[:, 0], self._gradient(batch))
        changes = self.score(totals + share * batch.total_weight * added, batch.positive)
        changes -= self(batch)
        return max(0.0, -changes.min()), max(0.0, changes.max())

    def _gradient(self, batch: Batch) -> Floats:
        return batch.once(self, lambda: self._differentiate(batch))

    def _differentiate(self, batch: Batch) -> Floats:
        """By central differences, with each step in the place of a resample."""
        totals = self.totals.of(batch)[:, 0]
        steps = (_STEP * self.totals.sizes(totals)).ravel()
        gradient, moved = np.zeros(totals.size), np.flatnonzero(steps)
        for places in np.array_split(moved, 1 + len(moved) * totals.size // _MOST_NUMBERS_AT_ONCE):
            moves = np.zeros((len(places), totals.size))
            moves[np.arange(len(places)), places] = steps[places]
            moves = np.moveaxis(moves.reshape(-1, *totals.shape), 0, 1)
            up, down = (self.score(totals[:, None] + m, batch.positive) for m in (moves, -moves))
            gradient[places] = (up - down) / (2 * steps[places])
        return gradient.reshape(totals.shape)


Form = RowMean | OfRows | OfTotals
