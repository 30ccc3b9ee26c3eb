"""Answers read from each row's list of its nearest rows in the whole table."""

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.jit import exact
from tenfold.engines.neighbors.nearest import Nearest, offer, squared_distance


@exact
def read_lists(
    lists: Nearest, counts: Ints, queries: Ints, nearest: Nearest, settled: Mask
) -> None:
    """Where distances are those of the lists, the answer is the first k copies on the list."""
    k = nearest.rows.shape[1]
    for query, own_row in enumerate(queries):
        filled = place = 0
        while filled < k and place < lists.rows.shape[1]:
            row = lists.rows[own_row, place]
            for _ in range(min(counts[row], k - filled)):
                filled += 1
                # Farthest first, which is a valid heap.
                nearest.rows[query, k - filled] = row
                nearest.distances[query, k - filled] = lists.distances[own_row, place]
            place += 1
        settled[query] = filled == k


@exact
def remeasure_lists(
    lists: Nearest,
    matrix: Floats,
    factor: Floats,
    least_ratio: float,
    counts: Ints,
    queries: Ints,
    nearest: Nearest,
    settled: Mask,
) -> None:
    """Where a refitted scaler has changed the distances.

    No squared distance has fallen below `least_ratio` times its listed value. Once that floor
    passes the k-th distance found, no row further down the list, or off it, can be nearer.
    """
    for query, own_row in enumerate(queries):
        settled[query] = False
        for place in range(lists.rows.shape[1]):
            if least_ratio * lists.distances[own_row, place] > nearest.distances[query, 0]:
                settled[query] = True
                break
            row = lists.rows[own_row, place]
            if counts[row]:
                offer(
                    nearest, query, squared_distance(matrix, factor, own_row, row), row, counts[row]
                )
