"""Kernel values, computed a block of rows at a time and never stored for the whole table."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact, exact_inline
from tenfold.engines.lanes import Lanes, exp2, multiply_add, through_single
from tenfold.engines.svm.lanes import WIDTH, load, store, zeros_like

RBF = -1
# Between points farther apart than this, the RBF kernel is too small to resolve.
REACH = 9.0
# A tile is a series of blocks. A block has this many rows' norms, then their values by column.
BLOCK = 2 * WIDTH
MOST_BLOCKS = 4
_CELLS_IN_CACHE = 6144
# Longer sums would lose digits in single precision.
_TERMS_PER_SUM = 32


class Points(NamedTuple):
    """Each row's non-zero values, scaled so that the kernel needs no gamma.

    The kernel is 2^(2 x·y - |x|² - |y|²) if `degree` is RBF, and else (x·y + coef0)^degree.
    The type of `values` sets the precision of the arithmetic. If one column keeps most rows out of
    one another's reach, `along` has that column; otherwise it is empty.
    """

    starts: Array
    columns: Array
    values: Array
    norms: Array
    n_columns: int
    degree: int
    coef0: float
    along: Floats


@exact
def fill_points(points: Points, unscaled: Floats, factors: Floats) -> float:
    """Returns the largest norm.

    Norms are summed as products will be, so that equal rows are at a distance of exactly 0.
    """
    starts, columns, values, norms = points.starts, points.columns, points.values, points.norms
    largest = 0.0
    for row in range(len(norms)):
        norm = norms.dtype.type(0)
        for at in range(starts[row], starts[row + 1]):
            values[at] = unscaled[at] * factors[columns[at]]
            norm = multiply_add(values[at], values[at], norm)
        norms[row] = norm
        largest = norm if norm > largest else largest
    return largest


@exact
def set_rows(tile: Array, points: Points, rows: Ints, is_shown: np.bool_) -> None:
    """Put rows into an empty tile, or take them out again: quicker than clearing a sparse one."""
    starts, columns, values = points.starts, points.columns, points.values
    for place in range(len(rows)):
        row = rows[place]
        first = np.uint64(place // BLOCK * BLOCK * (points.n_columns + 1) + place % BLOCK)
        tile[first] = points.norms[row] if is_shown else 0
        for at in range(starts[row], starts[row + 1]):
            tile[first + np.uint64((columns[at] + 1) * BLOCK)] = values[at] if is_shown else 0


@exact_inline
def kernel_block(points: Points, row: int, tile: Array, block: int) -> tuple[Lanes, Lanes]:
    """The kernel between `row` and the two halves of one block."""
    starts, columns, values, norms, n_columns, degree, coef0, _ = points
    first = block * BLOCK * (n_columns + 1)
    left = right = zeros_like(tile)
    for at in range(starts[row], starts[row + 1]):
        value, cell = values[at], first + (columns[at] + 1) * BLOCK
        left = multiply_add(value, load(tile, cell), left)
        right = multiply_add(value, load(tile, cell + WIDTH), right)
    if degree == RBF:
        own = norms[row]
        left = (left - own) + (left - load(tile, first))
        right = (right - own) + (right - load(tile, first + WIDTH))
        return exp2(left), exp2(right)
    left, right = left + coef0, right + coef0
    left_power, right_power = left, right
    for _ in range(degree - 1):
        left_power = left_power * left
        right_power = right_power * right
    return left_power, right_power


@exact
def add_terms(
    points: Points,
    sources: Ints,
    outputs: Ints,
    weights: Floats,
    targets: Ints,
    sums: Floats,
    as_stored: bool,
    tile: Array,
    partial: Array,
) -> None:
    """sums[outputs[s], t] += weights[s] × kernel(sources[s], targets[t]), for every s and t.

    A run of one source shares its kernel values. `as_stored` rounds them to single precision, as
    scikit-learn does in training. `tile` and `partial` are zero before and after.
    """
    n_outputs, n_terms = len(sums), len(sources)
    n_blocks = _CELLS_IN_CACHE // (BLOCK * (points.n_columns + n_outputs))
    width = BLOCK * (MOST_BLOCKS if n_blocks > MOST_BLOCKS else n_blocks if n_blocks else 1)
    for first in range(0, len(targets), width):
        rows = targets[first : first + width]
        set_rows(tile, points, rows, np.bool_(True))
        start = n_summed = np.intp(0)
        while start < n_terms:
            source, stop = sources[start], start + 1
            while stop < n_terms and sources[stop] == source:
                stop += 1
            for block in range((len(rows) + BLOCK - 1) // BLOCK):
                left, right = kernel_block(points, source, tile, block)
                if as_stored:
                    left, right = through_single(left), through_single(right)
                for term in range(start, stop):
                    weight, at = weights[term], outputs[term] * width + block * BLOCK
                    store(partial, at, multiply_add(weight, left, load(partial, at)))
                    at += WIDTH
                    store(partial, at, multiply_add(weight, right, load(partial, at)))
            start = stop
            if stop == n_terms or stop - n_summed >= _TERMS_PER_SUM * n_outputs:
                n_summed = stop
                for output in range(n_outputs):
                    for place in range(len(rows)):
                        total = partial[np.uint64(output * width + place)]
                        sums[output, np.uint64(first + place)] += total
                for at in range(0, n_outputs * width, WIDTH):
                    store(partial, at, 0)
        set_rows(tile, points, rows, np.bool_(False))
