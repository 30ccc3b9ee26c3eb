"""Several settings of one estimator on one table, as in a grid."""

from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from tenfold.core.arrays import Mask
from tenfold.core.resample import Resample
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold, LeftOut, Table
from tenfold.engines.work import Finals, attempt


class Path:
    """A solver for each setting. A family names a subclass in `Solver.path` to share more.

    Settings are known by their place in `finals.estimators`, and any of their parameters may
    differ. A setting's answer may depend on which others are asked for, within the family's
    agreement, but as a `Solver`'s on nothing else. One that is declined does not stop the rest.
    """

    def __init__(self, finals: Finals, table: Table, whole: Fold, n_threads: int) -> None:
        self.finals, self.table, self.whole, self.n_threads = finals, table, whole, n_threads
        self.prepare()

    def prepare(self) -> None:
        """The shared work. Raises `Declined` if no setting can be solved."""
        self.solvers = [attempt(self.start, estimator) for estimator in self.finals.estimators]
        if isinstance(first := self.solvers[0], Declined) and not self._working:
            raise first

    def start(self, estimator: Any) -> Solver:
        """A prepared solver for this estimator alone."""
        wanted = self.finals.request.responses
        solver = self.finals.family(estimator, self.table, wanted, self.n_threads)
        solver.prepare(self.whole)
        return solver

    def expect(self, batch: Sequence[Resample]) -> None:
        for solver in self._working:
            solver.expect(batch)

    def solve(
        self, fold: Fold, which: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Responses | Declined]:
        """As `Solver.solve` for each of `which`. Raising `Declined` declines them all."""
        return [
            solver
            if isinstance(solver := self.solvers[setting], Declined)
            else attempt(solver.solve, fold if seed == fold.seed else replace(fold, seed=seed))
            for setting, seed in zip(which, seeds, strict=True)
        ]

    def solve_left_out(
        self, left_out: LeftOut, which: Sequence[int]
    ) -> Sequence[tuple[Responses, Mask] | Declined]:
        """As `Solver.solve_left_out` for each of `which`."""
        return [
            solver
            if isinstance(solver := self.solvers[setting], Declined)
            else attempt(solver.solve_left_out, left_out)
            for setting in which
        ]

    @property
    def _working(self) -> list[Solver]:
        return [solver for solver in self.solvers if isinstance(solver, Solver)]


def start_path(finals: Finals, table: Table, whole: Fold, n_threads: int) -> Path:
    name = finals.family.path if len(finals.estimators) > 1 else None
    return (resolve_name(name) if name else Path)(finals, table, whole, n_threads)
