"""SVC on the first few ranked columns of a wide table: rows' products grow along the ranking."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import exact
from tenfold.engines.selection.prefixes import Ask, Prefixes
from tenfold.engines.solver import Responses
from tenfold.engines.svm.cells import is_wide
from tenfold.engines.svm.features import fixed_gamma, learns_gamma, scale_gamma
from tenfold.engines.svm.narrow import Products
from tenfold.engines.svm.settings import Settings
from tenfold.engines.svm.solver import SvmSolver
from tenfold.engines.svm.space import Entries, Space, entries_of
from tenfold.engines.table import Declined, Fold, Table, scaled


class SvmPrefixes(Prefixes):
    def prepare(self) -> None:
        n_rows, n_columns = self.table.matrix.shape
        if not is_wide(n_rows, n_rows * n_columns):
            raise Declined("the table is not wide")
        self._settings = Settings(self.finals, self.table, self.whole, self.n_threads, 1)
        if not any(self._settings.common.cells(svc).is_wide for svc in self.finals.estimators):
            raise Declined("the table is mostly zeros")
        self._kinds = {svc.kernel == "rbf" for svc in self.finals.estimators}

    def solve(self, fold: Fold, order: Ints, asks: Sequence[Ask]) -> Sequence[Responses | Declined]:
        prefix = _Prefix(self.table, fold, self._kinds)
        answers: list[Responses | Declined] = []
        for size, alike in groupby(asks, lambda ask: ask.size):
            prefix.extend(np.sort(order[prefix.size : size]))
            answers += self._settings.solve(fold, [ask.setting for ask in alike], prefix.space)
        return answers


class _Prefix:
    """The columns so far, as one resample scales them. `kinds` says which kernels are RBF."""

    def __init__(self, table: Table, fold: Fold, kinds: set[bool]) -> None:
        self._matrix, self.size = table.matrix, 0
        if fold.columns is not None:
            self._matrix = np.asarray(scaled(table.matrix, fold.columns.terms, table.single), float)
        self._rows = {is_rbf: _Rows(len(table.matrix)) for is_rbf in kinds}
        self._shares = fold.counts / fold.counts.sum()
        self._moments = np.zeros(4)

    def extend(self, places: Ints) -> None:
        centred = np.empty((len(self._matrix), len(places)))
        _centre(self._matrix, places, self._shares, centred, self.size, self._moments)
        self.size += len(places)
        for is_rbf, rows in self._rows.items():
            rows.extend(centred if is_rbf else self._matrix.take(places, axis=1))

    def space(self, solver: SvmSolver) -> Space:
        svc, (_, total, squares, offset) = solver.estimator, self._moments.tolist()
        if learns_gamma(svc):
            gamma = scale_gamma(total / self.size, squares / self.size, self.size)
        else:
            gamma = fixed_gamma(svc, self.size)
        entries = self._rows[is_rbf := svc.kernel == "rbf"].entries()
        return Space(svc, entries, np.full(entries.n_columns, gamma), gamma * offset * is_rbf)


class _Rows:
    """Rows that grow by blocks of columns. Once they are wide, only their products are kept."""

    def __init__(self, n_rows: int) -> None:
        self._narrow: Floats = np.empty((n_rows, 0))
        self._products: Products | None = None
        self._entries: Entries | None = None

    def extend(self, block: Floats) -> None:
        self._entries = None
        if self._products is None:
            self._narrow = block = np.hstack([self._narrow, block])
            if not is_wide(len(block), block.size):
                return
            self._products = Products(len(block))
        self._products.add(block, np.ones(block.shape[1]))

    def entries(self) -> Entries:
        if self._entries is None:
            self._entries = self._products.entries() if self._products else entries_of(self._narrow)
        return self._entries


@exact
def _centre(
    matrix: Floats, places: Ints, shares: Floats, centred: Floats, n_before: int, moments: Floats
) -> None:
    """These columns less their means in the training rows, of which each row has a share.

    `moments` has a typical value; over all columns so far, the sums of the means and of the mean
    squares about that value; and the sum of the squared means.
    """
    means, variances = np.zeros(len(places)), np.zeros(len(places))
    for row in range(len(matrix)):
        for at in range(len(places)):
            centred[row, at] = matrix[row, np.uint64(places[at])]
            means[at] += shares[row] * centred[row, at]
    for row in range(len(matrix)):
        for at in range(len(places)):
            centred[row, at] -= means[at]
            variances[at] += shares[row] * centred[row, at] * centred[row, at]
    if not n_before:
        moments[0] = means[0]
    for at in range(len(places)):
        gap = means[at] - moments[0]
        moments[1] += gap
        moments[2] += variances[at] + gap * gap
        moments[3] += means[at] * means[at]
