"""Single-precision squared distances from a block of queries to a tile of points or boxes.

Queries in a block are near one another, so they often agree on most one-hot columns. The terms of
those columns are summed once for the block.
"""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Ints
from tenfold.engines.jit import vectorized, vectorized_inline
from tenfold.engines.neighbors.index import WIDTH, Index

BLOCK = 32
# Stands for the block as a whole where a member's number is expected.
COMMON = BLOCK
_TERMS_PER_PASS = 4
_ZERO = np.float32(0)


class Block(NamedTuple):
    """Distance terms, each `(point[column] × weight - centre)²`, padded with zeros to whole passes.

    Member m has the terms `spans[m]`, with the centres `centres[m]`, on top of the common ones.
    """

    columns: Array
    weights: Array
    centres: Array
    spans: Ints


@vectorized
def make_block(n_columns: int) -> Block:
    size = n_columns + 2 * _TERMS_PER_PASS
    return Block(
        np.zeros(size, np.uintp),
        np.zeros(size, np.float32),
        np.zeros((BLOCK + 1, size), np.float32),
        np.zeros((BLOCK + 1, 2), np.intp),
    )


@vectorized
def load_block(block: Block, index: Index, weights: Array, queries: Ints) -> None:
    coordinates = np.empty((len(queries), len(weights)), np.float32)
    varies = np.zeros(len(weights), np.bool_)
    for member, query in enumerate(queries):
        leaf, place = divmod(index.places[query], WIDTH)
        for column in range(len(weights)):
            coordinates[member, column] = index.points[leaf, column, place] * weights[column]
            varies[column] |= coordinates[member, column] != coordinates[0, column]

    n_terms = 0
    for is_own in range(2):
        first = n_terms
        members = range(len(queries)) if is_own else range(COMMON, COMMON + 1)
        for column in range(len(weights)):
            if varies[column] == is_own:
                block.columns[n_terms], block.weights[n_terms] = column, weights[column]
                for member in members:
                    block.centres[member, n_terms] = coordinates[member * is_own, column]
                n_terms += 1
        while n_terms % _TERMS_PER_PASS:
            block.weights[n_terms] = 0
            for member in members:
                block.centres[member, n_terms] = 0
            n_terms += 1
        for member in members:
            block.spans[member, 0], block.spans[member, 1] = first, n_terms


@vectorized_inline
def _start(out: Array, member: int) -> None:
    for place in range(WIDTH):
        out[member, place] = _ZERO if member == COMMON else out[COMMON, place]


@vectorized_inline
def to_points(block: Block, member: int, points: Array, tile: int, out: Array) -> None:
    """Fill `out[member]`. For a member, `out[COMMON]` must be filled already."""
    columns, weights, centres, spans = block
    _start(out, member)
    for at in range(spans[member, 0], spans[member, 1], _TERMS_PER_PASS):
        ja, jb, jc, jd = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        wa, wb, wc, wd = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        ca, cb = centres[member, at], centres[member, at + 1]
        cc, cd = centres[member, at + 2], centres[member, at + 3]
        for place in range(points.shape[2]):
            a, b = points[tile, ja, place] * wa - ca, points[tile, jb, place] * wb - cb
            c, d = points[tile, jc, place] * wc - cc, points[tile, jd, place] * wd - cd
            out[member, place] += a * a + b * b + c * c + d * d


@vectorized_inline
def to_boxes(block: Block, member: int, lows: Array, highs: Array, tile: int, out: Array) -> None:
    """As `to_points`, for the nearest point of each box."""
    _start(out, member)
    for at in range(block.spans[member, 0], block.spans[member, 1]):
        column, weight, centre = block.columns[at], block.weights[at], block.centres[member, at]
        for place in range(lows.shape[2]):
            below = lows[tile, column, place] * weight - centre
            above = centre - highs[tile, column, place] * weight
            gap = below if below > above else above
            gap = gap if gap > _ZERO else _ZERO
            out[member, place] += gap * gap
