"""A wide table as rows with the same inner products, in no more columns than there are rows.

BLAS is not used, since its rounding can depend on the number of its threads.
"""

import math

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.jit import vectorized
from tenfold.engines.block_products import add_block
from tenfold.engines.svm.space import Entries, entries_of

_ROUNDING = 4 * float(np.finfo(np.float64).eps)
_COLUMNS_PER_SLAB = 504


class Products:
    """The inner products of all rows, over the columns that have been added so far."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows, padded = n_rows, n_rows + -n_rows % 3
        self._sums, self._slab = np.zeros((padded, padded)), np.zeros((padded, _COLUMNS_PER_SLAB))

    def add(self, matrix: Floats, factors: Floats) -> None:
        _add_products(matrix, factors, self._slab, self._sums)

    def entries(self) -> Entries:
        roots = np.zeros((self._n_rows, self._n_rows))
        _factorise(self._sums, self._sums.diagonal()[: self._n_rows].copy(), roots)
        return entries_of(roots)


def narrowed(matrix: Floats, factors: Floats) -> Entries:
    """Of the matrix with its columns multiplied by `factors`."""
    products = Products(len(matrix))
    products.add(matrix, factors)
    return products.entries()


@vectorized
def _add_products(matrix: Floats, factors: Floats, slab: Floats, products: Floats) -> None:
    """The lower triangle, a slab of columns at a time, and three rows by three."""
    for first in range(0, len(factors), slab.shape[1]):
        width = min(slab.shape[1], len(factors) - first)
        for row in range(len(matrix)):
            for at in range(width):
                slab[row, at] = matrix[row, np.uint64(first + at)] * factors[np.uint64(first + at)]
        for row in range(0, len(slab), 3):
            for other in range(0, row + 1, 3):
                add_block(slab, row, slab, other, width, products, row)


@vectorized
def _factorise(products: Floats, left: Floats, roots: Floats) -> None:
    """Cholesky's method. `left` is what remains of each row's squared norm."""
    for column in range(len(left)):
        # The pivot has the largest share left, which is all rounding once the rank is reached.
        pivot, most = -1, _ROUNDING
        for row in range(len(left)):
            if left[row] > most * products[row, row]:
                pivot, most = row, left[row] / products[row, row]
        if pivot < 0:
            return
        root = math.sqrt(left[pivot])
        roots[pivot, column], left[pivot] = root, -math.inf
        for row in range(len(left)):
            if left[row] > -math.inf:
                rest = products[row, pivot] if row > pivot else products[pivot, row]
                for at in range(column):
                    rest -= roots[row, at] * roots[pivot, at]
                roots[row, column] = rest / root
                left[row] -= roots[row, column] ** 2
