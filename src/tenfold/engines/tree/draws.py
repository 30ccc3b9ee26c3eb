"""A forest's bootstrap of one tree, from the stream of NumPy's `RandomState`: Mersenne Twister."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact_inline
from tenfold.engines.tree.lanes import WIDTH, load, store
from tenfold.engines.tree.space import Space

_WORDS, _LAG = 624, 397
_DRAWS = 2 * _WORDS
_MASK = 0xFFFFFFFF
SEED_LIMIT = 2**31 - 1


class Bootstrap(NamedTuple):
    """`n_draws` from the ordered rows `train`; by the cumulative `chances`, if `is_weighted`."""

    n_draws: int
    n_train: int
    train: Ints
    is_weighted: bool
    chances: Floats
    hits: Array
    # The generator's words, twice, and the draws that they give.
    state: Ints


def make_bootstrap(n_draws: int, train: Ints, weights: Floats | None) -> Bootstrap:
    chances = np.empty(0)
    if weights is not None:
        chances = (weights / weights.sum()).cumsum()
        chances /= chances[-1]
    hits, state = np.zeros(len(train) + 1, dtype=np.int32), np.empty(3 * _WORDS, dtype=np.int64)
    return Bootstrap(n_draws, len(train), train, weights is not None, chances, hits, state)


@exact_inline
def first_draw(state: Ints, seed: int) -> int:
    """Seed the generator, and return what a tree draws from it to seed its choice of columns."""
    word = seed
    for at in range(_WORDS):
        state[at] = word
        word = (1812433253 * (word ^ word >> 30) + at + 1) & _MASK
    _refill(state)
    at = _DRAWS
    while state[at] & SEED_LIMIT == SEED_LIMIT:
        at += 1
    return int(state[at] & SEED_LIMIT)


@exact_inline
def draw_rows(bootstrap: Bootstrap, space: Space, n_rows: int) -> None:
    """A row's weight becomes its draws, and its copies the places in `train` that were drawn."""
    n_draws, n_train, train, is_weighted, chances, hits, state = bootstrap
    mask = 0
    while mask < n_train - 1:
        mask = 2 * mask + 1
    n_drawn, n_used, high_part = 0, 0, -1
    while n_drawn < n_draws:
        if n_used == _WORDS:
            _refill(state)
            n_used = 0
        word = state[_DRAWS + n_used]
        n_used += 1
        if not is_weighted:
            # A draw beyond the last row is thrown away.
            at = min(word & mask, n_train)
        elif high_part < 0:
            at, high_part = n_train, word >> 5
        else:
            uniform, high_part = ((high_part << 26) + (word >> 6)) / 2.0**53, -1
            at, size = 0, n_train
            while size > 1:
                at += (size >> 1) * (chances[at + (size >> 1) - 1] <= uniform)
                size -= size >> 1
        hits[at] += 1
        n_drawn += at < n_train
    for row in range(0, n_rows, WIDTH):
        store(space.row_weights, row, 0)
        store(space.row_copies, row, 0)
    for at in range(n_train):
        space.row_weights[train[at]] += hits[at]
        space.row_copies[train[at]] += hits[at] > 0
        hits[at] = 0


@exact_inline
def _refill(state: Ints) -> None:
    """New words are also written after the old, where reads that would wrap round find them."""
    for at in range(0, _WORDS, WIDTH):
        joined = load(state, at) & 0x80000000 ^ load(state, at + 1) & 0x7FFFFFFF
        words = load(state, at + _LAG) ^ joined >> 1 ^ (0 - (joined & 1)) & 0x9908B0DF
        store(state, at, words)
        store(state, _WORDS + at, words)
        words = words ^ words >> 11
        words = words ^ words << 7 & 0x9D2C5680
        words = words ^ words << 15 & 0xEFC60000
        store(state, _DRAWS + at, words ^ words >> 18)
