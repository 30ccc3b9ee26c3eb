"""A grid of k and weights, from one search for the largest k."""

from collections.abc import Sequence

from tenfold.core.arrays import Mask
from tenfold.core.resample import Resample
from tenfold.engines.neighbors.poll import Setting
from tenfold.engines.neighbors.solver import NeighborsSolver
from tenfold.engines.path import Path
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, LeftOut


class NeighborsPath(Path):
    """The tie rule orders all rows, so the nearest k are the first of the nearest k + 1."""

    def prepare(self) -> None:
        estimators, n_rows = self.finals.estimators, len(self.table.matrix)
        self._settings = [Setting.of(estimator) for estimator in estimators]
        solver = self.start(max(estimators, key=lambda one: _within(one.n_neighbors, n_rows)))
        assert isinstance(solver, NeighborsSolver)
        self._solver = solver

    def expect(self, batch: Sequence[Resample]) -> None:
        if batch and (k := max(_within(one.k, batch[0].n_train) for one in self._settings)):
            self._solver.expect_up_to(k, batch)

    def solve(
        self, fold: Fold, which: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Responses | Declined]:
        return self._solver.solve_each(fold, tuple(self._settings[at] for at in which))

    def solve_left_out(
        self, left_out: LeftOut, which: Sequence[int]
    ) -> Sequence[tuple[Responses, Mask] | Declined]:
        return self._solver.solve_each_left_out(left_out, tuple(self._settings[at] for at in which))


def _within(k: int, n_rows: int) -> int:
    """A k that will be declined must not lengthen the search for the others."""
    return k if k <= n_rows else 0
