"""Grow trees depth first, sending the rows to predict down with the training rows.

Tied splits go to the column drawn first, so the same tree needs scikit-learn's random stream, drawn
from at the same moments. A tree is left unfinished once every row to predict has its leaf.
"""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact, exact_inline
from tenfold.engines.tree.divide import add_shares, divide, side_of
from tenfold.engines.tree.draws import Bootstrap, draw_rows, first_draw
from tenfold.engines.tree.lanes import unchecked
from tenfold.engines.tree.node import Limits, Node, take_up
from tenfold.engines.tree.ranks import Ranked
from tenfold.engines.tree.space import Space
from tenfold.engines.tree.split import NO_CUT, Split, try_column


class Task(NamedTuple):
    """Trees on some `columns`, whose class shares for the rows `queries` add up in `shares`.

    `order` and `lines` are working space, for the columns and for the queries' numbers.
    """

    is_forest: bool
    n_trees: int
    seeds: Array
    n_columns: int
    columns: Ints
    order: Ints
    n_queries: int
    queries: Ints
    lines: Ints
    shares: Floats


@exact
def grow(table: Ranked, space: Space, limits: Limits, bootstrap: Bootstrap, task: Task) -> float:
    """Without draws, trees take the weights in `space`. Returns the least doubt of `side_of`."""
    ranked, work, draws, job = (
        unchecked(table),
        unchecked(space),
        unchecked(bootstrap),
        unchecked(task),
    )
    pending, lines, least_doubt = work.pending, job.lines, math.inf
    for tree in range(job.n_trees):
        seed = job.seeds[tree]
        state = max(1, first_draw(draws.state, seed) if job.is_forest else seed)
        if draws.n_draws:
            draw_rows(draws, work, ranked.n_rows)
        end = 0
        for row in range(ranked.n_rows):
            work.waiting_rows[end] = row
            end += work.row_weights[row] > 0
        for at in range(job.n_columns):
            job.order[at] = job.columns[at]
        for at in range(job.n_queries):
            lines[at] = at

        # Nodes come in order of their rows and queries, so each starts where the last leaf ended.
        start = first_query = depth = n_constant = top = 0
        end_query = job.n_queries
        while first_query < job.n_queries:
            label = ranked.labels[work.waiting_rows[start]]
            if label == ranked.labels[work.waiting_rows[end - 1]]:
                for at in range(first_query, end_query):
                    job.shares[lines[at] * ranked.n_classes + label] += 1.0
            else:
                node = take_up(ranked, work, limits, start, end, depth)
                split, n_constant, state = _search(
                    ranked, work, limits, node, job, n_constant, state
                )
                if split.gains_enough:
                    division = divide(ranked, work, node, split, start)
                    middle = first_query
                    for at in range(first_query, end_query):
                        line = lines[at]
                        goes_left, doubt = side_of(ranked, work, division, job.queries[line])
                        least_doubt = min(least_doubt, doubt)
                        lines[at], lines[middle] = lines[middle], line
                        middle += goes_left
                    depth += 1
                    pending[top], pending[top + 1] = end, end_query
                    pending[top + 2], pending[top + 3] = depth, n_constant
                    end, end_query, top = start + division.n_left, middle, top + 4
                    continue
                for at in range(first_query, end_query):
                    add_shares(ranked, work, node, job.shares, lines[at])
            start, first_query, top = end, end_query, max(0, top - 4)
            end, end_query = pending[top], pending[top + 1]
            depth, n_constant = pending[top + 2], pending[top + 3]
    return least_doubt


@exact_inline
def _search(
    table: Ranked, space: Space, limits: Limits, node: Node, task: Task, n_constant: int, state: int
) -> tuple[Split, int, int]:
    """The best split, the number of columns known to be constant, and the stream's new state.

    `order` starts with the constant columns and ends with the varying ones that have been drawn.
    """
    split, order = Split(-math.inf, -1, NO_CUT, False), task.order
    n_inherited, n_skipped, n_undrawn, n_drawn = n_constant, 0, task.n_columns, 0
    # Draws go on past max_features until one finds a column that varies.
    while (
        node.may_split
        and n_undrawn > n_constant
        and (n_drawn < limits.max_features or n_undrawn == task.n_columns)
    ):
        n_drawn += 1
        n_found = n_constant - n_inherited
        # Marsaglia's 32-bit xorshift.
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        choices = np.uint32(n_undrawn - n_found - n_skipped)
        at = n_skipped + int(np.intp(np.uint32(state & 0x7FFFFFFF) % choices))
        if at < n_inherited:
            n_skipped += 1
            continue
        column = order[at + n_found]
        split, varies = try_column(table, space, limits, node, column, split)
        n_undrawn -= varies
        home = n_undrawn if varies else n_constant
        order[at + n_found], order[home] = order[home], column
        n_constant += not varies
    return split, n_constant, state
