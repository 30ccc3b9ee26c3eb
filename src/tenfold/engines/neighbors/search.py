"""Exact search of an index: screen in single precision, confirm in double."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import as_index, exact
from tenfold.engines.lanes import (
    Lanes,
    bits_at_most,
    larger,
    lowest_bit,
    multiply_add,
    smaller,
    smallest,
)
from tenfold.engines.neighbors.index import (
    END,
    FIRST_CHILD,
    N_TERMS,
    OFFSET,
    START,
    Index,
    stride_of,
)
from tenfold.engines.neighbors.lanes import WIDTH, load, spread, store
from tenfold.engines.neighbors.nearest import Nearest, Training
from tenfold.engines.neighbors.shortlist import (
    ROUNDING,
    UNDERFLOW,
    Shortlist,
    empty_shortlist,
    note,
    settle,
)

# Rounding moves a screened distance d by a share of it, and by some s that grows with the query's
# norm. (d + s)² is at most d² × (1 + 1 / _TRADE) + s² × (1 + _TRADE), which needs no square root.
_TRADE = 256
# The rows of the scratch array.
_COORDINATE, _WEIGHT, _TERM_WEIGHT, _TERM_ADDEND = range(4)


def search(
    index: Index,
    marks: Ints,
    matrix: Floats,
    training: Training,
    queries: Ints,
    nearest: Nearest,
    slots: Ints,
) -> int:
    """Fill each query's slot, from the marked rows. Returns its work, in columns of `Lanes`."""
    n_cells, n_columns = index.lows.shape
    shortlist = empty_shortlist(len(matrix), nearest.rows.shape[1])
    scratch, gaps = np.empty((4, n_columns), np.float32), np.empty(2 * WIDTH + n_cells, np.float32)
    stack = np.empty(len(gaps), np.intp)
    return _search(
        index, marks, matrix, training, queries, nearest, slots, shortlist, scratch, gaps, stack
    )


