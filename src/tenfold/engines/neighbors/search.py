"""Exact search of the index: screen in single precision, confirm in double."""

import math

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import vectorized, vectorized_inline
from tenfold.engines.neighbors.index import WIDTH, Index
from tenfold.engines.neighbors.nearest import Nearest, offer, squared_distance
from tenfold.engines.neighbors.screen import (
    BLOCK,
    COMMON,
    load_block,
    make_block,
    to_boxes,
    to_points,
)

_ROUNDING = float(np.finfo(np.float32).eps)
_UNDERFLOW = 1e-18


@vectorized
def search(
    index: Index, matrix: Floats, factor: Floats, counts: Ints, queries: Ints, nearest: Nearest
) -> None:
    """Offer each query every counted row that could be among its nearest.

    Distances multiply column j by `factor[j]`. Queries go through the leaves a block at a time, so
    those in the index's order are the fastest.
    """
    n_leaves, n_columns, _ = index.points.shape
    n_groups = len(index.leaf_lows)
    largest = _UNDERFLOW
    for column in range(n_columns):
        largest = max(largest, factor[column] / index.unit[column])
    weights = np.empty(n_columns, np.float32)
    for column in range(n_columns):
        weights[column] = factor[column] / index.unit[column] / largest
    # A screened distance is at most the true one × stretch + a query's slack, from rounding.
    stretch = (1 + (n_columns + 16) * _ROUNDING) / largest

    block = make_block(n_columns)
    slacks, bounds = np.empty(BLOCK), np.empty(BLOCK, np.float32)
    homes, near_group = np.empty(BLOCK, np.intp), np.empty(BLOCK + 1, np.intp)
    to_groups = np.empty((len(index.group_lows), BLOCK + 1, WIDTH), np.float32)
    to_leaves = np.empty((BLOCK + 1, WIDTH), np.float32)
    to_rows = np.empty((BLOCK + 1, WIDTH), np.float32)

    def scan(leaf: int, first: int, member: int) -> None:
        to_points(block, member, index.points, leaf, to_rows)
        bound, n_within = bounds[member], 0
        for place in range(to_rows.shape[1]):
            n_within += to_rows[member, place] <= bound
        for place in range(WIDTH if n_within else 0):
            if to_rows[member, place] > bounds[member]:
                continue
            row = index.rows[leaf * WIDTH + place]
            if row >= 0 and counts[row]:
                distance = squared_distance(matrix, factor, queries[first + member], row)
                offer(nearest, first + member, distance, row, counts[row])
                radius = math.sqrt(nearest.distances[first + member, 0]) * stretch + slacks[member]
                bounds[member] = radius * radius

    for first in range(0, len(queries), BLOCK):
        size = min(BLOCK, len(queries) - first)
        load_block(block, index, weights, queries[first : first + size])
        for member in range(size):
            row, norm = queries[first + member], 0.0
            for column in range(n_columns):
                norm += ((matrix[row, column] - index.origin[column]) * factor[column]) ** 2
            slacks[member] = 4 * _ROUNDING * math.sqrt(norm) * stretch + _UNDERFLOW
            homes[member], bounds[member] = index.places[row] // WIDTH, np.inf
            if not member or homes[member] != homes[member - 1]:
                to_points(block, COMMON, index.points, homes[member], to_rows)
            scan(homes[member], first, member)
        for tile in range(len(to_groups)):
            for turn in range(size + 1):
                member = turn - 1 if turn else COMMON
                to_boxes(block, member, index.group_lows, index.group_highs, tile, to_groups[tile])

        # Outwards from home, since near leaves tighten the bounds that rule out far ones.
        home = homes[size // 2]
        for group_turn in range(n_groups):
            group = _outwards(home // WIDTH, group_turn, n_groups)
            near_group[0], n_near = COMMON, 1
            for member in range(size):
                near_group[n_near] = member
                n_near += to_groups[group // WIDTH, member, group % WIDTH] <= bounds[member]
            if n_near == 1:
                continue
            for at in range(n_near):
                to_boxes(block, near_group[at], index.leaf_lows, index.leaf_highs, group, to_leaves)
            n_places = min(WIDTH, n_leaves - group * WIDTH)
            nearest_place = min(max(home - group * WIDTH, 0), n_places - 1)
            for turn in range(n_places):
                place = _outwards(nearest_place, turn, n_places)
                leaf, has_common = group * WIDTH + place, False
                for at in range(1, n_near):
                    member = near_group[at]
                    if to_leaves[member, place] <= bounds[member] and leaf != homes[member]:
                        if not has_common:
                            to_points(block, COMMON, index.points, leaf, to_rows)
                            has_common = True
                        scan(leaf, first, member)


@vectorized_inline
def _outwards(centre: int, turn: int, count: int) -> int:
    """The centre, then alternately above and below it, then the rest of the longer side."""
    if turn > 2 * centre:
        return turn
    if turn > 2 * (count - 1 - centre):
        return count - 1 - turn
    return centre + (turn + 1) // 2 if turn % 2 else centre - turn // 2
