"""Block bootstraps of a series: Künsch's moving blocks, and Politis and Romano's two kinds."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Ints

KINDS = ("circular", "moving", "stationary")


class Blocks(NamedTuple):
    """Each stratum's length; for stationary blocks, their mean. Moving ones do not wrap around."""

    kind: str
    lengths: Ints

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    def draw(self, rng: np.random.Generator, n_resamples: int, stratum: int, count: int) -> Ints:
        """For each resample, `count` places in a series of that many."""
        length, steps = int(self.lengths[stratum]), np.arange(count)
        if self.kind == "stationary":
            is_new = rng.random((n_resamples, count)) < 1 / length
            is_new[:, 0] = True
            shifts = rng.integers(count, size=np.count_nonzero(is_new))
            places = shifts[np.cumsum(is_new).reshape(is_new.shape) - 1] + steps
        else:
            n_starts = count if self.kind == "circular" else count - length + 1
            starts = rng.integers(n_starts, size=(n_resamples, -(-count // length), 1))
            places = (starts + steps[:length]).reshape(n_resamples, -1)[:, :count]
        return places - count * (places >= count)
