"""Search by matrix products, for tables so wide that no box rules out a row."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import as_index, exact, vectorized
from tenfold.engines.lanes import bits_at_most, lowest_bit, multiply_add
from tenfold.engines.neighbors.lanes import WIDTH, load
from tenfold.engines.neighbors.nearest import Nearest, Training
from tenfold.engines.neighbors.shortlist import (
    ROUNDING,
    UNDERFLOW,
    Shortlist,
    empty_shortlist,
    note,
    screening_unit,
    settle,
)

_PRODUCTS_AT_ONCE = 2_000_000
_FEWEST_AT_ONCE = 32


def search_by_products(
    matrix: Floats,
    origin: Floats,
    reach: Floats,
    training: Training,
    queries: Ints,
    nearest: Nearest,
    slots: Ints,
) -> None:
    """Fill each query's slot, under one row of factors. `reach` bounds `|value - origin|`."""
    factor, rows = training.factors[0], training.counts.nonzero()[0]
    unit = screening_unit(reach, factor)

    def screened(some: Ints) -> tuple[Array, Array]:
        points = np.empty((len(some), len(unit)), np.float32)
        norms = np.full(len(some) + WIDTH, np.nan, np.float32)
        _gather(matrix, origin, unit, some, points, norms)
        return points, norms

    points, norms = screened(rows)
    shortlist = empty_shortlist(len(rows), nearest.rows.shape[1])
    step = min(len(queries), max(_FEWEST_AT_ONCE, _PRODUCTS_AT_ONCE // len(rows)))
    products = np.empty(step * len(rows) + WIDTH, np.float32)
    for first in range(0, len(queries), step):
        some, their_slots = queries[first : first + step], slots[first : first + step]
        asked, own_norms = screened(some)
        np.dot(asked, points.T, out=products[: len(some) * len(rows)].reshape(len(some), -1))
        _pick(
            products,
            norms,
            own_norms,
            rows,
            matrix,
            training,
            some,
            nearest,
            their_slots,
            shortlist,
        )


@vectorized
def _gather(
    matrix: Floats, origin: Floats, unit: Floats, rows: Ints, points: Array, norms: Array
) -> None:
    for at in range(len(rows)):
        row, norm = rows[at], np.float32(0)
        for column in range(len(unit)):
            value = np.float32((matrix[row, column] - origin[column]) * unit[column])
            points[at, column] = value
            norm += value * value
        norms[at] = norm


@exact
def _pick(
    products: Array,
    norms: Array,
    own_norms: Array,
    rows: Ints,
    matrix: Floats,
    training: Training,
    queries: Ints,
    nearest: Nearest,
    slots: Ints,
    shortlist: Shortlist,
) -> None:
    """A squared distance t is screened as |q|² + |r|² - 2qr. The norms end in NaN, never within.

    Its error is at most `error` × (|q|² + |r|²), and |r|² is at most 2|q|² + 2t.
    """
    counts, factors, leaves_out = training
    error = (matrix.shape[1] + 16) * ROUNDING
    stretch = np.float32(1 + 8 * error)
    for query in range(len(queries)):
        own_row, norm = queries[query], own_norms[query]
        skipped = own_row if leaves_out else -1
        slack = np.float32(
            3 * error * (1 + stretch) * norm + UNDERFLOW if error < 0.25 else math.inf
        )
        bound, size, offset = np.float32(math.inf), as_index(0), query * len(rows)
        for start in range(0, len(rows), WIDTH):
            sums = multiply_add(load(products, offset + start), -2, load(norms, start))
            sums += norm
            within = bits_at_most(sums, bound)
            while within:
                at = start + lowest_bit(within)
                row = np.uint32(rows[at])
                screened = norms[at] - np.float32(2) * products[offset + at] + norm
                size = note(shortlist, size, row, screened, counts[row] * (row != skipped))
                bound = shortlist.heap[1] * stretch + slack
                within &= (within - 1) & bits_at_most(sums, bound)
        scaling = len(factors) - 1
        settle(shortlist, size, bound, matrix, factors, scaling, own_row, nearest, slots[query])
