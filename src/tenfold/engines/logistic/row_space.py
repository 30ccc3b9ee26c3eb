"""A wide table, turned so that it has no more columns than rows.

From zero, L-BFGS stays in the span of the rows, and its steps are the same in any orthonormal
basis. Only its stopping rule, on the largest entry of the gradient, needs the table's own columns.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tenfold.core.arrays import Floats
from tenfold.core.jit import as_index, inner
from tenfold.engines.logistic.vectors import dot


class Basis(NamedTuple):
    """A turned vector is `by_column @ mixing @ vector` in the table's own columns.

    Both matrices are kept flat.
    """

    by_column: Floats
    mixing: Floats
    n_rows: int


UNTURNED = Basis(np.empty(0), np.empty(0), 0)


def turn(by_column: Floats, products: Floats) -> tuple[Floats, Basis]:
    """The rows in a basis of their span. `products` has each row's product with each."""
    factor, pivots, rank, _ = lapack.dpstrf(products, lower=True)
    factor, order = np.tril(factor[:, :rank]), pivots - 1
    turned, mixing = np.empty(factor.shape), np.zeros(factor.shape)
    turned[order] = factor
    mixing[order[:rank]] = lapack.dtrtri(factor[:rank], lower=True)[0].T
    return turned, Basis(by_column.ravel(), mixing.ravel(), len(mixing))


@inner
def is_flat(basis: Basis, gradient: Floats, n_outputs: int, n_columns: int, tol: float) -> bool:
    """Whether the gradient is within `tol` for every intercept and every column of the table."""
    by_column, mixing, n_rows = basis
    if not n_rows:
        for index in range(len(gradient)):  # noqa: SIM110
            if not abs(gradient[index]) <= tol:
                return False
        return True
    shares, n_own = np.empty(n_rows, np.float64), len(by_column) // n_rows
    for output in range(n_outputs):
        first = output * (n_columns + 1)
        # Turning keeps a vector's length, which settles all but the last few steps.
        is_short = dot(gradient, first, gradient, first, n_columns) <= n_own * tol * tol
        if not (is_short and abs(gradient[first + n_columns]) <= tol):
            return False
        for row in range(n_rows):
            shares[row] = dot(mixing, row * n_columns, gradient, first, n_columns)
        for column in range(n_own):
            if not abs(dot(by_column, column * n_rows, shares, as_index(0), n_rows)) <= tol:
                return False
    return True
