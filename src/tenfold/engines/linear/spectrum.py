"""Ridge systems under many penalties: a penalty only adds to each eigenvalue."""

import numpy as np

from tenfold.core.arrays import Floats, Mask

# Below either, a Cholesky factor for each penalty costs less.
_LEAST_PENALTIES, _LEAST_SIZE = 20, 16
# Every eigenvalue has the rounding error of the largest, whatever the scales of the columns.
_LEAST_SHARE = 1e-6


def repays(size: int, n_penalties: int) -> bool:
    return n_penalties >= _LEAST_PENALTIES and size >= _LEAST_SIZE


class Spectrum:
    """Of a stack of symmetric matrices."""

    def __init__(self, squares: Floats) -> None:
        self._values, self._vectors = np.linalg.eigh(squares)

    def suits(self, penalties: Floats, least_pivot: float) -> Mask:
        """The penalties that leave every system well conditioned.

        Pivots and diagonal entries lie among the eigenvalues, so Cholesky's method would accept it.
        """
        smallest, largest = self._values[:, :1] + penalties, self._values[:, -1:] + penalties
        return np.all(smallest > max(least_pivot, _LEAST_SHARE) * largest, axis=0)

    def solve(self, sides: Floats, penalties: Floats) -> Floats:
        """By system, penalty, side and unknown."""
        shrunk = (sides @ self._vectors)[:, None] * self._shrinkage(penalties)[:, :, None]
        flat = shrunk.reshape(len(sides), -1, sides.shape[2])
        return (flat @ self._vectors.transpose(0, 2, 1)).reshape(shrunk.shape)

    def through_inverse(self, left: Floats, right: Floats, penalties: Floats) -> Floats:
        """For a stack of one: left × inverse × right, by penalty and pair of rows."""
        (vectors,) = self._vectors
        return self._shrinkage(penalties)[0] @ ((left @ vectors) * (right @ vectors)).T

    def _shrinkage(self, penalties: Floats) -> Floats:
        return 1 / (self._values[:, None] + penalties[:, None])
