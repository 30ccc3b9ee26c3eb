"""The kernel that one resample's SVC would use, and the precision that it needs."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.svm.kernel import RBF, REACH, Points, fill_points
from tenfold.engines.svm.workspace import Workspace
from tenfold.engines.table import Declined

_ROUNDING, _FINE_ROUNDING = float(np.finfo(np.float32).eps), float(np.finfo(np.float64).eps)
# scikit-learn stores kernel values in single precision. Past this much error in decision values,
# its answer depends on its path through that rounding.
_MOST_ROUNDING_ERROR = 0.05
# Steps in single precision add about this much error, so far smaller decision values need double.
_STEP_ERROR, _SMALLEST_SCALE = 1e-5, 0.02
_ROWS_SAMPLED, _ERRORS_SAMPLED, _FEW_ROWS = 64, 256, 1000
_SCATTERED = 30 * REACH
_NO_COLUMN = np.empty(0)
_UNSCALED = "the fit depends on rounding, as it can on unscaled columns"


class Entries(NamedTuple):
    """A matrix's non-zero values, row by row."""

    starts: Array
    columns: Array
    values: Floats
    n_columns: int


def entries_of(matrix: Floats) -> Entries:
    n_columns, places = matrix.shape[1], (matrix != 0).ravel().nonzero()[0]
    starts = places.searchsorted(np.arange(0, matrix.size + 1, n_columns)).view(np.uint64)
    columns = (places - places // n_columns * n_columns).astype(np.uint32)
    return Entries(starts, columns, matrix.take(places), n_columns)


class Space:
    """All rows, as points of one kernel.

    `weights` has gamma × the square of each column's factor. `offset` is the squared distance,
    so weighted, from scikit-learn's zero to that of the entries.
    """

    def __init__(self, svc: Any, entries: Entries, weights: Floats, offset: float) -> None:
        self._svc, self._entries, self._weights, self._offset = svc, entries, weights, offset
        self._degree, self._coef0 = RBF if svc.kernel == "rbf" else 1, 0.0
        if svc.kernel == "poly":
            self._degree, self._coef0 = int(svc.degree), float(svc.coef0)
        self._is_far = offset * _FINE_ROUNDING > _ROUNDING
        self._by_type: dict[str, Points] = {}
        self._largest: dict[str, float] = {}

    def stretched(self, factors: Floats | float) -> "Space":
        return Space(self._svc, self._entries, self._weights * factors, self._offset)

    def in_type(self, dtype: str) -> Points:
        if dtype not in self._by_type:
            starts, columns, unscaled, n_columns = self._entries
            values, norms = np.empty(len(unscaled), dtype), np.empty(len(starts) - 1, dtype)
            points = Points(
                starts, columns, values, norms, n_columns, self._degree, self._coef0, _NO_COLUMN
            )
            unit = math.log(2) if self._degree == RBF else 1
            self._largest[dtype] = fill_points(points, unscaled, np.sqrt(self._weights / unit))
            if dtype == "d" and self._degree == RBF and norms.mean() > _SCATTERED**2:
                points = points._replace(along=_scattering_column(points))
            self._by_type[dtype] = points
        return self._by_type[dtype]

    def points(
        self, labels: Ints, bounds: Floats, tol: float, likely: Floats | None = None
    ) -> Points:
        """In single precision, if the rounding that this adds to a decision is well under `tol`.

        In double precision, training rounds each finished kernel value as scikit-learn does.
        `likely` has the sizes that the coefficients will have, if not those of their bounds.
        """
        if self.suits_single(labels, bounds, tol, bounds if likely is None else likely):
            return self.in_type("f")
        points = self.in_type("d")
        with np.errstate(over="ignore"):
            sizes = self._single_sizes(points)
        if not sizes.max() < 1e30:
            raise Declined("the kernel's values are too large for single precision")
        if _rounding_error(diagonal(points), labels, bounds) > _MOST_ROUNDING_ERROR:
            raise Declined(_UNSCALED)
        if self._is_far or _rounding_error(sizes, labels, bounds) * _ROUNDING**1.25 > tol:
            # scikit-learn expands distances about zero, where columns far from it lose digits.
            # That is harmless if few rows are near enough to one another to feel it.
            lost = _FINE_ROUNDING * (self._offset + points.norms.mean()) * max(1, bounds.max())
            if self._degree != RBF or not lost * math.sqrt(self._n_neighbours) < tol / 4:
                raise Declined(_UNSCALED)
        return points

    def suits_single(self, labels: Ints, bounds: Floats, tol: float, likely: Floats) -> bool:
        if not tol > 2 * _STEP_ERROR or self._is_far:
            return False
        points, most = self.in_type("f"), tol / 2 - _STEP_ERROR
        largest, least = self._largest["f"], _SMALLEST_SCALE * _ROUNDING
        if not largest < 1e30 ** (1 / abs(self._degree)) - self._coef0:
            return False
        is_few = len(bounds) <= _FEW_ROWS
        if self._degree == RBF and is_few and likely is bounds:
            # On a small table, crude limits on the error save much of a resample's time.
            error = _ROUNDING / 2 * math.sqrt(bounds.dot(bounds))
            if least * math.sqrt(len(bounds)) < error < most / (1 + 2 * largest):
                return True
        sizes = self._single_sizes(points)
        if not least < (error := _rounding_error(sizes, labels, bounds)):
            return False
        if (error if likely is bounds else _rounding_error(sizes, labels, likely)) < most:
            return True
        return self._degree == RBF and not is_few and self._sampled_error(sizes, likely) < most

    def _sampled_error(self, sizes: Floats, coefficients: Floats) -> float:
        """An RBF value's error is in proportion to the value, so distant rows add next to none."""
        rows, weights = np.arange(len(sizes)), sizes * np.square(coefficients)
        sample = rows[:: max(1, len(rows) // _ERRORS_SAMPLED)].copy()
        squares = Workspace(1).expansion(self.stretched(2.0).in_type("f"), rows, weights, sample)
        # A sample can miss the few far rows whose own terms outweigh all others.
        variance = (sizes[sample] * squares).mean() + (sizes * weights).mean()
        return _ROUNDING / 2 * math.sqrt(variance)

    def _single_sizes(self, points: Points) -> Floats:
        if self._degree == RBF:
            # A squared distance is the small difference of two norms, so it has their rounding.
            return 1 + np.multiply(points.norms, 2 * math.log(2), dtype=np.float64)
        return (1 + self._degree) * diagonal(points)

    @cached_property
    def _n_neighbours(self) -> float:
        rows = np.arange(len(self._entries.starts) - 1)
        sample = rows[:: max(1, len(rows) // _ROWS_SAMPLED)].copy()
        return Workspace(1).expansion(self.in_type("d"), rows, np.ones(len(rows)), sample).mean()


def diagonal(points: Points) -> Floats:
    """Each row's kernel value with itself."""
    if points.degree == RBF:
        return np.ones(len(points.norms))
    return np.add(points.norms, points.coef0, dtype=np.float64) ** points.degree


def _scattering_column(points: Points) -> Floats:
    is_widest = points.columns == np.bincount(points.columns, np.log1p(abs(points.values))).argmax()
    along = np.zeros(len(points.norms))
    rows = points.starts.astype(np.intp).searchsorted(np.flatnonzero(is_widest), side="right") - 1
    along[rows] = points.values[is_widest]
    return along if np.median(np.abs(along)) > _SCATTERED else _NO_COLUMN


def _rounding_error(sizes: Floats, labels: Ints, bounds: Floats) -> float:
    """Of a typical decision value, if every coefficient is at its bound and errors are random."""
    by_class = sorted(np.bincount(labels, sizes * bounds * bounds).tolist())
    return _ROUNDING / 2 * math.sqrt(float(sizes.sum()) / len(sizes) * sum(by_class[-2:]))
