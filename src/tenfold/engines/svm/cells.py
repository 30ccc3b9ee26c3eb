"""The table's values, laid out once for every kernel that measures from the same zero."""

import threading
from functools import cached_property

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import exact
from tenfold.engines.svm.narrow import narrowed
from tenfold.engines.svm.space import Entries, entries_of
from tenfold.engines.table import Columns, Table

_MOST_ROWS_REDUCED = 2048


class Cells:
    """An RBF kernel ignores shifts, so its rows are measured from the table's origin."""

    def __init__(self, table: Table, is_rbf: bool) -> None:
        self.table = table
        n_rows, n_columns = table.matrix.shape
        self.zero = table.origin if is_rbf else np.zeros(n_columns)
        self.offset = float(np.square(self.zero).sum())
        self.n_entries = int(np.count_nonzero(table.matrix != self.zero))
        self.is_wide = is_wide(n_rows, self.n_entries)
        self._latest = threading.local()

    @cached_property
    def entries(self) -> Entries:
        return entries_of(self.table.matrix - self.zero)

    @cached_property
    def reduced(self) -> Entries:
        return narrowed(self._centred, np.ones(len(self.zero)))

    def reduced_behind(self, columns: Columns) -> Entries:
        """Each thread keeps its latest, which serves every gamma of a grid."""
        latest = self._latest
        if getattr(latest, "columns", None) is not columns:
            latest.columns, latest.entries = columns, narrowed(self._centred, columns.factor)
        return latest.entries

    @cached_property
    def largest(self) -> Floats:
        return np.maximum(self.table.matrix.max(axis=0), -self.table.matrix.min(axis=0))

    @cached_property
    def row_moments(self) -> Floats:
        """Each row's mean, mean square and 1."""
        centred = self.table.matrix - self.table.origin.mean()
        sums = [centred.sum(axis=1), np.einsum("ij,ij->i", centred, centred)]
        return np.array([*np.divide(sums, centred.shape[1]), np.ones(len(centred))])

    def column_moments(self, counts: Ints) -> Floats:
        """Each column's sum and sum of squares."""
        return _column_moments(self.entries, counts)

    @cached_property
    def whole_moments(self) -> Floats:
        return self.column_moments(np.ones(len(self.table.matrix), dtype=np.intp))

    @cached_property
    def _centred(self) -> Floats:
        return self.table.matrix - self.zero


def is_wide(n_rows: int, n_entries: int) -> bool:
    """Whether it pays to rewrite the rows in no more columns than there are rows."""
    return n_rows <= _MOST_ROWS_REDUCED and n_entries > 2 * n_rows**2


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
