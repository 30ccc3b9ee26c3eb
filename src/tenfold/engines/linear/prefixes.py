"""Linear fits on a wide table's best columns, which are centred and scaled once for all sizes."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.linear.path import LinearPath
from tenfold.engines.linear.solver import LinearSolver
from tenfold.engines.linear.wide import ByColumn
from tenfold.engines.selection.prefixes import Ask, Prefixes
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold


class LinearPrefixes(Prefixes):
    def prepare(self) -> None:
        n_rows, n_columns = self.table.matrix.shape
        if n_columns <= n_rows:
            raise Declined("resamples of a tall table can share its cross-products")
        self._path = LinearPath(self.finals, self.table, self.whole, self.n_threads)

    def solve(self, fold: Fold, order: Ints, asks: Sequence[Ask]) -> Sequence[Responses | Declined]:
        @cache
        def arrange(solver: LinearSolver) -> tuple[ByColumn, Floats]:
            sample = solver.wide.sample(solver.weigh(fold))
            arranged = solver.wide.by_column(sample, fold.columns, solver.width)
            return arranged, (self.table.matrix[fold.rows] - arranged.centre) * arranged.factor

        def solve(
            kept: Ints, solver: LinearSolver, penalties: Floats
        ) -> list[Responses | Declined]:
            arranged, points = arrange(solver)
            return solver.solve_columns(arranged.of(kept), points[:, kept], fold, penalties)

        answers: list[Responses | Declined] = []
        for size, alike in groupby(asks, lambda ask: ask.size):
            settings, kept = [ask.setting for ask in alike], np.sort(order[:size])
            answers += self._path.by_kind(settings, len(fold.rows), partial(solve, kept))
        return answers
