"""How often each unit is drawn, without listing the draws.

A stratum's draws are shared out among chunks that fit the fastest cache. Within a chunk, one
random word gives five draws.
"""

from itertools import pairwise

import numpy as np

from tenfold.core.arrays import Array, Ints
from tenfold.core.jit import as_index, exact, exact_inline

_BITS, _DRAWS_PER_WORD = 12, 5
_CHUNK = 1 << _BITS
# So few draws do not repay a look over the padding.
_DRAWN_SINGLY = 48

_State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]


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
        quotas = self._sizes[None].repeat(n_resamples, axis=0)
        for chunks in self._long:
            total = self._sizes[chunks].sum()
            quotas[:, chunks] = rng.multinomial(total, self._sizes[chunks] / total, n_resamples)
        counts = np.empty((n_resamples, self._sizes.sum()), dtype=np.uint8)
        _count(rng.bit_generator.random_raw((n_resamples, 4)), self._sizes, quotas, counts)
        return counts


@exact
def _count(seeds: Array, sizes: Ints, quotas: Ints, counts: Array) -> None:
    """A chunk is padded to a power of two, and a draw that lands in the padding does not count."""
    # Adding to a byte in memory takes twice as long.
    tally = np.zeros(_CHUNK, np.uint32)
    for resample in range(len(seeds)):
        seed, start = seeds[resample], 0
        state = seed[0], seed[1], seed[2], seed[3]
        for chunk in range(len(sizes)):
            size, left, padded = sizes[chunk], quotas[resample, chunk], 1
            while padded < size:
                padded *= 2
            mask, padding = np.uint64(padded - 1), tally[size:padded]
            while left > _DRAWN_SINGLY:
                for _ in range(left // _DRAWS_PER_WORD):
                    word, state = _next_word(state)
                    for field in range(_DRAWS_PER_WORD):
                        tally[(word >> np.uint64(field * _BITS)) & mask] += 1
                left %= _DRAWS_PER_WORD
                for slot in range(len(padding)):
                    left += as_index(padding[slot])
                    padding[slot] = 0
            while left:
                word, state = _next_word(state)
                drawn = as_index(word & mask)
                tally[drawn] += drawn < size
                left -= drawn < size
            own = counts[resample, start : start + size]
            for slot in range(len(own)):
                own[slot], tally[slot] = tally[slot], 0
            start += size


@exact_inline
def _next_word(state: _State) -> tuple[np.uint64, _State]:
    """Doty-Humphrey's SFC64 generator, which NumPy has too."""
    first, second, third, counter = state
    word = first + second + counter
    turned = (third << np.uint64(24)) | (third >> np.uint64(40))
    return word, (
        second ^ (second >> np.uint64(11)),
        third + (third << np.uint64(3)),
        turned + word,
        counter + np.uint64(1),
    )
