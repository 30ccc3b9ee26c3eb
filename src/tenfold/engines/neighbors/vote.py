"""Predictions from lists of the nearest rows. Each copy of a row fills one of the k places."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.jit import exact

# What became of a query: its list ran out, or its k-th distance lies in its rounding zone.
ANSWERED, SHORT, BLURRED = range(3)
# The fields of a rule.
BY_DISTANCE, K, IS_BRUTE = range(3)


@exact
def vote(
    distances: Floats,
    rows: Array,
    slots: Ints,
    queries: Ints,
    counts: Ints,
    leaves_out: bool,
    rules: Ints,
    labels: Ints,
    numbers: Floats,
    tree_zones: Floats,
    brute_zones: Floats,
    tally: Floats,
    winners: Ints,
    shares: Floats,
    outcomes: Array,
) -> int:
    """Fill a line of answers for each of the sorted rules, and count those not simply answered.

    With `labels`, `shares` has a column for each class, or none. With `numbers` in their place, its
    one column gets their mean. By distance, neighbours at distance zero take the whole vote.
    A tied vote goes to the lowest class.
    """
    n_troubled, length, first = 0, rows.shape[1], 0
    while first < len(rules):
        by_distance, end = rules[first, BY_DISTANCE] > 0, first
        while end < len(rules) and rules[end, BY_DISTANCE] == by_distance:
            end += 1
        needs_all = by_distance or shares.shape[2] > 0 or len(tree_zones) + len(brute_zones) > 0
        for query in range(len(queries)):
            own_row, slot = queries[query], np.uintp(slots[query])
            skipped = own_row if leaves_out else -1
            for label in range(len(tally)):
                tally[label] = 0.0
            place = filled = winner = copies = label = 0
            total = most = total_before = votes_before = 0.0
            touches, nearest = False, math.inf
            for line in range(first, end):
                k, is_short = rules[line, K], True
                # Where only the winner matters, it is known once it has over half of the places.
                enough = math.inf if needs_all else k / 2
                # The walk goes on from its last row, of which a larger k may take more copies.
                filled, total, tally[np.uintp(label)] = filled - copies, total_before, votes_before
                for place in range(place, length):  # noqa: B020
                    row, distance = rows[slot, np.uintp(place)], distances[slot, np.uintp(place)]
                    copies = min(counts[row] * (row != skipped), k - filled)
                    filled, weight = filled + copies, 1.0 * copies
                    if by_distance and distance == 0:
                        touches |= copies > 0
                    elif by_distance:
                        weight = 0.0 if touches else copies / math.sqrt(distance)
                        nearest = min(nearest, distance if weight else math.inf)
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
                    if (filled == k) | (most > enough):
                        is_short = False
                        break
                winners[line, query], outcome = winner, SHORT * is_short
                if needs_all and not is_short:
                    for column in range(shares.shape[2]):
                        shares[line, query, column] = tally[column] / total
                    zone = tree_zones[own_row] if len(tree_zones) else 0.0
                    if rules[line, IS_BRUTE] and len(brute_zones):
                        zone = brute_zones[own_row]
                    outcome = BLURRED * (0 < min(nearest, distances[slot, place]) < zone)
                outcomes[line, query] = outcome
                n_troubled += outcome != ANSWERED
        first = end
    return n_troubled
