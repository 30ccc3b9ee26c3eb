"""Each row's list of its nearest rows in the whole table, and its use under another scaling."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import as_index, exact
from tenfold.engines.neighbors.finder import Finder
from tenfold.engines.neighbors.nearest import Nearest, Training, confirm, empty_slots

_MARGIN = 1e-9
# The rows of the bounds. Entry m is for rows that differ only in the first m columns, by step.
_LEAST_RATIO, _MOST_RATIO, _LEAST_JUMP = range(3)


class Lists:
    """Two rows that differ in a column do so by at least its step, which may be given as 0.

    So a column with a long step, such as a rare one-hot level, is the same all along a list, and a
    change in its scale does not reorder the list.
    """

    def __init__(
        self, matrix: Floats, finder: Finder, length: int, steps: Floats, n_threads: int
    ) -> None:
        self._matrix, self._factor, self._steps = matrix, finder.every_row.factors[0], steps
        self.nearest = empty_slots(len(matrix), length)
        finder.find(finder.every_row, finder.order, self.nearest, finder.order, n_threads)
        jumps = (steps * self._factor) ** 2 * (1 - _MARGIN)
        self._by_step = jumps.argsort()
        self._n_varying = jumps[self._by_step].searchsorted(self.nearest.distances[:, -1], "right")

    def rescale(
        self, training: Training, queries: Ints, k: int, labels: Ints, zones: Floats
    ) -> tuple[Nearest, Ints]:
        """A slot for each query, and the slots that the lists cannot fill with certainty.

        Given `labels`, a slot need only give the right count of each. Its distances are then not
        exact, but the k-th is on the right side of the row's entry in `zones`.
        """
        length, n_columns = self.nearest.rows.shape[1], len(self._factor)
        nearest, unsure = empty_slots(len(queries), k), np.empty(len(queries), dtype=np.intp)
        n_unsure = _rescale(
            self.nearest,
            self._factor,
            self._steps,
            self._by_step,
            self._n_varying,
            self._matrix,
            training,
            queries,
            labels,
            zones,
            nearest,
            unsure,
            np.empty((3, n_columns + 1)),
            np.empty(length + n_columns, np.uint32),
            np.empty(length),
        )
        return nearest, unsure[:n_unsure]


def least_steps(matrix: Floats) -> Floats:
    """The least difference between two values of each column."""
    steps = (np.diff(np.sort(values)) for values in matrix.T)
    return np.array([gaps.min(where=gaps > 0, initial=1e100) for gaps in steps])


@exact
def _rescale(
    old: Nearest,
    old_factor: Floats,
    steps: Floats,
    by_step: Ints,
    n_varying: Ints,
    matrix: Floats,
    training: Training,
    queries: Ints,
    labels: Ints,
    zones: Floats,
    nearest: Nearest,
    unsure: Ints,
    bounds: Floats,
    band: Array,
    measured: Floats,
) -> int:
    """Each squared distance is now between the least and the most ratio times its listed value.

    That leaves a band of the list, around its k-th copy, whose order is in doubt. Rows before the
    band are among the k nearest, and rows after it are not. `band` ends with the dropped columns.
    """
    (listed, lists), (distances, rows), (counts, factors, leaves_out) = old, nearest, training
    length, k, n_columns = lists.shape[1], rows.shape[1], len(steps)
    n_unsure = n_dropped = 0
    for query in range(len(queries)):
        own_row, scaling = queries[query], min(query, len(factors) - 1)
        if query == scaling:
            least, most, jump, n_dropped = 1.0, 1.0, math.inf, 0
            for at in range(n_columns + 1):
                bounds[_LEAST_RATIO, at] = least * least * (1 - _MARGIN)
                bounds[_MOST_RATIO, at] = most * most * (1 + _MARGIN)
                bounds[_LEAST_JUMP, n_columns - at] = jump * jump * (1 - _MARGIN)
                if at == n_columns:
                    break
                column, from_end = by_step[at], by_step[n_columns - 1 - at]
                ratio = factors[scaling, column] / old_factor[column]
                if ratio:
                    least, most = min(least, ratio), max(most, ratio)
                else:
                    band[length + n_dropped] = column
                    n_dropped += 1
                if factors[scaling, from_end]:
                    jump = min(jump, steps[from_end] * factors[scaling, from_end])

        skipped, level = own_row if leaves_out else -1, n_varying[own_row]
        least, most = bounds[_LEAST_RATIO, level], bounds[_MOST_RATIO, level]
        # No row that is off the list is nearer than this.
        floor = min(least * listed[own_row, length - 1], bounds[_LEAST_JUMP, level])
        # A dropped level is zero in every training row, so only the queries that have it differ.
        has_dropped = False
        for at in range(n_dropped):
            has_dropped |= matrix[own_row, band[length + at]] != 0

        size = n_copies = place = 0
        while n_copies < k and place < length:
            row = lists[own_row, place]
            copies = counts[row] * (row != skipped)
            rows[query, size], distances[query, size] = row, listed[own_row, place]
            size, n_copies, place = size + (copies > 0), n_copies + copies, place + 1
        is_sure = n_copies >= k and not has_dropped
        kth = listed[own_row, place - 1]
        if is_sure and kth > 0:
            may_skip = len(labels) > 0 and not (len(zones) and least * kth <= zones[own_row])
            n_before = n_band = as_index(0)
            for at in range(size):
                is_before = may_skip & (most * distances[query, at] < least * kth)
                band[n_band] = rows[query, at]
                n_before, n_band = n_before + is_before, n_band + 1 - is_before
            while place < length and least * listed[own_row, place] <= most * kth:
                row = band[n_band] = lists[own_row, place]
                n_band, place = n_band + ((counts[row] > 0) & (row != skipped)), place + 1

            may_skip &= most * kth < floor
            for at in range(n_band if may_skip else 0):
                may_skip &= labels[band[at]] == labels[band[0]]
            if not may_skip:
                n_band = confirm(matrix, factors, scaling, own_row, band, n_band, measured, k)
                size = n_copies = 0
                while n_copies < k:
                    if size >= n_before:
                        rows[query, size] = band[size - n_before]
                        distances[query, size] = measured[size - n_before]
                    size, n_copies = size + 1, n_copies + counts[rows[query, size]]
                is_sure = distances[query, size - 1] < floor
        unsure[n_unsure] = query
        n_unsure += not is_sure
    return n_unsure
