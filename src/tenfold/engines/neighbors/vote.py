"""Predictions from lists of the nearest rows. Each copy of a row fills one of the k places."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact

# What became of a query: its list ran out, or its k-th distance lies in its rounding zone.
ANSWERED, SHORT, BLURRED = range(3)


@exact
def vote(
    distances: Floats,
    rows: Array,
    slots: Ints,
    queries: Ints,
    counts: Ints,
    leaves_out: bool,
    ks: Ints | tuple[int],
    by_distance: bool,
    labels: Ints,
    numbers: Floats,
    zones: Floats,
    tally: Floats,
    first_line: int,
    winners: Ints,
    shares: Floats,
    outcomes: Array,
) -> int:
    """Fill a line of answers for each of the rising `ks`, and count those not simply answered.

    With `labels`, `shares` has a column for each class, or none. With `numbers` in their place, its
    one column gets their mean. By distance, neighbours at distance zero take the whole vote.
    A tied vote goes to the lowest class. For a tuple of one k, the compiler drops the resuming.
    """
    n_troubled, needs_all = 0, by_distance or shares.shape[2] > 0 or len(zones) > 0
    for query in range(len(queries)):
        own_row, slot = queries[query], np.uintp(slots[query])
        skipped = own_row if leaves_out else -1
        for label in range(len(tally)):
            tally[label] = 0.0
        wanted, place, winner, copies, label = ks[0], 0, 0, 0, 0
        total = most = total_before = votes_before = 0.0
        touches = has_blurred_weight = False
        for at in range(len(ks)):
            if at:
                # The walk resumes at its last row, of which a larger k may take more copies.
                wanted += copies + ks[at] - ks[at - 1]
                total, tally[np.uintp(label)] = total_before, votes_before
            # Where only the winner matters, it is known as soon as it has over half of the places.
            enough = math.inf if needs_all else ks[at] / 2
            # Knowing that no place is negative, the compiler checks none.
            for place in range(max(0, place), rows.shape[1]):  # noqa: B020
                row = rows[slot, place]
                copies = min(counts[row] * (row != skipped), wanted)
                wanted, weight = wanted - copies, 1.0 * copies
                if by_distance and distances[slot, place] == 0:
                    touches |= copies > 0
                elif by_distance:
                    weight = 0.0 if touches else copies / math.sqrt(distances[slot, place])
                    if weight and len(zones):
                        has_blurred_weight |= distances[slot, place] < zones[own_row]
                total_before, total = total, total + weight
                if len(labels):
                    label = labels[row]
                    votes_before = tally[np.uintp(label)]
                    votes = tally[np.uintp(label)] = votes_before + weight
                    leads = (votes > most) | ((votes == most) & (label < winner))
                    winner, most = winner + leads * (label - winner), max(most, votes)
                else:
                    votes_before = tally[0]
                    tally[0] += weight * numbers[row]
                if (wanted == 0) | (most > enough):
                    break
            line = np.uintp(first_line + at)
            winners[line, query] = winner
            for column in range(shares.shape[2]):
                shares[line, query, column] = tally[column] / total
            is_blurred = len(zones) > 0 and 0 < distances[slot, place] < zones[own_row]
            is_short = (wanted > 0) & (most <= enough)
            outcome = SHORT if is_short else BLURRED * (is_blurred | has_blurred_weight)
            outcomes[line, query] = outcome
            n_troubled += outcome != ANSWERED
    return n_troubled
