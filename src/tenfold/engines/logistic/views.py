"""One table as a descent reads it: behind a resample's scaler, and turned if it is wide."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.logistic.design import Design, all_dense, lay_out
from tenfold.engines.logistic.row_space import UNTURNED, Basis, turn
from tenfold.engines.table import Fold, Table

# With more rows, or fewer columns for each, turning a table costs more than it saves.
_MOST_ROWS_TURNED, _LEAST_COLUMNS_PER_ROW = 400, 2

# The shift and factor of each column.
Scaling = tuple[Floats, Floats] | None


class View(NamedTuple):
    """`longest_turned` is the squared length of the longest row, or 0 if none was turned."""

    design: Design
    offset: Floats
    factor: Floats
    basis: Basis = UNTURNED
    longest_turned: float = 0.0


class Views:
    """It holds nothing of an estimator, so all of a grid can share it."""

    def __init__(self, table: Table, whole: Fold) -> None:
        self.table, self._whole = table, whole
        self.design = lay_out(table.matrix, table.origin)
        self.by_column = None
        if repays_turning(len(table.matrix), self.design.n_dense):
            self.by_column = np.ascontiguousarray(table.matrix.T)
        weights = whole.sample_weights
        self.heaviest = 1.0 if weights is None else weights.max(initial=1.0)
        self._unscaled = View(self.design, table.origin, np.ones(len(table.origin)))

    def behind(self, scaling: Scaling, longest: float) -> View:
        """Turned where that pays, unless a row's squared length is over `longest`."""
        if scaling is None:
            turned = self._unscaled_turned
            return turned if turned and turned.longest_turned <= longest else self._unscaled
        shift, factor = scaling
        if self.by_column is not None and longest:
            seen = self.by_column - shift[:, None]
            seen *= factor[:, None]
            if turned := turned_view(seen, seen.T @ seen, longest):
                return turned
        return View(self.design, self.table.origin - shift, factor)

    @cached_property
    def largest_column(self) -> float:
        """The root mean square of the largest column, as the model sees it."""
        seen = self.table.as_seen(self._whole.columns)
        return float(np.sqrt(np.einsum("ij,ij->j", seen, seen).max() / len(seen)))

    @cached_property
    def _unscaled_turned(self) -> View | None:
        seen = self.by_column
        return None if seen is None else turned_view(seen, seen.T @ seen, np.inf)


def repays_turning(n_rows: int, n_columns: int) -> bool:
    return n_rows <= min(_MOST_ROWS_TURNED, n_columns / _LEAST_COLUMNS_PER_ROW)


def scaling_of(fold: Fold) -> Scaling:
    return None if fold.columns is None else (fold.columns.shift, fold.columns.factor)


def turned_view(by_column: Floats, products: Floats, longest: float) -> View | None:
    """As `turn` takes its arguments. None if a row's squared length is over `longest`."""
    length = float(products.diagonal().max())
    if not 0 < length <= longest:
        return None
    rows, basis = turn(by_column, products)
    origin = np.zeros(rows.shape[1])
    return View(all_dense(rows, origin), origin, origin + 1, basis, length)
