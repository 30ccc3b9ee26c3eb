"""Predictions from lists of the nearest rows. Each copy of a row fills one of the k places."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact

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
    k: int,
    by_distance: bool,
    labels: Ints,
    numbers: Floats,
    zones: Floats,
    tally: Floats,
    winners: Ints,
    shares: Floats,
    outcomes: Array,
) -> int:
    """Returns how many queries are not simply answered.

    With `labels`, `shares` has a column for each class, or none. With `numbers` in their place, its
    one column gets their mean. By distance, neighbours at distance zero take the whole vote.
    A tied vote goes to the lowest class.
    """
    n_troubled = 0
    # Where only the winner matters, it is known as soon as it has over half of the places.
    enough = math.inf if by_distance or shares.shape[1] or len(zones) else k / 2
    for query in range(len(queries)):
        own_row, slot = queries[query], np.uintp(slots[query])
        skipped = own_row if leaves_out else -1
        for label in range(len(tally)):
            tally[label] = 0.0
        wanted, place, total, touches, winner, most = k, 0, 0.0, False, 0, 0.0
        is_blurred = False
        for place in range(rows.shape[1]):
            row = rows[slot, place]
            copies = min(counts[row] * (row != skipped), wanted)
            wanted, weight = wanted - copies, 1.0 * copies
            if by_distance and distances[slot, place] == 0:
                touches |= copies > 0
            elif by_distance:
                weight = 0.0 if touches else copies / math.sqrt(distances[slot, place])
                if weight and len(zones):
                    is_blurred |= distances[slot, place] < zones[own_row]
            total += weight
            if len(labels):
                label = labels[row]
                votes = tally[np.uintp(label)] = tally[np.uintp(label)] + weight
                leads = (votes > most) | ((votes == most) & (label < winner))
                winner, most = winner + leads * (label - winner), max(most, votes)
            else:
                tally[0] += weight * numbers[row]
            if (wanted == 0) | (most > enough):
                wanted = 0
                break
        winners[query] = winner
        for label in range(shares.shape[1]):
            shares[query, label] = tally[label] / total
        is_blurred |= len(zones) > 0 and 0 < distances[slot, place] < zones[own_row]
        outcomes[query] = SHORT if wanted else BLURRED * is_blurred
        n_troubled += outcomes[query] != ANSWERED
    return n_troubled
