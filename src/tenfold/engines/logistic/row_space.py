"""A wide table, turned so that it has no more columns than rows.

From zero, L-BFGS stays in the span of the rows, and its steps are the same in any orthonormal
basis. Only its stopping rule, on the largest entry of the gradient, needs the table's own columns.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tenfold.core.arrays import Floats
from tenfold.engines.jit import vectorized


class Basis(NamedTuple):
    """A turned vector is `by_column @ mixing @ vector` in the table's own columns."""

    by_column: Floats
    mixing: Floats


UNTURNED = Basis(np.empty((0, 0)), np.empty((0, 0)))


def turn(by_column: Floats, longest: float) -> tuple[Floats, Basis] | None:
    """The rows in a basis of their span; None if a row's squared length is over `longest`."""
    products = by_column.T @ by_column
    if not 0 < products.diagonal().max() <= longest:
        return None
    factor, pivots, rank, _ = lapack.dpstrf(products, lower=True)
    factor, order = np.tril(factor[:, :rank]), pivots - 1
    turned, mixing = np.empty(factor.shape), np.zeros(factor.shape)
    turned[order] = factor
    mixing[order[:rank]] = lapack.dtrtri(factor[:rank], lower=True)[0].T
    return turned, Basis(by_column, mixing)


@vectorized
def is_flat(basis: Basis, gradient: Floats, n_outputs: int, n_columns: int, tol: float) -> bool:
    """Whether the gradient is within `tol` for every intercept and every column of the table."""
    by_column, mixing = basis
    if not len(by_column):
        for index in range(len(gradient)):  # noqa: SIM110
            if not abs(gradient[index]) <= tol:
                return False
        return True
    shares = np.empty(len(mixing), np.float64)
    for output in range(n_outputs):
        first, squares = np.uintp(output * (n_columns + 1)), 0.0
        for column in range(np.uintp(n_columns)):
            squares += gradient[first + column] * gradient[first + column]
        # Turning keeps a vector's length, which settles all but the last few steps.
        if not (abs(gradient[first + np.uintp(n_columns)]) <= tol and squares <= len(by_column) * tol * tol):
            return False
        for row in range(len(mixing)):
            share = 0.0
            for column in range(np.uintp(n_columns)):
                share += mixing[row, column] * gradient[first + column]
            shares[row] = share
        for own in range(len(by_column)):
            entry = 0.0
            for row in range(len(shares)):
                entry += by_column[own, row] * shares[row]
            if not abs(entry) <= tol:
                return False
    return True
