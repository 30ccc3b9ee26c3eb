"""A forest's bootstrap of one tree, from the stream of NumPy's `RandomState`: Mersenne Twister."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.tree.lanes import step

_WORDS, _LAG = 624, 397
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
    # The generator's words, and then how many of them are used.
    state: Ints


def make_bootstrap(n_draws: int, train: Ints, weights: Floats | None) -> Bootstrap:
    chances = np.empty(0)
    if weights is not None:
        chances = (weights / weights.sum()).cumsum()
        chances /= chances[-1]
    hits, state = np.zeros(len(train) + 1, dtype=np.int32), np.empty(_WORDS + 1, dtype=np.int64)
    return Bootstrap(n_draws, len(train), train, weights is not None, chances, hits, state)


@step
def first_draw(state: Ints, seed: int) -> int:
    """Seed the generator, and return what a tree draws from it to seed its choice of columns."""
    word = seed
    for at in range(_WORDS):
        state[at] = word
        word = (1812433253 * (word ^ word >> 30) + at + 1) & _MASK
    _refill(state)
    at = 0
    while _tempered(state[at]) & SEED_LIMIT == SEED_LIMIT:
        at += 1
    return _tempered(state[at]) & SEED_LIMIT


@step
def draw_rows(bootstrap: Bootstrap, amounts: Array, n_rows: int) -> None:
    """A row's weight becomes its draws, and its copies the places in `train` that were drawn."""
    n_draws, n_train, train, is_weighted, chances, hits, state = bootstrap
    mask = 0
    while mask < n_train - 1:
        mask = 2 * mask + 1
    n_drawn, high_part = 0, -1
    while n_drawn < n_draws:
        if state[_WORDS] == _WORDS:
            _refill(state)
        word = _tempered(state[state[_WORDS]])
        state[_WORDS] += 1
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
    for at in range(2 * n_rows):
        amounts[at] = 0
    for at in range(n_train):
        amounts[2 * train[at]] += hits[at]
        amounts[2 * train[at] + 1] += hits[at] > 0
        hits[at] = 0


@step
def _refill(state: Ints) -> None:
    for at in range(_WORDS):
        joined = (state[at] & 0x80000000) | (state[at + 1 if at + 1 < _WORDS else 0] & 0x7FFFFFFF)
        lagged = state[at + _LAG if at + _LAG < _WORDS else at + _LAG - _WORDS]
        state[at] = lagged ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF
    state[_WORDS] = 0


@step
def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18
