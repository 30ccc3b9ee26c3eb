"""Rows arranged for search: a tree of cells, each with up to `WIDTH` cells or rows inside it."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact, exact_inline
from tenfold.engines.neighbors.lanes import WIDTH

# The fields of a cell. It holds `order[START:END]`. A leaf has no `FIRST_CHILD`.
START, END, FIRST_CHILD, N_CHILDREN, N_TERMS, OFFSET = range(6)
# The `N_CHILDREN` of a leaf whose rows are all the same. Only such a leaf has over `WIDTH` rows.
_ALL_SAME = -1
# A cell has about this many children at most, since cuts are uneven.
_FAN_OUT = WIDTH * 5 // 8
_ALIGNMENT = 8


class Index(NamedTuple):
    """Single-precision coordinates, `(value - origin) × unit`, which are good for screening only.

    A parent cell stores only the columns that vary in it, which spares most one-hot columns: they
    are the first `N_TERMS` of its `columns`, and `lows` has the value of the others. From its
    `OFFSET`, `values` has the low and the high sides of its children's boxes, column by column.
    From a leaf's `OFFSET`, it has the coordinates of its rows in its parent's columns.
    """

    origin: Floats
    unit: Floats
    order: Array
    cells: Ints
    columns: Array
    lows: Array
    values: Array


def build_index(matrix: Floats, origin: Floats, unit: Floats, rows: Ints) -> Index:
    """An index of `rows`, which rise."""
    order, n_columns = rows.astype(np.uint32), matrix.shape[1]
    cells = np.zeros((2 * len(rows) + 1, 6), dtype=np.intp)
    n_cells = _divide(matrix, unit, order, np.empty_like(order), np.empty((2, n_columns)), cells)
    cells = cells[:n_cells].copy()
    lows = np.full((n_cells, n_columns), np.inf, dtype=np.float32)
    # Room for every column. Pages that are never written take no memory.
    room = len(rows) + _ALIGNMENT * n_cells + 2 * WIDTH * np.count_nonzero(cells[:, FIRST_CHILD])
    values = np.zeros(room * n_columns + 2 * WIDTH, dtype=np.float32)
    values = values[-(values.ctypes.data // values.itemsize) % _ALIGNMENT :]
    index = Index(origin, unit, order, cells, np.empty(lows.shape, np.uint32), lows, values)
    _fill(index, matrix, -lows)
    return index


@exact_inline
def stride_of(n_rows: int) -> int:
    """Between a leaf's columns. Loads are aligned, unless that would waste much room."""
    return n_rows if n_rows < _ALIGNMENT // 2 else (n_rows + _ALIGNMENT - 1) & -_ALIGNMENT


@exact
def mark_counted(cells: Ints, order: Array, counts: Ints, marks: Ints) -> None:
    """Give each cell a bit for each of its rows or children that has any copies."""
    for cell in range(len(cells) - 1, -1, -1):
        start, first, bits = cells[cell, START], cells[cell, FIRST_CHILD], 0
        if first:
            for child in range(cells[cell, N_CHILDREN]):
                bits |= (marks[first + child] != 0) << child
        else:
            for at in range(cells[cell, END] - start):
                bits |= (counts[order[start + at]] != 0) << (at & (WIDTH - 1))
        marks[cell] = bits


@exact
def _divide(
    matrix: Floats, unit: Floats, order: Array, spare: Array, moments: Floats, cells: Ints
) -> int:
    """Give each cell its children, by cutting the largest of them again and again."""
    cells[0, END], n_cells = len(order), 1
    for cell in range(len(cells)):
        if cell == n_cells:
            break
        size = cells[cell, END] - cells[cell, START]
        if cell and (size <= WIDTH or cells[cell, N_CHILDREN] == _ALL_SAME):
            continue
        most_rows = WIDTH
        while most_rows * _FAN_OUT < size:
            most_rows *= _FAN_OUT
        first, n_cells = n_cells, n_cells + 1
        cells[first, START], cells[first, END] = cells[cell, START], cells[cell, END]
        while n_cells - first < WIDTH:
            largest, size = 0, most_rows
            for child in range(first, n_cells):
                if cells[child, END] - cells[child, START] > size and not cells[child, N_CHILDREN]:
                    largest, size = child, cells[child, END] - cells[child, START]
            if not largest:
                break
            end = cells[largest, END]
            n_low = _cut(matrix, unit, order[end - size : end], spare, moments)
            if n_low:
                cells[largest, END] = cells[n_cells, START] = end - size + n_low
                cells[n_cells, END] = end
                n_cells += 1
            else:
                cells[largest, N_CHILDREN] = _ALL_SAME
        cells[cell, FIRST_CHILD], cells[cell, N_CHILDREN] = first, n_cells - first
    return n_cells


