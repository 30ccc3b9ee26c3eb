"""Each class's weight left of many cuts of the column in hand, with no sorting."""

import math

from tenfold.core.jit import exact_inline
from tenfold.engines.lanes import if_at_most, running_sum
from tenfold.engines.tree.lanes import WIDTH, load, store, zeros_like
from tenfold.engines.tree.node import Node
from tenfold.engines.tree.ranks import Ranked
from tenfold.engines.tree.space import FIRST, LINE, MOST_CUTS, Space

# With so few rows, or so few ranks, it is quickest to compare every row with every cut.
_FEW_ROWS, _FEW_RANKS = 56, 16
_BINS_PER_ROOT = 4


@exact_inline
def tally(space: Space, node: Node, n_lines: int, lowest: int, highest: int) -> tuple[int, int]:
    """Fill `cuts` and `sums`. Returns the number of cuts, and log2 of the ranks in a bin.

    Where that is zero, every way to divide the node is among the cuts.
    """
    n_rows, span, shift = node.n_rows, highest - lowest, 0
    by_comparing = n_rows <= _FEW_ROWS or span <= _FEW_RANKS
    if by_comparing:
        n_cuts = min(span, n_rows)
    else:
        most_bins = min(MOST_CUTS, int(_BINS_PER_ROOT * math.sqrt(n_rows)))
        if span >= min(MOST_CUTS, 3 * most_bins):
            while span >> shift >= most_bins:
                shift += 1
        n_cuts = (span >> shift) + 1
        for place in range(0, n_rows, WIDTH):
            store(space.bins, place, (load(space.ranks, place) - lowest) >> shift)
    for at in range(0, n_cuts, WIDTH):
        cuts = (load(space.set_first, 0) + (at + 1)) * (1 << shift) + (lowest - 1)
        store(space.cuts, at, load(space.ranks, at) if by_comparing and n_cuts < span else cuts)

    for label in range(n_lines):
        line, amounts, start, end = FIRST + label * LINE, space.copies, 0, n_rows
        if label < node.n_classes:
            amounts = space.weights
            start, end = space.class_starts[label], space.class_starts[label + 1]
        zeros = sums = zeros_like(space.sums)
        if by_comparing:
            for at in range(0, n_cuts, 2 * WIDTH):
                cuts, next_cuts = load(space.cuts, at), load(space.cuts, at + WIDTH)
                sums = next_sums = zeros
                for place in range(start, end):
                    sums += if_at_most(space.ranks[place], cuts, amounts[place], zeros)
                    next_sums += if_at_most(space.ranks[place], next_cuts, amounts[place], zeros)
                store(space.sums, line + at, sums)
                store(space.sums, line + at + WIDTH, next_sums)
            continue
        for at in range(line, line + n_cuts, WIDTH):
            store(space.sums, at, zeros)
        for place in range(start, end):
            space.sums[line + space.bins[place]] += amounts[place]
        for at in range(line, line + n_cuts, WIDTH):
            sums = running_sum(load(space.sums, at), sums)
            store(space.sums, at, sums)
    return n_cuts, shift


@exact_inline
def tally_flag(table: Ranked, space: Space, node: Node, n_lines: int, column: int) -> None:
    """As `tally`, for a flag's one cut. The commoner value has whatever the rarer one leaves."""
    space.cuts[0] = 0
    for label in range(n_lines):
        raised = space.flag_sums[label * table.flag_stride + table.flag_of[column]]
        total = space.class_sums[label] if label < node.n_classes else node.copies
        store(
            space.sums, FIRST + label * LINE, total - raised if table.rare_rank[column] else raised
        )
