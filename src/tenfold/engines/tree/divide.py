"""Send a node's training rows, and the rows to predict, to either side of a split."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.jit import exact_inline
from tenfold.engines.lanes import bits_at_most, count_bits, permute
from tenfold.engines.tree.lanes import WIDTH, load, store
from tenfold.engines.tree.node import EPSILON, Node, neighbours, take_column, value_of
from tenfold.engines.tree.ranks import Ranked
from tenfold.engines.tree.space import Space
from tenfold.engines.tree.split import MISSING_LEFT, Split


class Division(NamedTuple):
    """`below` and `above` are the ranks of the training rows nearest the threshold."""

    n_left: int
    column: int
    below: int
    above: int
    missing_left: bool


@exact_inline
def divide(table: Ranked, space: Space, node: Node, split: Split, start: int) -> Division:
    """Put the node's rows back to wait from `start`, left side first and each side in order."""
    missing_rank, cut = table.missing_rank[split.column], split.cut & (MISSING_LEFT - 1)
    highest = take_column(table, space, node.n_rows, split.column)[1]
    missing_left, waiting = split.cut >= MISSING_LEFT, space.waiting_rows
    # Whole lanes are written, which runs into the next node's rows.
    next_rows, n_left, n_right = load(waiting, start + node.n_rows), 0, 0
    for place in range(0, node.n_rows, WIDTH):
        ranks, rows = load(space.ranks, place), load(space.rows, place)
        lefts = bits_at_most(ranks, cut)
        if missing_left:
            lefts |= bits_at_most(missing_rank - ranks, 0)
        used = (1 << min(WIDTH, node.n_rows - place)) - 1
        lefts, rights = lefts & used, ~lefts & used
        store(waiting, start + n_left, permute(rows, load(space.set_first, WIDTH * lefts)))
        store(space.bins, n_right, permute(rows, load(space.set_first, WIDTH * rights)))
        n_left += count_bits(lefts)
        n_right += count_bits(rights)
    for place in range(0, n_right, WIDTH):
        store(waiting, start + n_left + place, load(space.bins, place))
    store(waiting, start + node.n_rows, next_rows)
    if missing_rank > highest:
        # A column with no gaps in training sends a missing value to the larger side.
        copies_left = 0.0
        for place in range(node.n_rows):
            copies_left += space.copies[place] * (space.ranks[place] <= cut)
        missing_left = 2 * copies_left > node.copies
    below, above = neighbours(space, node.n_rows, cut)
    return Division(n_left, split.column, below, above, missing_left)


@exact_inline
def side_of(table: Ranked, space: Space, division: Division, row: int) -> tuple[bool, float]:
    """Whether a row goes left, and how far that is from resting on a value scaled to about zero."""
    _, column, below, above, missing_left = division
    rank = table.ranks[column * table.n_rows + row] + 0
    if rank == table.missing_rank[column]:
        return missing_left, math.inf
    if (rank - below) * (above - rank) <= 0:
        return rank <= below, math.inf
    if above == table.missing_rank[column]:
        return True, math.inf
    low, high = value_of(table, space, column, below), value_of(table, space, column, above)
    value, threshold = value_of(table, space, column, rank), low / 2.0 + high / 2.0
    doubt = abs(value - threshold) + min(abs(value), abs(low), abs(high))
    if abs(value - threshold) <= 1e-6 * max(abs(low), abs(high)) and not table.single:
        for one in (below, above, rank):
            doubt *= _is_steady(table, space, column, one)
    return bool(value <= threshold), float(doubt)


@exact_inline
def _is_steady(table: Ranked, space: Space, column: int, rank: int) -> bool:
    """Whether this value is the same in single precision, however the scaler's mean is rounded."""
    mean, scale = space.terms[4 * column], space.terms[4 * column + 1]
    gap = table.values[table.starts[column] + rank] - mean
    error = EPSILON * abs(mean) * math.sqrt(table.n_rows)
    return bool(np.float32((gap - error) / scale) == np.float32((gap + error) / scale))


@exact_inline
def add_shares(table: Ranked, space: Space, node: Node, shares: Floats, line: int) -> None:
    """Add each class's share of the node in hand to the `line`-th row of `shares`."""
    for label in range(node.n_classes):
        at = line * table.n_classes + table.labels[space.rows[space.class_starts[label]]]
        shares[at] += space.class_sums[label] / node.weight
