"""The table's values, laid out once, and the kernel that each resample makes of them."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact
from tenfold.engines.svm.narrow import narrowed
from tenfold.engines.svm.space import Entries, Space, entries_of
from tenfold.engines.table import Columns, Declined, Table, scaled

_EPSILON = float(np.finfo(np.float64).eps)
_MOST_ROWS_REDUCED = 2048


class Features:
    """An RBF kernel ignores shifts, so its rows are measured from the table's origin."""

    def __init__(self, svc: Any, table: Table, tol: float) -> None:
        self._svc, self._table, self._tol = svc, table, tol
        n_rows, n_columns = table.matrix.shape
        self._zero = table.origin if svc.kernel == "rbf" else np.zeros(n_columns)
        self._offset = float(np.square(self._zero).sum())
        n_entries = np.count_nonzero(table.matrix != self._zero)
        self._is_wide = n_rows <= _MOST_ROWS_REDUCED and n_entries > 2 * n_rows**2
        self.learns_gamma = svc.kernel != "linear" and svc.gamma == "scale"
        self._first: tuple[float, Space] | None = None

    def space(self, counts: Ints, columns: Columns | None) -> Space:
        """The space of a resample. It is the same object as the first, if the kernel is."""
        if columns is None:
            gamma = float(self._gamma(counts, None))
            if self._first and math.isclose(gamma, self._first[0], rel_tol=1e-12):
                return self._first[1]
            entries = self._reduced if self._is_wide else self._entries
            weights = np.full(entries.n_columns, gamma)
            space = Space(self._svc, entries, weights, gamma * self._offset)
            self._first = self._first or (gamma, space)
            return space
        if not self._only_stretches(columns):
            table = self._table
            matrix = scaled(table.matrix, columns.terms, table.single)[:, columns.kept]
            table = Table(np.ascontiguousarray(matrix, float), False, table.target, table.classes)
            return Features(self._svc, table, self._tol).space(counts, None)
        gamma = self._gamma(counts, columns)
        offset = gamma * np.square((self._zero - columns.shift) * columns.factor).sum()
        if self._is_wide:
            entries = narrowed(self._centred, columns.factor)
            return Space(self._svc, entries, np.full(entries.n_columns, gamma), offset)
        return Space(self._svc, self._entries, gamma * np.square(columns.factor), offset)

    def stretches(self, rows: Ints, whole: Columns | None, each: Columns | None) -> Floats:
        """The log of each column's weight in the kernel without each row, over that with all.

        It is infinite where the kernel changes in some other way.
        """
        n_rows, n_columns = self._table.matrix.shape
        logs = np.zeros((len(rows), n_columns))
        if whole is not None and each is not None:
            if not self._only_stretches(whole):
                return logs + np.inf
            logs += 2 * np.log(each.factor / whole.factor)
        if self.learns_gamma:
            if each is None:
                moments = self._row_moments[:2]
                totals, own = moments.sum(axis=1)[:, None], moments[:, rows]
            else:
                gaps = self._table.matrix[rows] - self._zero
                totals, own = self._whole_moments[:, None], np.array([gaps, gaps * gaps])
            rest, everything = (totals - own) / (n_rows - 1), totals / n_rows
            before = self._scale_gamma(everything[0], everything[1], whole)
            logs += np.log(self._scale_gamma(rest[0], rest[1], each) / before)[:, None]
        logs[np.abs(logs) < 1e-12] = 0
        return logs if self._svc.kernel == "rbf" else np.where(logs == 0, 0, np.inf)

    @property
    def keeps_columns(self) -> bool:
        return not self._is_wide

    def _only_stretches(self, columns: Columns) -> bool:
        """Whether the kernel feels neither a scaler's shifts nor its rounding."""
        rounding = np.finfo(np.float32).eps if self._table.single else _EPSILON
        if self._svc.kernel != "rbf":
            return False
        gamma = 1 if isinstance(self._svc.gamma, str) else max(1, self._svc.gamma)
        largest = ((self._largest + np.abs(columns.shift)) * columns.factor).max()
        return bool(rounding * largest * math.sqrt(gamma) < self._tol / 50)

    def _gamma(self, counts: Ints, columns: Columns | None) -> Any:
        if self._svc.kernel == "linear":
            return 1.0
        if self._svc.gamma == "auto":
            return 1 / (len(self._zero) if columns is None else np.count_nonzero(columns.kept))
        if not self.learns_gamma:
            return float(self._svc.gamma)
        if columns is None:
            total, squares, n_train = np.einsum("mr,r->m", self._row_moments, counts).tolist()
            return self._scale_gamma(total / n_train, squares / n_train, None)
        means, squares = _column_moments(self._entries, counts) / counts.sum()
        return self._scale_gamma(means, squares, columns)

    def _scale_gamma(self, mean: Any, square: Any, columns: Columns | None) -> Any:
        """gamma="scale", from mean values and squares: of all cells, or by column if scaled."""
        n_columns = len(self._zero)
        if columns is not None:
            n_columns = int(np.count_nonzero(columns.kept))
            zeros = (self._zero - columns.shift) * columns.factor
            zeros = (zeros - zeros.sum(axis=-1, keepdims=True) / n_columns) * columns.kept
            mean, square = mean * columns.factor, square * np.square(columns.factor)
            square = (square + zeros * (2 * mean + zeros)).sum(axis=-1) / n_columns
            mean = mean.sum(axis=-1) / n_columns
        variance = square - mean * mean
        varies = variance > 1e-6 * square
        if not (varies is True or np.all(varies)):
            raise Declined("the training rows hardly vary")
        return 1 / (n_columns * variance)

    @cached_property
    def _entries(self) -> Entries:
        return entries_of(self._table.matrix - self._zero)

    @cached_property
    def _centred(self) -> Floats:
        return self._table.matrix - self._zero

    @cached_property
    def _reduced(self) -> Entries:
        return narrowed(self._centred, np.ones(len(self._zero)))

    @cached_property
    def _largest(self) -> Floats:
        return np.maximum(self._table.matrix.max(axis=0), -self._table.matrix.min(axis=0))

    @cached_property
    def _row_moments(self) -> Floats:
        """Each row's mean, mean square and 1."""
        centred = self._table.matrix - self._table.origin.mean()
        sums = [centred.sum(axis=1), np.einsum("ij,ij->i", centred, centred)]
        return np.array([*np.divide(sums, centred.shape[1]), np.ones(len(centred))])

    @cached_property
    def _whole_moments(self) -> Floats:
        return _column_moments(self._entries, np.ones(len(self._table.matrix), dtype=np.intp))


@exact
def _column_moments(entries: Entries, counts: Ints) -> Floats:
    starts, columns, values, n_columns = entries
    totals = np.zeros((2, n_columns))
    for row in range(len(counts)):
        if counts[row]:
            for at in range(starts[row], starts[row + 1]):
                weighted = counts[row] * values[at]
                totals[0, columns[at]] += weighted
                totals[1, columns[at]] += weighted * values[at]
    return totals
