"""AUC and average precision, by a walk down the scores after one sort."""

import numpy as np

from tenfold.core.arrays import Array, Floats, Mask
from tenfold.core.jit import as_index, exact


class Ranked:
    """One class against the rest."""

    def __init__(self, scores: Array, is_positive: Mask) -> None:
        order = scores.argsort()[::-1]
        ranked = scores[order]
        self._order, self._positives = order.astype(np.uint32), is_positive[order].astype(np.uint8)
        self._ends_tie = np.append(ranked[1:] != ranked[:-1], True)

    def areas(self, counts: Array, by_precision: bool) -> Floats:
        found = np.empty(len(counts))
        _walk(counts, self._order, self._positives, self._ends_tie, by_precision, found)
        return found


@exact
def _walk(
    counts: Array, order: Array, positives: Array, ends_tie: Mask, by_precision: bool, found: Floats
) -> None:
    for resample in range(len(counts)):
        copies = counts[resample]
        n_rows = n_positive = rows_above = positive_above = twice_ordered = 0
        precision = 0.0
        for place in range(len(order)):
            count = as_index(copies[order[place]])
            n_rows += count
            n_positive += count * as_index(positives[place])
            if not ends_tie[place]:
                continue
            tied_positive = n_positive - positive_above
            if by_precision:
                precision += tied_positive * n_positive / max(n_rows, 1)
            else:
                # A negative row is below the positive ones above, and half below those it ties.
                twice_ordered += (n_rows - rows_above - tied_positive) * (
                    n_positive + positive_above
                )
            rows_above, positive_above = n_rows, n_positive
        if by_precision:
            found[resample] = precision / n_positive
        else:
            found[resample] = twice_ordered / (2 * n_positive * (n_rows - n_positive))
