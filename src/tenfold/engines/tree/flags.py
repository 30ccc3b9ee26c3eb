"""Columns with two values, as one-hot columns have: one pass over a node's rows sums them all."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact_inline
from tenfold.engines.tree.order import Entries


class Flags(NamedTuple):
    """Row i has the rarer value of the flags `raised[starts[i] : starts[i + 1]]`.

    `of_column` numbers the flags, and is -1 for any other column. `rare_rank` is 0 or 1.
    """

    of_column: Ints
    rare_rank: Ints
    starts: Ints
    raised: Array


def find_flags(ranks: Array, n_ranks: Ints) -> Flags:
    is_flag = n_ranks == 2
    is_high = ranks[is_flag].astype(bool)
    rare_rank = 2 * np.count_nonzero(is_high, axis=1) <= ranks.shape[1]
    rows, raised = np.nonzero(rare_rank == is_high.T)
    return Flags(
        of_column=np.where(is_flag, np.cumsum(is_flag) - 1, -1),
        rare_rank=rare_rank.astype(np.intp),
        starts=np.searchsorted(rows, np.arange(ranks.shape[1] + 1)),
        raised=raised.astype(np.uint32),
    )


@exact_inline
def sum_flags(flags: Flags, node: Entries, rows: Array, n_classes: int, sums: Floats) -> None:
    """`sums[class, flag]` becomes the weight and copies of the node's rows that raise the flag.

    One more flag, the last, is raised by every row.
    """
    n_flags = len(flags.rare_rank)
    for label in range(n_classes):
        for flag in range(n_flags + 1):
            sums[label, flag, 0] = sums[label, flag, 1] = 0.0
    for place, row in enumerate(rows):
        label, weight, copies = node.labels[place], node.weights[place], node.copies[place]
        sums[label, n_flags, 0] += weight
        sums[label, n_flags, 1] += copies
        for at in range(np.uintp(flags.starts[row]), np.uintp(flags.starts[row + 1])):
            sums[label, flags.raised[at], 0] += weight
            sums[label, flags.raised[at], 1] += copies


@exact_inline
def flag_in_order(flags: Flags, flag: int, n_classes: int, sums: Floats, entries: Entries) -> int:
    """As `put_in_order`. The commoner value has whatever the rarer one leaves."""
    n_entries, everyone = 0, len(flags.rare_rank)
    for rank in range(2):
        for label in range(n_classes):
            weight, copies = sums[label, flag, 0], sums[label, flag, 1]
            if rank != flags.rare_rank[flag]:
                weight, copies = (
                    sums[label, everyone, 0] - weight,
                    sums[label, everyone, 1] - copies,
                )
            entries.ranks[n_entries], entries.labels[n_entries] = rank, label
            entries.weights[n_entries], entries.copies[n_entries] = weight, copies
            n_entries += copies > 0
    return n_entries
