"""The rows arranged for search: leaves of nearby rows, and groups of leaves, each with a box."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact
from tenfold.engines.selection import smallest_first

# Rows in a leaf, and leaves in a group. A search looks at this many at once, in vector registers.
WIDTH = 64
_ROWS_SAMPLED = 128


class Index(NamedTuple):
    """Single-precision coordinates, `(value - origin) × unit`, which are good for screening only.

    Each array of coordinates is `[tile, column, place]`. A box has a low and a high corner.
    `rows` gives the table's row at each place of each leaf, or -1, and `places` is its inverse.
    """

    origin: Floats
    unit: Floats
    rows: Ints
    places: Ints
    points: Array
    leaf_lows: Array
    leaf_highs: Array
    group_lows: Array
    group_highs: Array


def build_index(matrix: Floats, origin: Floats, factor: Floats) -> Index:
    """An index for distances in which column j is multiplied by about `factor[j]`."""
    n_rows, n_columns = matrix.shape
    reach = np.maximum(matrix.max(axis=0) - origin, origin - matrix.min(axis=0)) * factor
    unit = factor / (reach.max() or 1.0)
    coordinates = np.zeros((n_rows, n_columns), dtype=np.float32)
    np.multiply(matrix - origin, unit, out=coordinates, casting="same_kind")
    order = _arrange(coordinates)
    places = np.empty(n_rows, dtype=np.intp)
    places[order] = np.arange(n_rows)
    points = _tiles(coordinates[order])
    leaf_lows, leaf_highs = _tiles(points.min(axis=2)), _tiles(points.max(axis=2))
    return Index(
        origin,
        unit,
        np.pad(order, (0, -n_rows % WIDTH), constant_values=-1),
        places,
        points,
        leaf_lows,
        leaf_highs,
        _tiles(leaf_lows.min(axis=2)),
        _tiles(leaf_highs.max(axis=2)),
    )


def _tiles(by_row: Array) -> Array:
    """The last tile is filled with copies of the last row, which leave its box as it is."""
    filled = np.pad(by_row, ((0, -len(by_row) % WIDTH), (0, 0)), mode="edge")
    return np.ascontiguousarray(filled.reshape(-1, WIDTH, by_row.shape[1]).transpose(0, 2, 1))


@exact
def _arrange(coordinates: Array) -> Ints:
    """Order the rows by halving them again and again, on the column that varies most.

    A cut at the mean parts the levels of a discrete column, as a cut at the median would not. It is
    then moved to the end of a leaf, and away from the ends so that the depth stays logarithmic.
    """
    order, keys = np.arange(len(coordinates)), np.empty(len(coordinates))
    moments = np.empty((2, coordinates.shape[1]))
    pending = [(0, len(order))]
    while pending:
        start, end = pending.pop()
        if end - start <= WIDTH:
            continue
        column = _most_varied(coordinates, order[start:end], moments)
        n_below = 0
        for at in range(start, end):
            keys[at] = coordinates[order[at], column]
            n_below += keys[at] < moments[0, column]
        n_leaves = -((start - end) // WIDTH)
        margin = max(1, n_leaves // 32)
        cut = WIDTH * min(max((n_below + WIDTH // 2) // WIDTH, margin), n_leaves - margin)
        smallest_first(keys[start:end], order[start:end], cut)
        pending.append((start, start + cut))
        pending.append((start + cut, end))
    return order


@exact
def _most_varied(coordinates: Array, rows: Ints, moments: Floats) -> int:
    """Judged on a sample of the rows, whose means are left in `moments[0]`.

    By mean absolute deviation: by variance, a rare one-hot level would win, and part few rows.
    """
    means, deviations = moments[0], moments[1]
    for column in range(len(means)):
        means[column] = deviations[column] = 0.0
    sample = range(0, len(rows), max(1, len(rows) // _ROWS_SAMPLED))
    share = 1 / len(sample)
    for at in sample:
        for column in range(len(means)):
            means[column] += share * coordinates[rows[at], column]
    for at in sample:
        for column in range(len(means)):
            deviations[column] += abs(coordinates[rows[at], column] - means[column])
    best = 0
    for column in range(len(means)):
        best = column if deviations[column] > deviations[best] else best
    return best
