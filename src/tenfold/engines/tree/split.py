"""The best split of a node on one column, scored exactly as scikit-learn scores it."""

from typing import NamedTuple

from tenfold.core.jit import exact_inline
from tenfold.engines.lanes import bits_at_most, if_at_most, lowest_bit
from tenfold.engines.tree.lanes import WIDTH, gather, load, store
from tenfold.engines.tree.node import (
    EPSILON,
    Limits,
    Node,
    are_parted,
    impurity,
    impurity_term,
    neighbours,
    take_column,
)
from tenfold.engines.tree.ranks import Ranked
from tenfold.engines.tree.screen import screen_bins, screen_cuts, with_margin
from tenfold.engines.tree.space import BOUND, FIRST, LINE, LOSS, Space
from tenfold.engines.tree.tally import tally, tally_flag

# Added to a cut that sends missing values left. Of a column's tied cuts, the lowest wins.
MISSING_LEFT = 2**32
NO_CUT = 2 * MISSING_LEFT


class Split(NamedTuple):
    """Rows go left up to the rank `cut`."""

    score: float
    column: int
    cut: int
    gains_enough: bool


@exact_inline
def try_column(
    table: Ranked, space: Space, limits: Limits, node: Node, column: int, best: Split
) -> tuple[Split, bool]:
    """`best`, unless this column has a better split; and whether the column varies."""
    flag, lowest, highest = table.flag_of[column], 0, 1
    if flag < 0:
        lowest, highest = take_column(table, space, node.n_rows, column)
    elif not 0 < space.flag_sums[node.n_classes * table.flag_stride + flag] < node.copies:
        highest = 0
    if lowest == highest or not are_parted(table, space, column, lowest, highest):
        return best, False
    if best.score >= 0 and best.column != column:
        return best, True

    n_lines, floor, side = node.n_classes + (limits.min_samples_leaf > 1), lowest, 0
    while True:
        n_cuts, shift = 1, 0
        if flag < 0:
            n_cuts, shift = tally(space, node, n_lines, floor, highest)
        else:
            tally_flag(table, space, node, n_lines, column)
        allowed = _Cuts(column, lowest, highest, side)
        best = _try_cuts(table, space, limits, node, allowed, n_cuts, best)
        if shift and screen_bins(space, node, n_cuts, limits.entropy) <= _limit(best, node, limits):
            best = _try_bins(table, space, limits, node, allowed, floor, shift, best)
        if highest != table.missing_rank[column]:
            return best, True
        # Missing values have been tried on the right. Now they rank first.
        floor, side = lowest - 1, MISSING_LEFT
        highest = neighbours(space, node.n_rows, highest - 1)[0]
        for place in range(0, node.n_rows, WIDTH):
            ranks = load(space.ranks, place)
            store(space.ranks, place, if_at_most(ranks, highest, ranks, floor))


class _Cuts(NamedTuple):
    """A column's cuts from `lowest` to below `highest`, with missing values on one `side`."""

    column: int
    lowest: int
    highest: int
    side: int


@exact_inline
def _limit(best: Split, node: Node, limits: Limits) -> float:
    return with_margin(-0.5 * best.score, node, limits.entropy)


@exact_inline
def _try_cuts(
    table: Ranked, space: Space, limits: Limits, node: Node, cuts: _Cuts, n_cuts: int, best: Split
) -> Split:
    """Score the tallied cuts that the screen cannot rule out."""
    least = screen_cuts(space, node, n_cuts, limits.entropy)
    if least > _limit(best, node, limits):
        return best
    limit = with_margin(with_margin(least, node, limits.entropy), node, limits.entropy)
    while True:
        last_weight = 0.0
        for first in range(0, n_cuts, WIDTH):
            bits = bits_at_most(load(space.losses, LOSS + first), limit)
            bits &= (1 << min(WIDTH, n_cuts - first)) - 1
            while bits:
                at = first + lowest_bit(bits)
                bits &= bits - 1
                cut = space.cuts[at] + 0
                if not cuts.lowest <= cut < cuts.highest:
                    continue
                # Cuts with no row between them are one split.
                weight = _start_from(space, node, at)
                if weight == last_weight:
                    continue
                split, last_weight = _score(space, limits, node, cuts, cut, best), weight
                if split.cut == NO_CUT:
                    continue
                below, above = cut, cut + 1
                for _ in range(2):
                    if are_parted(table, space, cuts.column, below, above):
                        best = split
                        break
                    if table.flag_of[cuts.column] < 0:
                        below, above = neighbours(space, node.n_rows, cut)
        if _limit(best, node, limits) <= limit:
            return best
        # The cut with the least loss was not allowed.
        limit = _limit(best, node, limits)


