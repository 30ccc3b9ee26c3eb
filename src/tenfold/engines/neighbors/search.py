"""Exact search of the index: screen in single precision, confirm in double."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import vectorized, vectorized_inline
from tenfold.engines.neighbors.index import COLUMNS_PER_PASS, WIDTH, Index
from tenfold.engines.neighbors.nearest import Nearest, offer, squared_distance

# Queries that are searched together read each leaf from memory once.
_BLOCK = 32
_ROUNDING = float(np.finfo(np.float32).eps)
_UNDERFLOW = 1e-18
_ZERO = np.float32(0)


@vectorized
def search(
    index: Index, matrix: Floats, factor: Floats, counts: Ints, queries: Ints, nearest: Nearest
) -> None:
    """Offer each query every counted row that could be among its nearest.

    Distances multiply column j by `factor[j]`. Queries in the index's order are the fastest.
    """
    n_leaves, n_columns, _ = index.points.shape
    n_groups = len(index.leaf_lows)
    weights = np.zeros(n_columns, dtype=np.float32)
    largest = _UNDERFLOW
    for column in range(len(factor)):
        largest = max(largest, factor[column] / index.unit[column])
    for column in range(len(factor)):
        weights[column] = factor[column] / index.unit[column] / largest
    # A screened distance is at most the true one × stretch + a query's slack, from rounding.
    stretch = (1 + (n_columns + 16) * _ROUNDING) / largest

    centres = np.empty((_BLOCK, n_columns), dtype=np.float32)
    slacks, bounds = np.empty(_BLOCK), np.empty(_BLOCK, dtype=np.float32)
    homes, interested = np.empty(_BLOCK, dtype=np.intp), np.empty(_BLOCK, dtype=np.intp)
    to_groups = np.empty((len(index.group_lows), _BLOCK, WIDTH), dtype=np.float32)
    to_leaves = np.empty((1, _BLOCK, WIDTH), dtype=np.float32)
    to_points = np.empty(WIDTH, dtype=np.float32)

    def scan(leaf: int, first: int, member: int) -> None:
        if not _to_points(index.points, leaf, centres, member, weights, bounds[member], to_points):
            return
        query = first + member
        for place in range(WIDTH):
            if to_points[place] > bounds[member]:
                continue
            row = index.rows[leaf * WIDTH + place]
            if row >= 0 and counts[row]:
                distance = squared_distance(matrix, factor, queries[query], row)
                offer(nearest, query, distance, row, counts[row])
                radius = math.sqrt(nearest.distances[query, 0]) * stretch + slacks[member]
                bounds[member] = radius * radius

    for first in range(0, len(queries), _BLOCK):
        size = min(_BLOCK, len(queries) - first)
        for member in range(size):
            leaf, place = divmod(index.places[queries[first + member]], WIDTH)
            norm = 0.0
            for column in range(n_columns):
                centres[member, column] = index.points[leaf, column, place] * weights[column]
                norm += np.float64(centres[member, column]) ** 2
            slacks[member] = 4 * _ROUNDING * math.sqrt(norm) + _UNDERFLOW
            homes[member], bounds[member] = leaf, np.inf
            scan(leaf, first, member)
            for tile in range(len(to_groups)):
                _to_boxes(
                    index.group_lows,
                    index.group_highs,
                    tile,
                    centres,
                    member,
                    weights,
                    to_groups,
                    tile,
                )

        # Outwards from home, since near leaves tighten the bounds that rule out far ones.
        home = homes[size // 2]
        for group_turn in range(n_groups):
            group = _outwards(home // WIDTH, group_turn, n_groups)
            n_interested = 0
            for member in range(size):
                if to_groups[group // WIDTH, member, group % WIDTH] <= bounds[member]:
                    _to_boxes(
                        index.leaf_lows,
                        index.leaf_highs,
                        group,
                        centres,
                        member,
                        weights,
                        to_leaves,
                        0,
                    )
                    interested[n_interested] = member
                    n_interested += 1
            n_places = min(WIDTH, n_leaves - group * WIDTH)
            nearest_place = min(max(home - group * WIDTH, 0), n_places - 1)
            for turn in range(n_places if n_interested else 0):
                place = _outwards(nearest_place, turn, n_places)
                leaf = group * WIDTH + place
                for at in range(n_interested):
                    member = interested[at]
                    if to_leaves[0, member, place] <= bounds[member] and leaf != homes[member]:
                        scan(leaf, first, member)


@vectorized_inline
def _outwards(centre: int, turn: int, count: int) -> int:
    """The centre, then alternately above and below it, then the rest of the longer side."""
    if turn > 2 * centre:
        return turn
    if turn > 2 * (count - 1 - centre):
        return count - 1 - turn
    return centre + (turn + 1) // 2 if turn % 2 else centre - turn // 2


@vectorized_inline
def _to_points(
    points: Array, leaf: int, centres: Array, member: int, weights: Array, bound: float, out: Array
) -> int:
    """Squared distances to a leaf's rows. Returns whether any is within the bound."""
    for place in range(WIDTH):
        out[place] = _ZERO
    for group in range(len(weights) // COLUMNS_PER_PASS):
        at = group * COLUMNS_PER_PASS
        wa, wb, wc, wd = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        ca, cb = centres[member, at], centres[member, at + 1]
        cc, cd = centres[member, at + 2], centres[member, at + 3]
        for place in range(points.shape[2]):
            a, b = points[leaf, at, place] * wa - ca, points[leaf, at + 1, place] * wb - cb
            c, d = points[leaf, at + 2, place] * wc - cc, points[leaf, at + 3, place] * wd - cd
            out[place] += a * a + b * b + c * c + d * d
    within = False
    for place in range(points.shape[2]):
        within |= out[place] <= bound
    return within


@vectorized_inline
def _to_boxes(
    lows: Array,
    highs: Array,
    tile: int,
    centres: Array,
    member: int,
    weights: Array,
    out: Array,
    slot: int,
) -> None:
    """Squared distances to the nearest point of each box in a tile."""
    for place in range(WIDTH):
        out[slot, member, place] = _ZERO
    for column in range(len(weights)):
        weight, centre = weights[column], centres[member, column]
        for place in range(lows.shape[2]):
            below = lows[tile, column, place] * weight - centre
            above = centre - highs[tile, column, place] * weight
            gap = below if below > above else above
            gap = gap if gap > _ZERO else _ZERO
            out[slot, member, place] += gap * gap
