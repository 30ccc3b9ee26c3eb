"""Grow one tree depth first, sending the rows to predict down with the training rows.

Tied splits go to the column drawn first, so the same tree needs scikit-learn's random stream, drawn
from at the same moments.
"""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact, exact_inline
from tenfold.engines.tree.flags import Flags, flag_in_order, sum_flags
from tenfold.engines.tree.order import Buckets, Entries, put_in_order
from tenfold.engines.tree.split import TIE_WIDTH, Limits, Split, Totals, improve, impurity, no_split

_EPSILON = float(np.finfo(np.float64).eps)


class Ranked(NamedTuple):
    """Row i of column j has the value `values[starts[j] + ranks[j, i]]`; NaN ranks last."""

    ranks: Array
    starts: Ints
    values: Array
    flags: Flags


class Training(NamedTuple):
    """The `rows` that have weight, and the label, weight and copies of every row of the table."""

    rows: Array
    labels: Ints
    weights: Floats
    copies: Ints


class Space(NamedTuple):
    """Working space: the node in hand, its rows in one column's order, and what orders them."""

    node: Entries
    entries: Entries
    buckets: Buckets


@exact
def grow(
    table: Ranked,
    training: Training,
    columns: Ints,
    limits: Limits,
    seed: int,
    space: Space,
    queries: Ints,
    shares: Floats,
) -> float:
    """Fill `shares` with the class shares in each query's leaf.

    Returns how near a query's value and its threshold both came to zero.
    """
    n_classes = shares.shape[1]
    rows, places = training.rows, np.arange(len(queries))
    # Each column order starts with the columns that are constant in the node.
    order, parents_order = columns.copy(), columns.copy()
    state = seed if seed else 1
    sums, numbers = np.empty((4, n_classes)), np.empty(n_classes, dtype=np.intp)
    all_sums, class_sums, left, right = sums[0], sums[1], sums[2], sums[3]
    flag_sums = np.empty((n_classes, len(table.flags.rare_rank) + 1, 2))
    total_weight, nearest_zero = 0.0, math.inf

    # A node: its span of rows, its span of queries, its depth, its known constant columns.
    pending = [(0, len(rows), 0, len(queries), 0, 0)]
    n_unplaced = len(queries)
    while n_unplaced:
        start, end, first_query, end_query, depth, n_constant = pending.pop()
        node_rows = rows[start:end]
        totals = _take_up(training, node_rows, space.node, all_sums, class_sums, numbers)
        total_weight = total_weight if depth else totals.weight
        node_impurity = impurity(class_sums, totals.n_classes, totals.weight, limits.entropy)

        split = no_split()
        if (
            depth < limits.max_depth
            and totals.copies >= limits.min_samples_split
            and totals.weight >= 2 * limits.min_weight_leaf
            and totals.n_classes > 1
            and node_impurity > _EPSILON
        ):
            if len(table.flags.rare_rank):
                sum_flags(table.flags, space.node, node_rows, totals.n_classes, flag_sums)
            n_inherited, n_skipped, n_undrawn, n_drawn = n_constant, 0, len(order), 0
            # Draws go on past max_features until one finds a column that varies.
            while n_undrawn > n_constant and (
                n_drawn < limits.max_features or n_undrawn == len(order)
            ):
                n_drawn += 1
                n_found = n_constant - n_inherited
                state = _next_state(state)
                at = n_skipped + (state % 2**31) % (n_undrawn - n_found - n_skipped)
                if at < n_inherited:
                    order[at], order[n_skipped] = order[n_skipped], order[at]
                    n_skipped += 1
                    continue
                at += n_found
                column = order[at]
                values = table.values[table.starts[column] : table.starts[column + 1]]
                flag = table.flags.of_column[column]
                if flag >= 0:
                    n_entries = flag_in_order(
                        table.flags, flag, totals.n_classes, flag_sums, space.entries
                    )
                else:
                    n_entries = put_in_order(
                        table.ranks[column],
                        len(values),
                        space.node,
                        node_rows,
                        totals.n_classes,
                        limits.min_samples_leaf > 1,
                        space.buckets,
                        space.entries,
                    )
                lowest = values[space.entries.ranks[0]]
                highest = values[space.entries.ranks[n_entries - 1]]
                if math.isnan(lowest) or highest <= lowest + TIE_WIDTH:
                    order[at], order[n_constant] = order[n_constant], column
                    n_constant += 1
                    continue
                n_undrawn -= 1
                order[at], order[n_undrawn] = order[n_undrawn], column
                split = improve(
                    split,
                    column,
                    space.entries,
                    n_entries,
                    values,
                    totals,
                    class_sums,
                    left,
                    right,
                    limits,
                )
            for at in range(n_inherited):
                order[at] = parents_order[at]
            for at in range(n_inherited, n_constant):
                parents_order[at] = order[at]

        if split.column < 0 or (
            _gain(split, node_impurity, totals.weight, total_weight) + _EPSILON
            < limits.min_impurity_decrease
        ):
            for at in range(first_query, end_query):
                for label in range(n_classes):
                    shares[places[at], label] = all_sums[label] / totals.weight
            n_unplaced -= end_query - first_query
            continue

        n_left, copies_left = _divide_rows(table, split, node_rows, space)
        # A column with no gaps in training sends a missing value to the larger side.
        missing_left = split.missing_left if split.has_missing else 2 * copies_left > totals.copies
        middle_query = first_query
        for at in range(first_query, end_query):
            place = places[at]
            value = table.values[
                table.starts[split.column] + table.ranks[split.column, queries[place]]
            ]
            if not math.isnan(value):
                nearest_zero = min(nearest_zero, abs(value) + abs(split.threshold))
            places[at], places[middle_query] = places[middle_query], place
            middle_query += missing_left if math.isnan(value) else value <= split.threshold
        pending.append((start + n_left, end, middle_query, end_query, depth + 1, n_constant))
        pending.append((start, start + n_left, first_query, middle_query, depth + 1, n_constant))
    return nearest_zero


