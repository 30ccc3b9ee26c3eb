"""The kernel that each resample makes of the table's values."""

import math
from threading import Lock
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.svm.cells import Cells
from tenfold.engines.svm.space import Space
from tenfold.engines.table import Columns, Declined, Fold, Table, scaled

_EPSILON = float(np.finfo(np.float64).eps)


class Features:
    def __init__(self, svc: Any, cells: Cells, tol: float) -> None:
        self._svc, self._cells, self._tol = svc, cells, tol
        self._table, self._zero = cells.table, cells.zero
        self.learns_gamma = learns_gamma(svc)
        self._whole: tuple[float, Space] | None = None
        self._lock = Lock()

    def whole_space(self, whole: Fold) -> Space:
        """It is kept, so that resamples with the same kernel share its points."""
        with self._lock:
            if self._whole is None:
                gamma = (
                    float(self._gamma(whole.counts, None)) if whole.columns is None else math.nan
                )
                self._whole = gamma, self.space(whole.counts, whole.columns)
        return self._whole[1]

    def space(self, counts: Ints, columns: Columns | None) -> Space:
        """The space of a resample. It is the same object as the whole's, if the kernel is."""
        if columns is None:
            gamma = float(self._gamma(counts, None))
            if self._whole and math.isclose(gamma, self._whole[0], rel_tol=1e-12):
                return self._whole[1]
            entries = self._cells.reduced if self._cells.is_wide else self._cells.entries
            weights = np.full(entries.n_columns, gamma)
            return Space(self._svc, entries, weights, gamma * self._cells.offset)
        if not self._only_stretches(columns):
            table = self._table
            matrix = scaled(table.matrix, columns.terms, table.single)[:, columns.kept]
            table = Table(np.ascontiguousarray(matrix, float), False, table.target, table.classes)
            return Features(self._svc, Cells(table, self._svc.kernel == "rbf"), self._tol).space(
                counts, None
            )
        gamma = self._gamma(counts, columns)
        offset = gamma * np.square((self._zero - columns.shift) * columns.factor).sum()
        if self._cells.is_wide:
            entries = self._cells.reduced_behind(columns)
            return Space(self._svc, entries, np.full(entries.n_columns, gamma), offset)
        return Space(self._svc, self._cells.entries, gamma * np.square(columns.factor), offset)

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
                moments = self._cells.row_moments[:2]
                totals, own = moments.sum(axis=1)[:, None], moments[:, rows]
            else:
                gaps = self._table.matrix[rows] - self._zero
                totals, own = self._cells.whole_moments[:, None], np.array([gaps, gaps * gaps])
            rest, everything = (totals - own) / (n_rows - 1), totals / n_rows
            before = self._scale_gamma(everything[0], everything[1], whole)
            logs += np.log(self._scale_gamma(rest[0], rest[1], each) / before)[:, None]
        logs[np.abs(logs) < 1e-12] = 0
        return logs if self._svc.kernel == "rbf" else np.where(logs == 0, 0, np.inf)

    @property
    def keeps_columns(self) -> bool:
        return not self._cells.is_wide

    def _only_stretches(self, columns: Columns) -> bool:
        """Whether the kernel feels neither a scaler's shifts nor its rounding."""
        rounding = np.finfo(np.float32).eps if self._table.single else _EPSILON
        if self._svc.kernel != "rbf":
            return False
        gamma = 1 if isinstance(self._svc.gamma, str) else max(1, self._svc.gamma)
        largest = ((self._cells.largest + np.abs(columns.shift)) * columns.factor).max()
        return bool(rounding * largest * math.sqrt(gamma) < self._tol / 50)

    def _gamma(self, counts: Ints, columns: Columns | None) -> Any:
        if not self.learns_gamma:
            n_columns = len(self._zero) if columns is None else np.count_nonzero(columns.kept)
            return fixed_gamma(self._svc, int(n_columns))
        if columns is None:
            total, squares, n_train = np.einsum("mr,r->m", self._cells.row_moments, counts).tolist()
            return self._scale_gamma(total / n_train, squares / n_train, None)
        means, squares = self._cells.column_moments(counts) / counts.sum()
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
        return scale_gamma(mean, square, n_columns)


def learns_gamma(svc: Any) -> bool:
    return bool(svc.kernel != "linear" and svc.gamma == "scale")


def fixed_gamma(svc: Any, n_columns: int) -> float:
    if svc.kernel == "linear":
        return 1.0
    return 1 / n_columns if svc.gamma == "auto" else float(svc.gamma)


def scale_gamma(mean: Any, square: Any, n_columns: int) -> Any:
    """From the mean and the mean square of all training cells."""
    variance = square - mean * mean
    varies = variance > 1e-6 * square
    if not (varies is True or np.all(varies)):
        raise Declined("the training rows hardly vary")
    return 1 / (n_columns * variance)
