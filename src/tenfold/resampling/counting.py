"""How often each unit is drawn, without listing the draws.

A stratum's draws are shared out among chunks that fit the fastest cache. Within a chunk, one
random word gives five draws.
"""

from itertools import pairwise

import numpy as np

from tenfold.core.arrays import Array, Ints
from tenfold.core.jit import exact, exact_inline

_BITS, _DRAWS_PER_WORD = 12, 5
_CHUNK = 1 << _BITS
# Those of Steele, Lea and Flood's SplitMix64 generator, with Stafford's thirteenth mixer.
_STEP, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


class Counter:
    """For units that are sorted into strata of these sizes."""

    def __init__(self, sizes: Ints) -> None:
        n_chunks = -(-sizes // _CHUNK)
        firsts = np.concatenate([[0], np.cumsum(n_chunks)])
        self._sizes = np.full(firsts[-1], _CHUNK)
        self._sizes[firsts[1:] - 1] = sizes - (n_chunks - 1) * _CHUNK
        self._long = [slice(*ends) for ends in pairwise(firsts.tolist()) if ends[1] > ends[0] + 1]

    def draw(self, rng: np.random.Generator, n_resamples: int) -> Array:
        """A row of counts for each resample. They are near 1, so a byte holds them."""
        quotas = np.tile(self._sizes, (n_resamples, 1))
        for chunks in self._long:
            total = self._sizes[chunks].sum()
            quotas[:, chunks] = rng.multinomial(total, self._sizes[chunks] / total, n_resamples)
        counts = np.empty((n_resamples, self._sizes.sum()), dtype=np.uint8)
        _count(rng.bit_generator.random_raw(n_resamples), self._sizes, quotas, counts)
        return counts


@exact
def _count(seeds: Array, sizes: Ints, quotas: Ints, counts: Array) -> None:
    """A chunk is padded to a power of two, and a draw that lands in the padding does not count."""
    tally = np.empty(_CHUNK, np.uint8)
    for resample in range(len(seeds)):
        state, start = seeds[resample], 0
        for chunk in range(len(sizes)):
            size, left, padded = np.uint64(sizes[chunk]), quotas[resample, chunk], 1
            while padded < sizes[chunk]:
                padded *= 2
            mask = np.uint64(padded - 1)
            for slot in range(padded):
                tally[slot] = 0
            while left >= _DRAWS_PER_WORD:
                state += np.uint64(_STEP)
                word = _mixed(state)
                for field in range(_DRAWS_PER_WORD):
                    drawn = (word >> np.uint64(field * _BITS)) & mask
                    tally[drawn] += 1
                    left -= np.intp(drawn < size)
            while left:
                state += np.uint64(_STEP)
                drawn = _mixed(state) & mask
                tally[drawn] += 1
                left -= np.intp(drawn < size)
            own = counts[resample, start : start + sizes[chunk]]
            for slot in range(len(own)):
                own[slot] = tally[slot]
            start += sizes[chunk]


@exact_inline
def _mixed(state: np.uint64) -> np.uint64:
    word = (state ^ (state >> np.uint64(30))) * np.uint64(_FIRST)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(_SECOND)
    return word ^ (word >> np.uint64(31))
