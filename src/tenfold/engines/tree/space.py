"""One thread's working arrays. Kernels allocate nothing."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.scalers import unchanged
from tenfold.engines.tree.lanes import WIDTH
from tenfold.engines.tree.ranks import Ranked

MOST_CUTS = 1024
# A line of `sums` or `losses` has a place for each cut, after zeros for a cut below all rows.
FIRST, LINE = WIDTH, MOST_CUTS + 2 * WIDTH
LOSS, WEIGHT_LEFT, LOSS_LEFT, LOSS_RIGHT, BOUND = range(FIRST, 5 * LINE, LINE)
# Up to this total, whole weights add exactly in single precision.
MOST_WHOLE_WEIGHT = 2**24


# For each byte, the lanes whose bits are set and then the others. The first eight count up.
_SET_FIRST = np.argsort(~np.arange(256)[:, None] >> np.arange(WIDTH) & 1, kind="stable")


class Space(NamedTuple):
    set_first: Array
    # The resample: `Columns.terms` by column, and each row's weight and copies.
    terms: Floats
    row_weights: Array
    row_copies: Array
    # The nodes that wait, and their rows.
    pending: Ints
    waiting_rows: Array
    # The node in hand. Its classes are numbered afresh, and each has a run of rows.
    rows: Array
    labels: Array
    weights: Array
    copies: Array
    class_starts: Ints
    class_sums: Floats
    flag_sums: Array
    # The column in hand. `sums` has a line for each class's weight left of each cut, then copies.
    ranks: Array
    bins: Array
    cuts: Array
    sums: Array
    losses: Array
    # The cut in hand: each class's weight on the left, then copies.
    left: Floats
    # Chains of the rows with each rank, and bits for the ranks in use. Left empty after use.
    first_row: Array
    next_row: Array
    ranks_used: Ints
    words_used: Ints


def make_space(table: Ranked, is_whole: bool) -> Space:
    """Whole weights take half the room, so twice as many fit a register."""
    amount, loss = (np.int32, np.float32) if is_whole else (np.float64, np.float64)
    size, n_lines, n_columns = table.n_rows + 2 * WIDTH, table.n_classes + 1, len(table.starts)
    rows, labels, ranks, bins, next_row = np.zeros((5, size), dtype=np.int32)
    return Space(
        set_first=_SET_FIRST.astype(np.int32).reshape(-1),
        terms=unchanged(n_columns).T.flatten(),
        row_weights=np.empty(size, dtype=amount),
        row_copies=np.empty(size, dtype=amount),
        pending=np.empty(6 * size, dtype=np.intp),
        waiting_rows=np.zeros(3 * size, dtype=np.int32),
        rows=rows,
        labels=labels,
        weights=np.empty(size, dtype=amount),
        copies=np.empty(size, dtype=amount),
        class_starts=np.empty(n_lines, dtype=np.intp),
        class_sums=np.empty(n_lines),
        flag_sums=np.empty(n_lines * table.flag_stride, dtype=amount),
        ranks=ranks,
        bins=bins,
        cuts=np.empty(MOST_CUTS, dtype=np.int32),
        sums=np.zeros(n_lines * LINE, dtype=amount),
        losses=np.zeros(5 * LINE, dtype=loss),
        left=np.zeros(n_lines),
        first_row=np.full(size, -1, dtype=np.int32),
        next_row=next_row,
        ranks_used=np.zeros(size // 64 + 1, dtype=np.int64),
        words_used=np.zeros(size // 4096 + 1, dtype=np.int64),
    )