@exact_inline
def _try_bins(
    table: Ranked,
    space: Space,
    limits: Limits,
    node: Node,
    cuts: _Cuts,
    floor: int,
    shift: int,
    best: Split,
) -> Split:
    """Score the cuts inside the bins that the screen cannot rule out.

    Their rows are chained by rank, and the ranks in use are found through two sets of bits.
    """
    limit = _limit(best, node, limits)
    for first in range(0, node.n_rows, WIDTH):
        bits = bits_at_most(gather(space.losses, BOUND, space.bins, first), limit)
        bits &= (1 << min(WIDTH, node.n_rows - first)) - 1
        while bits:
            place = first + lowest_bit(bits)
            bits &= bits - 1
            rise = space.ranks[place] - floor
            space.next_row[place], space.first_row[rise] = space.first_row[rise], place
            space.ranks_used[rise >> 6] |= 1 << (rise & 63)
            space.words_used[rise >> 12] |= 1 << (rise >> 6 & 63)

    last = -1
    for group in range(((cuts.highest - floor) >> 12) + 1):
        words, space.words_used[group] = space.words_used[group], 0
        while words:
            word = (group << 6) + lowest_bit(words)
            words ^= 1 << (word & 63)
            bits, space.ranks_used[word] = space.ranks_used[word], 0
            while bits:
                rise = (word << 6) + lowest_bit(bits)
                bits ^= 1 << (rise & 63)
                if rise >> shift != last >> shift:
                    _start_from(space, node, (rise >> shift) - 1)
                elif floor + last >= cuts.lowest:
                    split = _score(space, limits, node, cuts, floor + last, best)
                    if split.cut != NO_CUT and are_parted(
                        table, space, cuts.column, floor + last, floor + rise
                    ):
                        best = split
                link, space.first_row[rise], last = space.first_row[rise], -1, rise
                while link >= 0:
                    space.left[space.labels[link]] += space.weights[link]
                    space.left[node.n_classes] += space.copies[link]
                    link = space.next_row[link]
    return best


@exact_inline
def _start_from(space: Space, node: Node, at: int) -> float:
    """Make a tallied cut the cut in hand, and return the weight on its left."""
    weight = 0.0
    for label in range(node.n_classes):
        space.left[label] = space.sums[FIRST + label * LINE + at]
        weight += space.left[label]
    space.left[node.n_classes] = space.sums[FIRST + node.n_classes * LINE + at]
    return weight


@exact_inline
def _score(space: Space, limits: Limits, node: Node, cuts: _Cuts, cut: int, best: Split) -> Split:
    """The split with the sums in `left`, or one with `NO_CUT` unless it is allowed and better."""
    beaten = Split(0.0, 0, NO_CUT, False)
    weight_left, copies_left = 0.0, space.left[node.n_classes]
    for label in range(node.n_classes):
        weight_left += space.left[label]
    weight_right = node.weight - weight_left
    if min(weight_left, weight_right) < limits.min_weight_leaf or (
        limits.min_samples_leaf > 1
        and min(copies_left, node.copies - copies_left) < limits.min_samples_leaf
    ):
        return beaten

    terms_left = terms_right = 0.0
    for label in range(node.n_classes):
        left = space.left[label]
        terms_left += impurity_term(left, weight_left, limits.entropy)
        terms_right += impurity_term(space.class_sums[label] - left, weight_right, limits.entropy)
    impurity_left = impurity(terms_left, weight_left, limits.entropy)
    impurity_right = impurity(terms_right, weight_right, limits.entropy)
    score, cut = -weight_right * impurity_right - weight_left * impurity_left, cut + cuts.side
    wins_tie = (score == best.score) & (cuts.column == best.column) & (cut < best.cut)
    if not (score > best.score) | wins_tie:
        return beaten
    remaining_right = weight_right / node.weight * impurity_right
    remaining_left = weight_left / node.weight * impurity_left
    gain = node.weight / limits.total_weight * (node.impurity - remaining_right - remaining_left)
    return Split(score, cuts.column, cut, gain + EPSILON >= limits.min_impurity_decrease)
