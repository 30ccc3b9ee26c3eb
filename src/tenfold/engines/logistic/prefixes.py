"""The first few ranked columns of a wide table, whose rows' products grow along the ranking."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.logistic.design import lay_out
from tenfold.engines.logistic.path import LogisticPath
from tenfold.engines.logistic.views import View, repays_turning, scaling_of, turned_view
from tenfold.engines.selection.prefixes import Ask, Prefixes
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, central_values


class LogisticPrefixes(Prefixes):
    """L-BFGS takes the same steps with the columns in any order, so they stay in the ranking's."""

    def prepare(self) -> None:
        if not repays_turning(*self.table.matrix.shape):
            raise Declined("the table is not wide")
        self._path = LogisticPath(self.finals, self.table, self.whole, self.n_threads)
        if (by_column := self._path.views.by_column) is None:
            raise Declined("the table is sparse")
        self._by_column = by_column

    def solve(self, fold: Fold, order: Ints, asks: Sequence[Ask]) -> list[Responses | Declined]:
        order = order[: asks[-1].size]
        seen = self._by_column.take(order, axis=0)
        if scaling := scaling_of(fold):
            shift, factor = scaling
            seen -= shift[order, None]
            seen *= factor[order, None]
        answers: list[Responses | Declined] = []
        products, n_added = np.zeros((seen.shape[1], seen.shape[1])), 0
        for size, alike in groupby(asks, lambda ask: ask.size):
            added, n_added = seen[n_added:size], size
            products += added.T @ added
            view_within = partial(_view, seen[:size], products)
            answers += self._path.solve_on(fold, [ask.setting for ask in alike], view_within)
        return answers


def _view(by_column: Floats, products: Floats, longest: float) -> View:
    n_columns, n_rows = by_column.shape
    if repays_turning(n_rows, n_columns) and (turned := turned_view(by_column, products, longest)):
        return turned
    matrix = np.ascontiguousarray(by_column.T)
    origin = central_values(matrix)
    return View(lay_out(matrix, origin), origin, np.ones(n_columns))
