"""A tile of rows times the slopes, and the same rows times their residuals.

`slopes` and `sums` have `width` numbers for each slot, and `values` for each row. With one output
the lanes run along a row. With more they run along the classes, and `width` is a multiple of them.
Four sums are kept going at once, so that no multiplier waits for the last one's result.
"""

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import borrowing
from tenfold.engines.lanes import store_totals
from tenfold.engines.logistic.design import TILE_ROWS, Selection
from tenfold.engines.logistic.lanes import LANES, load, load_spread, spread, store


@borrowing
def decide(rows: Selection, tile: int, slopes: Floats, width: int, values: Floats) -> None:
    """The tile's decision values. The last slot has the intercepts."""
    dense, n_dense, first = rows.dense, rows.n_dense, tile * TILE_ROWS
    n_rows, intercepts = min(TILE_ROWS, len(rows.starts) - first), len(slopes) - width
    place = 0
    while place < n_rows:
        row_a, row_b = (
            rows.starts[np.uintp(first + place)],
            rows.starts[np.uintp(first + place + 1)],
        )
        row_c = rows.starts[np.uintp(first + place + 2)]
        row_d = rows.starts[np.uintp(first + place + 3)]
        if width == 1:
            a = b = c = d = spread(slopes[intercepts] / LANES)
            slot = 0
            while slot < n_dense:
                slope = load(slopes, slot)
                a += slope * load(dense, row_a + slot)
                b += slope * load(dense, row_b + slot)
                c += slope * load(dense, row_c + slot)
                d += slope * load(dense, row_d + slot)
                slot += LANES
            store_totals(values, place, a, b, c, d)
        else:
            output = 0
            while output < width:
                a = b = c = d = load(slopes, intercepts + output)
                for slot in range(n_dense):
                    slope = load(slopes, slot * width + output)
                    a += slope * load_spread(dense, row_a + slot)
                    b += slope * load_spread(dense, row_b + slot)
                    c += slope * load_spread(dense, row_c + slot)
                    d += slope * load_spread(dense, row_d + slot)
                at = place * width + output
                store(values, at, a)
                store(values, at + width, b)
                store(values, at + 2 * width, c)
                store(values, at + 3 * width, d)
                output += LANES
        place += 4
    _add_entries(rows, tile, slopes, rows.entry_slots, values, rows.entry_places, width)


@borrowing
def correlate(rows: Selection, tile: int, residuals: Floats, width: int, sums: Floats) -> None:
    """Add each column's product with the residuals to its sum."""
    dense, starts, first = rows.dense, rows.starts, tile * TILE_ROWS
    n_rows = min(TILE_ROWS, len(starts) - first)
    slot = 0
    while slot < rows.n_dense:
        if width == 1:
            a, b = load(sums, slot), spread(0.0)
            c = d = b
            place = 0
            while place < n_rows:
                at = first + place
                row_a, row_b = starts[np.uintp(at)], starts[np.uintp(at + 1)]
                row_c, row_d = starts[np.uintp(at + 2)], starts[np.uintp(at + 3)]
                a += load_spread(residuals, place) * load(dense, row_a + slot)
                b += load_spread(residuals, place + 1) * load(dense, row_b + slot)
                c += load_spread(residuals, place + 2) * load(dense, row_c + slot)
                d += load_spread(residuals, place + 3) * load(dense, row_d + slot)
                place += 4
            store(sums, slot, (a + b) + (c + d))
            slot += LANES
        else:
            output = 0
            while output < width:
                at = slot * width + output
                a, b = load(sums, at), load(sums, at + width)
                c, d = load(sums, at + 2 * width), load(sums, at + 3 * width)
                for place in range(n_rows):
                    cell = starts[np.uintp(first + place)] + slot
                    residual = load(residuals, place * width + output)
                    a += residual * load_spread(dense, cell)
                    b += residual * load_spread(dense, cell + 1)
                    c += residual * load_spread(dense, cell + 2)
                    d += residual * load_spread(dense, cell + 3)
                store(sums, at, a)
                store(sums, at + width, b)
                store(sums, at + 2 * width, c)
                store(sums, at + 3 * width, d)
                output += LANES
            slot += 4
    _add_entries(rows, tile, residuals, rows.entry_places, sums, rows.entry_slots, width)


@borrowing
def _add_entries(
    rows: Selection,
    tile: int,
    source: Floats,
    source_at: Ints,
    target: Floats,
    target_at: Ints,
    width: int,
) -> None:
    for entry in range(np.uintp(rows.tile_starts[tile]), np.uintp(rows.tile_starts[tile + 1])):
        value, read, written = rows.entry_values[entry], source_at[entry], target_at[entry]
        if width == 1:
            target[np.uintp(written)] += value * source[np.uintp(read)]
        else:
            output = 0
            while output < width:
                at, term = written * width + output, load(source, read * width + output)
                store(target, at, load(target, at) + spread(value) * term)
                output += LANES
