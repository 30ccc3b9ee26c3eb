"""The kernel that one resample's SVC would use, and the precision that it needs."""

import math
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.svm.kernel import RBF, Points, in_single_precision, make_points
from tenfold.engines.table import Columns, Declined, Table, scaled

_ROUNDING = float(np.finfo(np.float32).eps)
# scikit-learn stores kernel values in single precision. Past this much error in decision values,
# its answer depends on its path through that rounding.
_MOST_ROUNDING_ERROR = 0.05
_FARTHEST_FROM_ZERO = _ROUNDING / float(np.finfo(np.float64).eps)
_UNSCALED = "the fit depends on rounding, as it can on unscaled columns"


class Features:
    """The table under one preprocessing, with the row sums from which gamma="scale" follows."""

    def __init__(self, table: Table, columns: Columns | None) -> None:
        self.matrix, self.origin = table.matrix, table.origin
        if columns is not None:
            self.matrix, self.origin = (
                np.ascontiguousarray(
                    scaled(values, columns.terms, table.single)[..., columns.kept],
                    dtype=np.float64,
                )
                for values in (table.matrix, table.origin)
            )
        centred = self.matrix - self.origin.mean()
        self._sums, self._squares = centred.sum(axis=1), np.einsum("ij,ij->i", centred, centred)

    def gamma(self, svc: Any, counts: Ints) -> float:
        n_columns = self.matrix.shape[1]
        if svc.kernel == "linear":
            return 1.0
        if svc.gamma == "auto":
            return 1 / n_columns
        if svc.gamma != "scale":
            return float(svc.gamma)
        n_cells = counts.sum() * n_columns
        mean_square = (counts * self._squares).sum() / n_cells
        variance = mean_square - ((counts * self._sums).sum() / n_cells) ** 2
        if not variance > 1e-6 * mean_square:
            raise Declined("the training rows hardly vary")
        return float(1 / (n_columns * variance))


class Space:
    """All rows, as points of one kernel."""

    def __init__(self, svc: Any, features: Features, gamma: float) -> None:
        self.gamma = gamma
        if svc.kernel == "rbf":
            # scikit-learn expands distances about zero, where columns far from it lose digits.
            if gamma * np.square(features.origin).sum() > _FARTHEST_FROM_ZERO:
                raise Declined(_UNSCALED)
            self.exact = make_points(features.matrix - features.origin, math.sqrt(gamma), RBF, 0.0)
            # A squared distance is the small difference of two norms, so it has their rounding.
            self._sizes = np.ones(len(features.matrix))
            self._single_sizes = 1 + 2 * self.exact.norms
        else:
            degree, coef0 = (
                (1, 0.0) if svc.kernel == "linear" else (int(svc.degree), float(svc.coef0))
            )
            self.exact = make_points(features.matrix, math.sqrt(gamma), degree, coef0)
            with np.errstate(over="ignore"):
                self._sizes = (self.exact.norms + abs(coef0)) ** degree
            self._single_sizes = (1 + degree) * self._sizes
        if not self._single_sizes.max() < 1e30:
            raise Declined("the kernel's values are too large for single precision")
        self._single = in_single_precision(self.exact)

    def points(self, rows: Ints, bounds: Floats, tol: float) -> Points:
        """In single precision, if the rounding that this adds to a decision is well under `tol`.

        In double precision, training rounds each finished kernel value as scikit-learn does.
        """
        error = _rounding_error(self._single_sizes[rows], bounds)
        if error < tol / 2:
            return self._single
        if _rounding_error(self._sizes[rows], bounds) > _MOST_ROUNDING_ERROR or (
            error * _ROUNDING**1.25 > tol
        ):
            raise Declined(_UNSCALED)
        return self.exact


def _rounding_error(sizes: Floats, bounds: Floats) -> float:
    """Of a typical decision value, if every coefficient is at its bound and errors are random."""
    return _ROUNDING / 2 * math.sqrt(sizes.mean() * (sizes * bounds * bounds).sum())