@exact
def _search(
    index: Index,
    marks: Ints,
    matrix: Floats,
    training: Training,
    queries: Ints,
    nearest: Nearest,
    slots: Ints,
    shortlist: Shortlist,
    scratch: Array,
    gaps: Array,
    stack: Ints,
) -> int:
    """`gaps` has the distances to one leaf's rows, to one cell's children, and to stacked cells."""
    origin, unit, order, cells, columns, lows, values = index
    counts, factors, leaves_out = training
    n_columns, k = len(unit), nearest.rows.shape[1]
    stretch = np.float32((1 + 1 / _TRADE) * (1 + (n_columns + 16) * ROUNDING) ** 4)

    def load_weights(scaling: int) -> None:
        largest = 1e-300
        for column in range(n_columns):
            largest = max(largest, factors[scaling, column] / unit[column])
        for column in range(n_columns):
            scratch[_WEIGHT, column] = factors[scaling, column] / unit[column] / largest

    def load_query(row: int) -> np.float32:
        """Returns the slack that its bound needs."""
        norm = 0.0
        for column in range(n_columns):
            scratch[_COORDINATE, column] = (matrix[row, column] - origin[column]) * unit[column]
            weighted = scratch[_COORDINATE, column] * scratch[_WEIGHT, column]
            norm += weighted * weighted
        return np.float32((1 + _TRADE) * (8 * ROUNDING) ** 2 * norm * stretch + UNDERFLOW)

    def over_constant_columns(cell: int) -> np.float32:
        total = np.float32(0)
        for term in range(cells[cell, N_TERMS], n_columns):
            column = columns[cell, term]
            gap = (lows[cell, column] - scratch[_COORDINATE, column]) * scratch[_WEIGHT, column]
            total += gap * gap
        return total

    def to_boxes(cell: int, shared: np.float32) -> Lanes:
        """It also lines up the cell's terms, for `to_rows`."""
        total, offset = spread(shared), cells[cell, OFFSET]
        for term in range(cells[cell, N_TERMS]):
            column, at = columns[cell, term], offset + 2 * WIDTH * term
            coordinate, weight = scratch[_COORDINATE, column], scratch[_WEIGHT, column]
            addend = -coordinate * weight
            scratch[_TERM_WEIGHT, term], scratch[_TERM_ADDEND, term] = weight, addend
            sides = smaller(larger(coordinate, load(values, at)), load(values, at + WIDTH))
            sides = multiply_add(sides, spread(weight), spread(addend))
            total = multiply_add(sides, sides, total)
        return total

    def to_rows(leaf: int, n_terms: int, shared: np.float32) -> Lanes:
        total, offset = spread(shared), cells[leaf, OFFSET]
        stride = stride_of(cells[leaf, END] - cells[leaf, START])
        for term in range(n_terms):
            weight, addend = scratch[_TERM_WEIGHT, term], scratch[_TERM_ADDEND, term]
            sides = load(values, offset + term * stride)
            sides = multiply_add(sides, spread(weight), spread(addend))
            total = multiply_add(sides, sides, total)
        return total

    def note_same(leaf: int, gap: np.float32, skipped: int, size: int) -> int:
        """The rows are all the same, and rise, so only the first k can matter."""
        at, enough = cells[leaf, START], size + k
        while at < cells[leaf, END] and size < enough:
            size = note(shortlist, size, order[at], gap, counts[order[at]] * (order[at] != skipped))
            at += 1
        return size

    bottom, usual, work = 2 * WIDTH, np.float32(math.inf), 0
    for query in range(len(queries)):
        own_row, scaling = queries[query], min(query, len(factors) - 1)
        if query == scaling:
            load_weights(scaling)
        slack, skipped = load_query(own_row), own_row if leaves_out else -1
        bound, size, top = np.float32(math.inf), as_index(0), bottom + 1
        stack[bottom], gaps[bottom] = 0, 0
        while top > bottom:
            top -= 1
            if gaps[top] > bound:
                continue
            cell, level = stack[top], top
            n_terms, shared = cells[cell, N_TERMS], over_constant_columns(cell)
            store(gaps, WIDTH, to_boxes(cell, shared))
            work += 2 * n_terms

            # Near children go first, since they tighten the bound that rules out far ones.
            waiting, reach = marks[cell], np.float32(smallest(load(gaps, WIDTH)))
            for wave in range(3):
                children = waiting & bits_at_most(load(gaps, WIDTH), reach)
                waiting ^= children
                while children:
                    lane, children = lowest_bit(children), children & (children - 1)
                    child, gap = cells[cell, FIRST_CHILD] + lane, gaps[WIDTH + lane]
                    if gap > bound:
                        continue
                    if cells[child, FIRST_CHILD]:
                        place = top
                        while place > level and gaps[place - 1] < gap:
                            stack[place], gaps[place] = stack[place - 1], gaps[place - 1]
                            place -= 1
                        stack[place], gaps[place], top = child, gap, top + 1
                        continue
                    if cells[child, END] - cells[child, START] > WIDTH:
                        size = note_same(child, gap, skipped, size)
                        bound = shortlist.heap[1] * stretch + slack
                        continue

                    screened, work = to_rows(child, n_terms, shared), work + n_terms
                    within, near, turn = marks[child] & bits_at_most(screened, bound), usual, 0
                    while within:
                        # At first, rows as near as the last queries' were. They rule out the rest.
                        some = (
                            within & bits_at_most(screened, near)
                            if size < k and turn < 4
                            else within
                        )
                        within, near, turn = within ^ some, near + near, turn + 1
                        store(gaps, 0, screened)
                        while some:
                            lane, some = lowest_bit(some), some & (some - 1)
                            row = order[cells[child, START] + lane]
                            copies = counts[row] * (row != skipped)
                            size = note(shortlist, size, row, np.float32(gaps[lane]), copies)
                        bound = shortlist.heap[1] * stretch + slack
                        if within:
                            within &= bits_at_most(screened, bound)
                reach = bound if wave else bound * np.float32(0.25)
        usual = np.float32(0.5) * (min(usual, np.float32(4) * bound) + bound)
        settle(shortlist, size, bound, matrix, factors, scaling, own_row, nearest, slots[query])
    return work