@exact_inline
def _next_state(state: int) -> int:
    """Marsaglia's 32-bit xorshift."""
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ ((state << 5) & 0xFFFFFFFF)


@exact_inline
def _gain(split: Split, node_impurity: float, weight: float, total_weight: float) -> float:
    remaining_right = (weight - split.weight_left) / weight * split.impurity_right
    remaining_left = split.weight_left / weight * split.impurity_left
    return weight / total_weight * (node_impurity - remaining_right - remaining_left)


@exact_inline
def _take_up(
    training: Training,
    rows: Array,
    node: Entries,
    all_sums: Floats,
    class_sums: Floats,
    numbers: Ints,
) -> Totals:
    """Copy a node's rows to `node`. Deep nodes hold few classes, so only those are numbered."""
    for label in range(len(all_sums)):
        all_sums[label] = 0.0
    copies = 0
    for place, row in enumerate(rows):
        node.weights[place], node.copies[place] = training.weights[row], training.copies[row]
        all_sums[training.labels[row]] += training.weights[row]
        copies += training.copies[row]
    n_classes, weight = 0, 0.0
    for label in range(len(all_sums)):
        if all_sums[label] > 0.0:
            numbers[label], class_sums[n_classes] = n_classes, all_sums[label]
            weight += all_sums[label]
            n_classes += 1
    for place, row in enumerate(rows):
        node.labels[place] = numbers[training.labels[row]]
    return Totals(n_classes, weight, copies)


@exact_inline
def _divide_rows(table: Ranked, split: Split, rows: Array, space: Space) -> tuple[int, int]:
    """Move the left side's rows to the front, keeping table order, which the cache favours."""
    ranks, held = table.ranks[split.column], space.buckets.next_row
    last_rank = table.starts[split.column + 1] - table.starts[split.column] - 1
    missing_rank = last_rank if split.missing_left else -1
    n_left = n_right = copies_left = 0
    for place in range(len(rows)):
        row = rows[place]
        goes_left = (ranks[row] <= split.rank) | (ranks[row] == missing_rank)
        rows[n_left] = held[n_right] = row
        copies_left += space.node.copies[place] * goes_left
        n_left += goes_left
        n_right += 1 - goes_left
    for place in range(n_right):
        rows[n_left + place] = held[place]
    return n_left, copies_left
