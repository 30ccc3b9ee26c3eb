"""The distinct values of many columns, found with one sort."""

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.screening.table import Cells


class Levels:
    """Levels are numbered through all columns, by rising value, with a column's missing last."""

    def __init__(self, cells: Cells) -> None:
        self.n_columns, self.n_rows = cells.values.shape
        self.is_text = cells.is_text
        # Infinity is never a value here, and unlike NaN it equals itself and sorts quickly.
        values = np.where(np.isnan(cells.values), np.inf, cells.values)
        self.sorted_rows = np.argsort(values, axis=1)
        ordered = np.take_along_axis(values, self.sorted_rows, axis=1)
        is_first = np.ones(values.shape, dtype=bool)
        is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        self.start = np.flatnonzero(is_first)
        self.size = np.diff(self.start, append=values.size)
        self.value = ordered.ravel()[self.start]
        self.is_missing = self.value == np.inf
        self.per_column = is_first.sum(axis=1)
        self.column = np.repeat(np.arange(self.n_columns), self.per_column)

    def spread(self, per_level: Array) -> Array:
        """A level's number for each of its cells, laid out like `sorted_rows`."""
        return np.repeat(per_level, self.size).reshape(self.sorted_rows.shape)

    def sum_by_column(self, per_level: Array) -> Floats:
        return np.add.reduceat(per_level, np.cumsum(self.per_column) - self.per_column, dtype=float)

    def sorted_ranks(self) -> Floats:
        """Ranks from 0, with ties averaged."""
        return self.spread(self.start - self.column * self.n_rows + (self.size - 1) / 2)


def ranks(values: Floats) -> Floats:
    levels = Levels(Cells(values, np.zeros(len(values), dtype=bool)))
    result = np.empty(values.shape)
    np.put_along_axis(result, levels.sorted_rows, levels.sorted_ranks(), axis=1)
    return result
