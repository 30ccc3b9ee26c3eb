"""Each column's ANOVA F on a resample's training rows, and how far rounding could move it."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import vectorized
from tenfold.core.resample import Resample
from tenfold.engines.table import Table

_SAFETY = 4


class Strengths(NamedTuple):
    """The share of each column's variance that goes with the target, which rises with its F.

    Neither ours nor scikit-learn's is further from the true share than `errors`.
    """

    shares: Floats
    errors: Floats


class Anova:
    """`shift` is what a scaler may have subtracted before scikit-learn ranks the columns.

    It ranks in single precision if they are `is_narrow`: whole numbers of up to four bytes.
    """

    def __init__(self, table: Table, shift: Floats | float, is_narrow: bool) -> None:
        self._table, self._shift = table, shift
        n_rows, self._has_classes = len(table.matrix), len(table.classes) > 0
        if self._has_classes:
            self._labels, self._numbers = table.target, np.zeros(n_rows)
        else:
            self._labels = np.zeros(n_rows, dtype=np.intp)
            self._numbers = table.target.astype(np.float64) - np.median(table.target)
        self._whole = self._sum(np.ones(n_rows, dtype=np.intp), np.arange(n_rows))
        is_single = is_narrow or table.single or table.target.dtype == np.float32
        self._epsilon = float(np.finfo(np.float32 if is_single else np.float64).eps)

    def strengths(self, resample: Resample, counts: Ints) -> Strengths:
        """NaN or a vast error where a column, or the target, is constant."""
        n_rows, n_train = len(counts), resample.n_train
        if n_rows < 2 * n_train and np.count_nonzero(counts) == n_train:
            sums = self._whole - self._sum(1 - counts, np.flatnonzero(counts == 0))
        else:
            sums = self._sum(counts, np.flatnonzero(counts))
        # The last two columns are the target and a one; the last two rows, squares and products.
        by_class, squares, with_target = sums[:-2], sums[-2, :-1], sums[-1, :-1]
        by_class = by_class[by_class[:, -1] > 0]
        means = by_class[:, :-1].sum(axis=0) / n_train
        with np.errstate(all="ignore"):
            spreads = np.maximum(squares - n_train * means**2, 0)
            if self._has_classes:
                sizes = by_class[:, -1:]
                explained = sizes.T @ (by_class[:, :-2] / sizes - means[:-1]) ** 2
                shares = explained[0] / spreads[:-1] / (1 < len(sizes) < n_train)
            else:
                products = with_target[:-1] - n_train * means[:-1] * means[-1]
                shares = products**2 / (spreads[:-1] * spreads[-1]) / (n_train > 2)
            # scikit-learn's sums are not centred, and ours may be a difference of larger ones.
            centres = means[:-1] + self._table.origin
            farthest = np.maximum(np.abs(centres), np.abs(centres - self._shift))
            magnified = (self._whole[-2, :-1] + squares) / spreads
            growth = magnified[:-1] + n_train * farthest**2 / spreads[:-1]
            if not self._has_classes:
                growth += magnified[-1] + np.abs(self._table.target[0]) * np.sqrt(
                    n_train / spreads[-1]
                )
        return Strengths(shares, _SAFETY * self._epsilon * n_rows * growth)

    def _sum(self, counts: Ints, rows: Ints) -> Floats:
        table = self._table
        sums = np.zeros((max(1, len(table.classes)) + 2, table.matrix.shape[1] + 2))
        _add_rows(table.matrix, table.origin, self._labels, self._numbers, counts, rows, sums)
        return sums


@vectorized
def _add_rows(
    matrix: Floats,
    origin: Floats,
    labels: Ints,
    numbers: Floats,
    counts: Ints,
    rows: Ints,
    sums: Floats,
) -> None:
    n_columns = len(origin)
    squares, with_target = sums[len(sums) - 2], sums[len(sums) - 1]
    for row in rows:
        copies, number, values, of_class = counts[row], numbers[row], matrix[row], sums[labels[row]]
        for column in range(n_columns):
            gap = values[column] - origin[column]
            of_class[column] += copies * gap
            squares[column] += copies * gap * gap
            with_target[column] += copies * gap * number
        of_class[n_columns] += copies * number
        squares[n_columns] += copies * number * number
        of_class[n_columns + 1] += copies
