"""Each query's k nearest training rows so far, as a heap with the farthest on top.

Each copy of a row fills one place. Of rows at the same distance, the one earlier in the table is
nearer: that is the tie rule, and it makes every route to the answer give the same one.
"""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact, exact_inline


class Nearest(NamedTuple):
    """`[query, place]` arrays of squared distances and table rows."""

    distances: Floats
    rows: Ints


def none_yet(n_queries: int, k: int) -> Nearest:
    return Nearest(np.full((n_queries, k), math.inf), np.zeros((n_queries, k), dtype=np.intp))


@exact_inline
def squared_distance(matrix: Floats, factor: Floats, first: int, second: int) -> float:
    total = 0.0
    for column in range(len(factor)):
        difference = (matrix[first, column] - matrix[second, column]) * factor[column]
        total += difference * difference
    return total


@exact_inline
def _is_nearer(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@exact_inline
def offer(nearest: Nearest, query: int, distance: float, row: int, copies: int) -> None:
    for _ in range(copies):
        if not _is_nearer(distance, row, nearest.distances[query, 0], nearest.rows[query, 0]):
            break
        _replace_top(nearest, query, nearest.rows.shape[1], distance, row)


@exact_inline
def _replace_top(nearest: Nearest, query: int, size: int, distance: float, row: int) -> None:
    distances, rows = nearest
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _is_nearer(
                distances[query, child],
                rows[query, child],
                distances[query, child + 1],
                rows[query, child + 1],
            )
        if not _is_nearer(distance, row, distances[query, child], rows[query, child]):
            break
        distances[query, place], rows[query, place] = distances[query, child], rows[query, child]
        place = child
    distances[query, place], rows[query, place] = distance, row


@exact
def sort_nearest_first(nearest: Nearest) -> None:
    distances, rows = nearest
    for query in range(len(rows)):
        for last in range(rows.shape[1] - 1, 0, -1):
            distance, row = distances[query, last], rows[query, last]
            distances[query, last], rows[query, last] = distances[query, 0], rows[query, 0]
            _replace_top(nearest, query, last, distance, row)


@exact
def vote(nearest: Nearest, labels: Ints, by_distance: bool, shares: Floats) -> None:
    """Fill the zeroed `shares`. By distance, neighbours at distance zero take the whole vote."""
    distances, rows = nearest
    for query in range(len(rows)):
        touches = False
        for place in range(rows.shape[1] if by_distance else 0):
            touches |= distances[query, place] == 0
        for place in range(rows.shape[1]):
            weight = 1.0
            if by_distance:
                distance = math.sqrt(distances[query, place])
                weight = 1.0 * (distance == 0) if touches else 1 / distance
            shares[query, labels[rows[query, place]]] += weight
        total = 0.0
        for label in range(shares.shape[1]):
            total += shares[query, label]
        for label in range(shares.shape[1]):
            shares[query, label] /= total
