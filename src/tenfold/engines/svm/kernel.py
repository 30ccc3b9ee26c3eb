"""Kernel values, computed a tile of rows at a time and never stored for the whole table."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact, vectorized, vectorized_inline
from tenfold.engines.vector_math import exp32, exp64

RBF = -1
_TERMS_PER_PASS = 4
_TILE_BYTES = 24 * 1024
_FEWEST_ROWS, _MOST_CELLS = 128, 65_536


class Points(NamedTuple):
    """Each row's non-zero values, multiplied by √gamma and padded with zeros to whole passes.

    The kernel is exp(2 x·y - |x|² - |y|²) if `degree` is RBF, and else (x·y + coef0)^degree.
    The type of `values` sets the precision of the arithmetic.
    """

    starts: Ints
    columns: Array
    values: Array
    norms: Array
    n_columns: int
    degree: int
    coef0: float


class Tile(NamedTuple):
    """Some rows, by column, so that one row's kernel values with them all vectorise."""

    by_column: Array
    norms: Array
    products: Array


def make_points(matrix: Floats, root_gamma: float, degree: int, coef0: float) -> Points:
    lengths = np.count_nonzero(matrix, axis=1)
    starts = np.concatenate([[0], np.cumsum(lengths + -lengths % _TERMS_PER_PASS)])
    columns, values = np.zeros(starts[-1], dtype=np.uint32), np.zeros(starts[-1])
    points = Points(starts, columns, values, np.zeros(len(matrix)), matrix.shape[1], degree, coef0)
    _fill_points(points, matrix, root_gamma)
    return points


def in_single_precision(points: Points) -> Points:
    return points._replace(
        values=points.values.astype(np.float32), norms=points.norms.astype(np.float32)
    )


@exact
def _fill_points(points: Points, matrix: Floats, root_gamma: float) -> None:
    for row in range(len(matrix)):
        at = points.starts[row]
        for column in range(matrix.shape[1]):
            if matrix[row, column]:
                points.columns[at], points.values[at] = column, matrix[row, column] * root_gamma
                points.norms[row] += points.values[at] ** 2
                at += 1


@exact
def make_tile(points: Points, width: int) -> Tile:
    dtype = points.values.dtype
    return Tile(
        np.zeros((points.n_columns, width), dtype), np.zeros(width, dtype), np.empty(width, dtype)
    )


@exact
def add_rows(tile: Tile, points: Points, rows: Ints, sign: int) -> None:
    """Put rows into an empty tile, or take them out again: quicker than clearing a sparse one."""
    for place, row in enumerate(rows):
        tile.norms[place] = points.norms[row]
        for at in range(points.starts[row], points.starts[row + 1]):
            tile.by_column[points.columns[at], place] += sign * points.values[at]


@vectorized_inline
def kernel_row(points: Points, row: int, tile: Tile, count: int, out: Array) -> None:
    """The kernel between `row` and the tile's first `count` rows."""
    by_column, norms, products = tile
    columns, values = points.columns, points.values
    for place in range(count):
        products[place] = 0
    for at in range(points.starts[row], points.starts[row + 1], _TERMS_PER_PASS):
        a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        va, vb, vc, vd = values[at], values[at + 1], values[at + 2], values[at + 3]
        for place in range(count):
            products[place] += (
                va * by_column[a, place]
                + vb * by_column[b, place]
                + vc * by_column[c, place]
                + vd * by_column[d, place]
            )

    if points.degree == RBF:
        own_norm = points.norms[row]
        for place in range(count):
            out[place] = _exp((products[place] - own_norm) + (products[place] - norms[place]))
        return
    for place in range(count):
        norms[place] = 1
    for _ in range(points.degree):
        for place in range(count):
            norms[place] *= products[place] + points.coef0
    for place in range(count):
        out[place] = norms[place]


@vectorized_inline
def _exp(x: float) -> float:
    if isinstance(x, np.float32):
        return exp32(x)
    return exp64(x)


@vectorized
def add_expansion(
    points: Points, sources: Ints, weights: Floats, targets: Ints, sums: Floats, like: Array
) -> None:
    """sums[t] += Σ weights[s] × kernel(sources[s], targets[t]), with kernels in `like`'s type."""
    row_bytes = points.values.itemsize * (1 + len(points.values) // len(points.norms))
    # A tile has room for every column, used or not, and takes time to clear.
    width = min(_TILE_BYTES // row_bytes, _MOST_CELLS // points.n_columns) // 32 * 32
    width = min(max(width, _FEWEST_ROWS), len(targets))
    if not (width and len(sources)):
        return
    tile, kernel = make_tile(points, width), np.empty(width, like.dtype)
    for first in range(0, len(targets), width):
        rows, tile_sums = targets[first : first + width], sums[first : first + width]
        add_rows(tile, points, rows, 1)
        for at in range(len(sources)):
            kernel_row(points, sources[at], tile, len(rows), kernel)
            weight = weights[at]
            for place in range(len(rows)):
                tile_sums[place] += weight * kernel[place]
        add_rows(tile, points, rows, -1)
