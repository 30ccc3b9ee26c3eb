"""A node's rows: their totals, and their ranks and values in one column."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.jit import exact_inline
from tenfold.engines.lanes import (
    bits_at_most,
    count_bits,
    if_at_most,
    larger,
    largest,
    smaller,
    smallest,
    total,
)
from tenfold.engines.tree.lanes import WIDTH, gather, load, store, zeros_like
from tenfold.engines.tree.ranks import Ranked
from tenfold.engines.tree.space import Space

EPSILON = float(np.finfo(np.float64).eps)
_LN2 = math.log(2.0)
# Neighbouring values closer than this, in single precision, count as one.
_TIE_WIDTH = np.float32(1e-7)
_ABOVE_ALL = 2**31 - 1


class Limits(NamedTuple):
    """Where nothing depends on copies, they are not counted, and weights stand in for them."""

    counts_copies: bool
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_leaf: float
    min_impurity_decrease: float
    max_features: int
    entropy: bool
    total_weight: float


class Node(NamedTuple):
    """Its `n_classes` are those that it holds."""

    n_rows: int
    n_classes: int
    weight: float
    copies: float
    impurity: float
    may_split: bool


@exact_inline
def impurity_term(class_weight: float, weight: float, entropy: bool) -> float:
    if not entropy:
        return class_weight * class_weight
    share = class_weight / weight
    return share * (math.log(share) / _LN2) if share > 0.0 else 0.0


@exact_inline
def impurity(terms: float, weight: float, entropy: bool) -> float:
    """From the sum of each class's `impurity_term`."""
    return -terms if entropy else 1.0 - terms / (weight * weight)


@exact_inline
def take_up(table: Ranked, space: Space, limits: Limits, start: int, end: int, depth: int) -> Node:
    """Make a span of the waiting rows the node in hand."""
    n_rows, n_classes, weight, copies, first = end - start, 0, 0.0, 0.0, 0
    rows, zeros = space.rows, zeros_like(space.weights)
    for place in range(0, n_rows, WIDTH):
        store(rows, place, load(space.waiting_rows, start + place))
    # Spare lanes repeat the last row, which moves no lowest or highest rank.
    store(rows, n_rows, space.waiting_rows[end - 1])
    while first < n_rows:
        class_end = table.class_ends[table.labels[rows[first]]]
        space.class_starts[n_classes], place, n_within = first, first, WIDTH
        class_weights = class_copies = zeros
        while n_within == WIDTH and place < n_rows:
            n_within = count_bits(bits_at_most(load(rows, place), class_end - 1))
            n_within, lanes = min(n_within, n_rows - place), load(space.set_first, 0)
            amounts = gather(space.row_weights, 0, rows, place)
            store(space.weights, place, amounts)
            class_weights += if_at_most(n_within, lanes, zeros, amounts)
            if limits.counts_copies:
                amounts = gather(space.row_copies, 0, rows, place)
            store(space.copies, place, amounts)
            class_copies += if_at_most(n_within, lanes, zeros, amounts)
            store(space.labels, place, n_classes)
            first, place = place + n_within, place + WIDTH
        space.class_sums[n_classes] = total(class_weights)
        weight += space.class_sums[n_classes]
        copies += total(class_copies)
        n_classes += 1
    space.class_starts[n_classes] = n_rows

    terms = 0.0
    for label in range(n_classes):
        terms += impurity_term(space.class_sums[label], weight, limits.entropy)
    node_impurity = impurity(terms, weight, limits.entropy)
    may_split = (
        (depth < limits.max_depth)
        & (copies >= limits.min_samples_split)
        & (weight >= 2 * limits.min_weight_leaf)
        & (n_classes > 1)
        & (node_impurity > EPSILON)
    )
    if may_split and table.n_slots:
        _sum_flags(table, space, limits, n_rows, n_classes)
    return Node(n_rows, n_classes, weight, copies, node_impurity, may_split)


@exact_inline
def _sum_flags(table: Ranked, space: Space, limits: Limits, n_rows: int, n_classes: int) -> None:
    """Each class's weight among the rows that raise each flag, and then their copies."""
    sums, stride = space.flag_sums, table.flag_stride
    for at in range(0, (n_classes + 1) * stride, WIDTH):
        store(sums, at, 0)
    for slot in range(table.n_slots):
        for place in range(0, n_rows, WIDTH):
            flags = gather(table.raised, slot * table.n_rows, space.rows, place)
            store(space.ranks, place, flags + n_classes * stride)
            store(space.bins, place, flags + load(space.labels, place) * stride)
        for place in range(n_rows):
            sums[space.bins[place]] += space.weights[place]
        for place in range(n_rows * limits.counts_copies):
            sums[space.ranks[place]] += space.copies[place]
    for at in range(0, stride * (not limits.counts_copies), WIDTH):
        weights = zeros_like(sums)
        for label in range(n_classes):
            weights += load(sums, label * stride + at)
        store(sums, n_classes * stride + at, weights)


@exact_inline
def take_column(table: Ranked, space: Space, n_rows: int, column: int) -> tuple[int, int]:
    """Make it the column in hand, and return its lowest and highest rank in the node."""
    highest = zeros_like(space.ranks)
    lowest = highest + _ABOVE_ALL
    for place in range(0, n_rows, WIDTH):
        ranks = gather(table.ranks, column * table.n_rows, space.rows, place)
        store(space.ranks, place, ranks)
        lowest, highest = smaller(lowest, ranks), larger(highest, ranks)
    return smallest(lowest), largest(highest)


@exact_inline
def neighbours(space: Space, n_rows: int, cut: int) -> tuple[int, int]:
    """The node's last rank up to `cut`, and its first beyond."""
    below = zeros_like(space.ranks)
    above = below + _ABOVE_ALL
    for place in range(0, n_rows, WIDTH):
        ranks = load(space.ranks, place)
        below = larger(below, if_at_most(ranks, cut, ranks, 0))
        above = smaller(above, if_at_most(ranks, cut, _ABOVE_ALL, ranks))
    return largest(below), smallest(above)


@exact_inline
def value_of(table: Ranked, space: Space, column: int, rank: int) -> np.float32:
    """As `scaled` would give it. Few values are ever needed, so none is scaled in advance."""
    value, terms, at = table.values[table.starts[column] + rank], space.terms, 4 * column
    if table.single:
        shifted = np.float32(value) - np.float32(terms[at])
        product = shifted / np.float32(terms[at + 1]) * np.float32(terms[at + 2])
        return product + np.float32(terms[at + 3])
    return np.float32((value - terms[at]) / terms[at + 1] * terms[at + 2] + terms[at + 3])


@exact_inline
def are_parted(table: Ranked, space: Space, column: int, below: int, above: int) -> bool:
    """Scaling keeps the ranks, but its rounding can merge neighbours. NaN is parted from all."""
    limit = value_of(table, space, column, below) + _TIE_WIDTH
    return not value_of(table, space, column, above) <= limit