@exact
def _cut(matrix: Floats, unit: Floats, rows: Array, spare: Array, moments: Floats) -> int:
    """Put the low rows first, keeping their order, and count them. None is low if all are equal.

    The cut is at a sample's mean, which parts the levels of a discrete column as its median would
    not. The column has the most absolute deviation: by variance, a rare one-hot level would win.
    """
    n_columns, first = len(unit), rows[0]
    step = len(rows) // 128 + 2
    while True:
        for column in range(n_columns):
            moments[0, column] = moments[1, column] = 0.0
        share = 1 / ((len(rows) + step - 1) // step)
        # Measured from the first row, so that a constant column has no deviation at all.
        for at in range(0, len(rows), step):
            row = rows[at]
            for column in range(n_columns):
                moments[0, column] += share * (matrix[row, column] - matrix[first, column])
        for at in range(0, len(rows), step):
            row = rows[at]
            for column in range(n_columns):
                gap = matrix[row, column] - matrix[first, column]
                moments[1, column] += abs(gap - moments[0, column])
        best, most = -1, -1.0
        for column in range(n_columns):
            if moments[1, column] > 0 and moments[1, column] * unit[column] > most:
                best, most = column, moments[1, column] * unit[column]
        if best >= 0:
            break
        if step == 1:
            return 0
        step = 1

    n_low, base, mean = 0, matrix[first, best], moments[0, best]
    for at in range(len(rows)):
        row = rows[at]
        rows[n_low] = spare[at - n_low] = row
        n_low += matrix[row, best] - base < mean
    for at in range(len(rows) - n_low):
        rows[n_low + at] = spare[at]
    # Where the mean has underflowed, any cut will do.
    return n_low if 0 < n_low < len(rows) else len(rows) // 2


@exact
def _fill(index: Index, matrix: Floats, highs: Array) -> None:
    """Children come after their parents, so each parent finds their boxes ready."""
    origin, unit, order, cells, columns, lows, values = index
    n_columns, offset = len(unit), 0
    for cell in range(len(cells) - 1, -1, -1):
        first, n_children = cells[cell, FIRST_CHILD], cells[cell, N_CHILDREN]
        if not first:
            for at in range(cells[cell, START], cells[cell, END]):
                row = order[at]
                for column in range(n_columns):
                    value = np.float32((matrix[row, column] - origin[column]) * unit[column])
                    lows[cell, column] = min(lows[cell, column], value)
                    highs[cell, column] = max(highs[cell, column], value)
            continue

        n_terms = 0
        cells[cell, OFFSET] = offset
        for column in range(n_columns):
            for lane in range(WIDTH):
                child = first + (lane if lane < n_children else 0)
                low, high = lows[child, column], highs[child, column]
                values[offset + lane], values[offset + WIDTH + lane] = low, high
                lows[cell, column] = min(lows[cell, column], low)
                highs[cell, column] = max(highs[cell, column], high)
            if lows[cell, column] < highs[cell, column]:
                columns[cell, n_terms] = column
                n_terms, offset = n_terms + 1, offset + 2 * WIDTH
            else:
                columns[cell, n_columns - 1 - column + n_terms] = column
        cells[cell, N_TERMS] = n_terms

        for child in range(first, first + n_children):
            start, size = cells[child, START], cells[child, END] - cells[child, START]
            if cells[child, FIRST_CHILD] or size > WIDTH:
                continue
            cells[child, OFFSET], stride = offset, stride_of(size)
            for term in range(n_terms):
                column = columns[cell, term]
                for at in range(size):
                    value = (matrix[order[start + at], column] - origin[column]) * unit[column]
                    values[offset + term * stride + at] = value
            offset += (n_terms * stride + _ALIGNMENT - 1) & -_ALIGNMENT
