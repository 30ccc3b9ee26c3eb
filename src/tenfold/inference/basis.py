"""Which coefficients of a fit with no penalty the rows can settle."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.errors import InputError
from tenfold.resampling.drawing import Drawing

_DEPENDENT, _NULL = 1e-6, 1e-9
# A direction that is spread over more units than this is in every resample.
_MANY_UNITS = 30


class Basis:
    """Orthonormal `columns` that span the design.

    `coefficients` has, for each of them, the intercept and the slopes that give it.
    """

    def __init__(self, matrix: Floats, names: Sequence[str], has_intercept: bool) -> None:
        n_rows, size = len(matrix), matrix.shape[1] + has_intercept
        if n_rows <= size:
            raise InputError(
                f"{n_rows:,} rows are too few for {size:,} coefficients with no penalty; use ridge "
                "or lasso."
            )
        centre = matrix[0] * has_intercept
        design = np.column_stack([np.ones((n_rows, int(has_intercept))), matrix - centre])
        lengths = np.linalg.norm(design, axis=0)
        self.columns, triangle = np.linalg.qr(design / np.where(lengths, lengths, 1))
        if len(repeated := np.flatnonzero(np.abs(triangle.diagonal()) < _DEPENDENT)):
            raise InputError(
                f"Column {names[repeated[0] - has_intercept]!r} is constant or follows from the "
                "columns before it, so the data cannot settle its coefficient; leave it out, or "
                "use ridge."
            )
        found = solve_triangular(triangle, np.eye(size)).T / lengths
        self.coefficients = np.pad(found, ((0, 0), (1 - has_intercept, 0)))
        self.coefficients[:, 0] -= self.coefficients[:, 1:] @ centre
        self.leverages: Floats = np.einsum("ij,ij->i", self.columns, self.columns)

    def moved_by(self, directions: Floats, least_share: float) -> Mask:
        """The coefficients with more than this share of their variance along these directions."""
        along = np.square(directions @ self.coefficients).sum(axis=0)
        return along > least_share * np.square(self.coefficients).sum(axis=0)

    def resting_on_one_unit(self, groups: Ints | None) -> Mask:
        """A row or group that fits itself has no residual, so its noise cannot be seen."""
        units = np.arange(len(self.leverages)) if groups is None else groups
        directions = [np.empty((0, self.columns.shape[1]))]
        for unit in np.flatnonzero(np.bincount(units, self.leverages) > 1 - _NULL):
            _, sizes, own = np.linalg.svd(self.columns[units == unit], full_matrices=False)
            directions.append(own[sizes > 1 - _NULL])
        return self.moved_by(np.vstack(directions), 0.01)


class Gaps:
    """Finds the coefficients that a resample leaves open. Only rows of high leverage can matter."""

    def __init__(self, basis: Basis, drawing: Drawing) -> None:
        leverages = basis.leverages
        if drawing.groups is not None:
            leverages = np.bincount(drawing.groups, leverages)[drawing.groups].astype(np.float64)
        run = drawing.blocks.longest if drawing.blocks else 1
        self._basis, self._rows = basis, np.flatnonzero(leverages * _MANY_UNITS * run > 1)

    def left_open(self, drawn: Ints) -> Mask:
        is_missed = np.ones(len(self._basis.columns), dtype=bool)
        is_missed[drawn if len(self._rows) else slice(None)] = False
        missed = self._basis.columns[self._rows[is_missed[self._rows]]]
        directions = missed[:0]
        if np.square(missed).sum() > 1 - _NULL:
            sizes, vectors = np.linalg.eigh(missed.T @ missed)
            directions = vectors.T[sizes > 1 - _NULL]
        return self._basis.moved_by(directions, _NULL)
