"""Leave-one-out along the left-out row's path alone.

Where every column is tried, the rest of the tree affects that path only through the random stream,
and the stream only chooses among columns that tie. So every tied column is followed. If all end in
the same class shares, those are the answer whatever the stream.
"""

import math
from typing import NamedTuple

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import exact, exact_inline
from tenfold.engines.tree.divide import add_shares, divide, side_of
from tenfold.engines.tree.lanes import unchecked
from tenfold.engines.tree.node import Limits, Node, take_up
from tenfold.engines.tree.ranks import Ranked
from tenfold.engines.tree.space import Space
from tenfold.engines.tree.split import NO_CUT, Split, try_column

# Ties can multiply the paths. Past this many rows visited per row of the table, growing is quicker.
_MOST_VISITS = 30


class Paths(NamedTuple):
    """The `rows` to leave out, each with `n_terms` of `Columns.terms` by column, which may be none.

    `shares` has a spare row. `ties` is working space: a column and its cut.
    """

    n_paths: int
    rows: Ints
    n_columns: int
    columns: Ints
    n_terms: int
    terms: Floats
    least_doubt: float
    ties: Ints
    shares: Floats
    is_solved: Ints


@exact
def follow(table: Ranked, space: Space, limits: Limits, paths: Paths) -> None:
    ranked, work, job = unchecked(table), unchecked(space), unchecked(paths)
    pending, waiting, n_terms = work.pending, work.waiting_rows, job.n_terms
    for at in range(ranked.n_rows):
        work.row_weights[at] = work.row_copies[at] = 1
    for path in range(job.n_paths):
        row = job.rows[path]
        for at in range(n_terms):
            work.terms[at] = job.terms[path * n_terms + at]
        for at in range(ranked.n_rows - 1):
            waiting[at] = at + (at >= row)
        pending[0], pending[1], pending[2] = 0, ranked.n_rows - 1, 0
        top, n_leaves, visits_left, is_sure = 3, 0, _MOST_VISITS * ranked.n_rows, True
        while top and is_sure:
            top -= 3
            start, end, depth = pending[top], pending[top + 1], pending[top + 2]
            node = take_up(ranked, work, limits, start, end, depth)
            visits_left -= node.n_rows * node.may_split
            n_ties, may_be_leaf = _find_ties(ranked, work, limits, node, job)
            if may_be_leaf:
                is_sure = _agrees(ranked, work, node, job, path, n_leaves)
                n_leaves += 1
            first_child = top
            for tie in range(n_ties):
                is_sure &= (visits_left > 0) & (start + node.n_rows <= 3 * ranked.n_rows)
                is_sure &= top < 3 * ranked.n_rows
                if not is_sure:
                    break
                split = Split(0.0, job.ties[2 * tie], job.ties[2 * tie + 1], True)
                division = divide(ranked, work, node, split, start)
                goes_left, doubt = side_of(ranked, work, division, row)
                is_sure = doubt >= job.least_doubt
                size = division.n_left if goes_left else node.n_rows - division.n_left
                for at in range(size * (not goes_left)):
                    waiting[start + at] = waiting[start + division.n_left + at]
                if not _is_waiting(work, first_child, top, start, size):
                    pending[top], pending[top + 1], pending[top + 2] = (
                        start,
                        start + size,
                        depth + 1,
                    )
                    top, start = top + 3, start + size
        job.is_solved[path] = is_sure


@exact_inline
def _find_ties(
    table: Ranked, space: Space, limits: Limits, node: Node, paths: Paths
) -> tuple[int, bool]:
    """List the columns with the best score. Also says whether the node may stay a leaf."""
    n_ties, may_be_leaf, score = 0, True, -math.inf
    for at in range(paths.n_columns * node.may_split):
        column = paths.columns[at]
        split, _ = try_column(
            table, space, limits, node, column, Split(score, column, NO_CUT, False)
        )
        if split.cut != NO_CUT:
            if split.score > score:
                n_ties, may_be_leaf, score = 0, False, split.score
            paths.ties[2 * n_ties], paths.ties[2 * n_ties + 1] = column, split.cut
            n_ties += split.gains_enough
            may_be_leaf |= not split.gains_enough
    return n_ties, may_be_leaf


@exact_inline
def _agrees(
    table: Ranked, space: Space, node: Node, paths: Paths, path: int, n_leaves: int
) -> bool:
    """Whether this leaf has the shares of the path's first."""
    line, width, shares = paths.n_paths if n_leaves else path, table.n_classes, paths.shares
    for label in range(width):
        shares[line * width + label] = 0.0
    add_shares(table, space, node, shares, line)
    n_same = 0
    for label in range(width):
        n_same += shares[line * width + label] == shares[path * width + label]
    return n_same == width


@exact_inline
def _is_waiting(space: Space, first: int, top: int, start: int, size: int) -> bool:
    """Tied columns often part the rows alike."""
    for other in range(first, top, 3):
        other_start, at = space.pending[other], 0
        if space.pending[other + 1] - other_start == size:
            while (
                at < size and space.waiting_rows[other_start + at] == space.waiting_rows[start + at]
            ):
                at += 1
            if at == size:
                return True
    return False
