"""The resamples of a statistic's bootstrap, as counts or as rows, in batches of bounded size."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.resampling.blocks import Blocks
from tenfold.resampling.units import Units

if TYPE_CHECKING:
    from tenfold.resampling.counting import Counter

_MOST_STRATA_IN_TURN = 64


class Share(NamedTuple):
    """A batch's number, which seeds it, and its resamples."""

    number: int
    size: int
    first: int = 0


class Drawing:
    """Units are rows, or whole `groups`. Each stratum keeps its number of them.

    With `blocks`, a stratum's units are a series, in the order of their codes. For independent
    samples, `sides` has the sample of each stratum.
    """

    def __init__(
        self,
        n_rows: int,
        groups: Ints | None,
        strata: Ints | None,
        seed: int,
        blocks: Blocks | None = None,
        sides: Ints | None = None,
    ) -> None:
        self._sides = sides
        self.n_rows, self.groups, self.seed, self.blocks = n_rows, groups, seed, blocks
        self.units = units = Units(n_rows, groups, strata)
        self._order: Ints | None = None
        self._slot_of_row = groups
        if units.strata is not None and (np.diff(units.strata) < 0).any():
            self._order, slots = units.by_stratum, units.by_stratum.argsort()
            self._slot_of_row = slots if groups is None else slots[groups]

    def independent_units(self) -> list[tuple[float, int]]:
        """For each sample, how many blocks or equal units it amounts to; and its strata."""
        units, sizes = self.units, self.units.stratum_sizes
        sides = np.zeros(len(sizes), dtype=np.intp) if self._sides is None else self._sides
        n_strata, counts = np.bincount(sides), np.bincount(sides, sizes).astype(np.float64)
        if self.blocks is not None:
            counts = np.bincount(sides, sizes / self.blocks.lengths).astype(np.float64)
        elif units.sizes is not None:
            # A few large groups count for less than their number.
            of_group = sides[0 * units.sizes if units.strata is None else units.strata]
            even = np.bincount(of_group, units.sizes) ** 2 / np.bincount(of_group, units.sizes**2)
            counts = np.maximum(even, np.minimum(counts, n_strata + 1))
        return list(zip(counts.tolist(), n_strata.tolist(), strict=True))

    def shares(self, n_resamples: int, n_numbers: int, least: int = 1) -> list[Share]:
        """Batches of about so many numbers. They do not depend on the number of threads."""
        size = max(least, n_numbers // self.n_rows)
        firsts = enumerate(range(0, n_resamples, size))
        return [Share(at, min(size, n_resamples - first), first) for at, first in firsts]

    def counts(self, share: Share) -> Array:
        """Each resample's copies of each row."""
        rng, n_units = self.rng(share), self.units.count
        if self.blocks is None:
            counts = self._counter.draw(rng, share.size)
        else:
            cells = self._slots(rng, share.size) + n_units * np.arange(share.size)[:, None]
            counts = np.bincount(cells.ravel(), minlength=cells.size).astype(np.uint8)
            counts = counts.reshape(share.size, n_units)
        return counts if self._slot_of_row is None else counts.take(self._slot_of_row, axis=1)

    def drawn(self, share: Share) -> Ints:
        """Each resample's units. One of the same stratum takes the place of each."""
        slots = self._slots(self.rng(share), share.size)
        if self._order is None:
            return slots
        drawn = np.empty_like(slots)
        drawn[:, self._order] = self._order[slots]
        return drawn

    def rows(self, drawn: Ints) -> Sequence[Ints]:
        return [self.units.rows_of(units) for units in drawn]

    def by_unit(self, effects: Floats, counts: Array) -> tuple[Floats, Array]:
        """Each unit's total of its rows' effects, and its copies."""
        if self.groups is None:
            return effects, counts
        leaders = self.units.members[self.units.ends - 1]
        return np.bincount(self.groups, effects).astype(np.float64), counts[leaders]

    def _slots(self, rng: np.random.Generator, n_resamples: int) -> Ints:
        """Places among the units when they are sorted by stratum."""
        sizes = self.units.stratum_sizes
        starts = np.cumsum(sizes) - sizes
        if self.blocks is None and len(sizes) > _MOST_STRATA_IN_TURN:
            shape = n_resamples, self.units.count
            return starts.repeat(sizes) + rng.integers(sizes.repeat(sizes), size=shape)
        parts = [
            rng.integers(start, start + size, size=(n_resamples, size))
            if self.blocks is None
            else start + self.blocks.draw(rng, n_resamples, at, size)
            for at, (start, size) in enumerate(zip(starts.tolist(), sizes.tolist(), strict=True))
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def rng(self, share: Share) -> np.random.Generator:
        return np.random.default_rng([self.seed, share.number])

    @cached_property
    def _counter(self) -> "Counter":
        # Numba takes a while to import, and a callable does without it.
        from tenfold.resampling.counting import Counter

        return Counter(self.units.stratum_sizes)
