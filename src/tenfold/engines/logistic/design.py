"""The table laid out once, and the rows of it that one resample reads."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import inner
from tenfold.engines.logistic.lanes import LANES

# A tile's rows stay in the fastest cache while all their terms are worked out.
TILE_ROWS = 64
# Below this share of unusual values, listing them beats reading the whole column.
_SPARSE_SHARE = 1 / 8
_ROWS_SAMPLED = 1000


class Design(NamedTuple):
    """The table less its origin. A column's coefficient is kept at `slots[column]`.

    `dense` has the first `n_dense` slots, row after row. A read may run past the end of a row,
    where it meets slots that stay zero. The other columns are lists of their non-zero entries, with
    those of a row from `entry_starts[row]`.
    """

    dense: Floats
    n_dense: int
    slots: Ints
    entry_starts: Ints
    entry_slots: Ints
    entry_values: Floats


class Selection(NamedTuple):
    """Some rows of a design in tiles, with those tiles' entries from `tile_starts[tile]`.

    `starts` says where each row is in `dense`. It is padded to whole lanes.
    """

    dense: Floats
    n_dense: int
    starts: Ints
    tile_starts: Ints
    entry_places: Ints
    entry_slots: Ints
    entry_values: Floats


def lay_out(matrix: Floats, origin: Floats) -> Design:
    n_rows, n_columns = matrix.shape
    sample = matrix[:: max(1, n_rows // _ROWS_SAMPLED)]
    is_dense = (sample != origin).sum(axis=0) > _SPARSE_SHARE * len(sample)
    # A row is read in whole lanes, so the columns that fill them cost nothing.
    if n_columns <= whole_lanes(int(is_dense.sum())):
        return all_dense(matrix, origin)
    columns = np.flatnonzero(is_dense)
    design = all_dense(matrix.take(columns, axis=1), origin[columns])
    slots = np.arange(n_columns) + len(columns) + LANES
    slots[columns] = design.slots
    is_entry = matrix != origin
    is_entry &= ~is_dense
    cells = np.flatnonzero(is_entry)
    entry_columns = cells % n_columns
    return design._replace(
        slots=slots,
        entry_starts=np.searchsorted(cells, np.arange(n_rows + 1) * n_columns),
        entry_slots=slots[entry_columns],
        entry_values=matrix.take(cells) - origin[entry_columns],
    )


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def all_dense(matrix: Floats, origin: Floats) -> Design:
    dense = np.zeros(matrix.size + LANES)
    np.subtract(matrix, origin, out=dense[: matrix.size].reshape(matrix.shape))
    n_columns, none = matrix.shape[1], np.empty(0, dtype=np.intp)
    return Design(dense, n_columns, np.arange(n_columns), none, none, np.empty(0))


@inner
def select(design: Design, rows: Ints, n_rows: int) -> Selection:
    """The first `n_rows` of `rows`."""
    starts = np.empty(-(-n_rows // LANES) * LANES, np.intp)
    for place in range(len(starts)):
        starts[place] = rows[place if place < n_rows else 0] * design.n_dense
    n_listed = n_rows if len(design.entry_values) else 0
    n_entries = 0
    for place in range(n_listed):
        n_entries += design.entry_starts[rows[place] + 1] - design.entry_starts[rows[place]]
    tile_starts = np.empty(n_rows // TILE_ROWS + 2, np.intp)
    for tile in range(len(tile_starts)):
        tile_starts[tile] = 0
    places, slots = np.empty(n_entries, np.intp), np.empty(n_entries, np.intp)
    values = np.empty(n_entries, np.float64)
    at = 0
    for place in range(n_listed):
        for entry in range(design.entry_starts[rows[place]], design.entry_starts[rows[place] + 1]):
            places[at], slots[at] = place % TILE_ROWS, design.entry_slots[entry]
            values[at] = design.entry_values[entry]
            at += 1
        tile_starts[place // TILE_ROWS + 1] = at
    return Selection(design.dense, design.n_dense, starts, tile_starts, places, slots, values)
