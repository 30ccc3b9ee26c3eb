"""The table laid out once for every resample's passes over it."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact
from tenfold.engines.table import Table

# A tile's rows stay in the fastest cache while all their terms are worked out.
_TILE_ROWS = 256
# Below this share of unusual values, listing them beats a vector pass over the whole column.
_SPARSE_SHARE = 1 / 8
COLUMNS_PER_PASS = 4


class Design(NamedTuple):
    """The table less its origin, in tiles of consecutive rows.

    Dense columns are `dense[tile, place, row]`, padded with zeros. The other columns are lists of
    their non-zero entries, with those of a tile from `entry_starts[tile]`.
    """

    dense: Floats
    dense_columns: Ints
    entry_starts: Ints
    entry_rows: Array
    entry_columns: Array
    entry_values: Floats


def lay_out(table: Table) -> Design:
    n_rows = len(table.matrix)
    n_unusual = np.count_nonzero(table.matrix != table.origin, axis=0)
    is_dense = n_unusual > _SPARSE_SHARE * n_rows
    tile_rows = min(_TILE_ROWS, _round_up(n_rows, 16))
    n_tiles = -(-n_rows // tile_rows)
    n_entries = n_unusual[~is_dense].sum()
    design = Design(
        dense=np.zeros((n_tiles, _round_up(is_dense.sum(), COLUMNS_PER_PASS), tile_rows)),
        dense_columns=np.flatnonzero(is_dense),
        entry_starts=np.zeros(n_tiles + 1, dtype=np.intp),
        entry_rows=np.empty(n_entries, dtype=np.uint16),
        entry_columns=np.empty(n_entries, dtype=np.uint32),
        entry_values=np.empty(n_entries),
    )
    _fill(design, table.matrix, table.origin, np.flatnonzero(~is_dense))
    return design


def _round_up(count: int, step: int) -> int:
    return -(-count // step) * step


@exact
def _fill(design: Design, matrix: Floats, origin: Floats, sparse_columns: Ints) -> None:
    tile_rows = design.dense.shape[2]
    entry = 0
    for row in range(len(matrix)):
        tile, row_in_tile = row // tile_rows, row % tile_rows
        for place, column in enumerate(design.dense_columns):
            design.dense[tile, place, row_in_tile] = matrix[row, column] - origin[column]
        for column in sparse_columns:
            if matrix[row, column] != origin[column]:
                design.entry_rows[entry] = row_in_tile
                design.entry_columns[entry] = column
                design.entry_values[entry] = matrix[row, column] - origin[column]
                entry += 1
        design.entry_starts[tile + 1] = entry
