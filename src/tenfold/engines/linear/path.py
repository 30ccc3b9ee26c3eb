"""A grid of linear models: settings that differ only in their penalties are solved as one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.engines.linear.solver import LinearSolver
from tenfold.engines.path import Path
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, LeftOut
from tenfold.engines.work import attempt

Answer = TypeVar("Answer")

# Of the slopes and predictions that one call holds.
_MOST_NUMBERS = 4_000_000


class LinearPath(Path):
    """`solvers` has one for each kind of setting, which is given the penalties of all that kind."""

    def prepare(self) -> None:
        family, estimators = cast(type[LinearSolver], self.finals.family), self.finals.estimators
        self._penalties = np.array(list(map(family.penalties_of, estimators)), dtype=np.float64)
        self._kinds = list(map(family.kind_of, estimators))
        examples = dict(zip(self._kinds, estimators, strict=True))
        self.solvers = [attempt(self.start, example) for example in examples.values()]
        self._solver_of = dict(zip(examples, self.solvers, strict=True))
        if isinstance(first := self.solvers[0], Declined) and not self._working:
            raise first

    def solve(
        self, fold: Fold, which: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Responses | Declined]:
        return self.by_kind(
            which, len(fold.rows), lambda solver, penalties: solver.solve_each(fold, penalties)
        )

    def solve_left_out(
        self, left_out: LeftOut, which: Sequence[int]
    ) -> Sequence[tuple[Responses, Mask] | Declined]:
        return self.by_kind(
            which,
            len(left_out.rows),
            lambda solver, penalties: solver.solve_each_left_out(left_out, penalties),
        )

    def by_kind(
        self,
        which: Sequence[int],
        n_rows: int,
        solve: Callable[[LinearSolver, Floats], Sequence[Answer | Declined]],
    ) -> list[Answer | Declined]:
        """An answer for each of `which`, from `solve` on a solver and some of its penalties."""
        asked, answers = defaultdict[str, list[int]](list), dict[int, Answer | Declined]()
        for setting in which:
            asked[self._kinds[setting]].append(setting)
        size = (n_rows + self.table.matrix.shape[1]) * max(1, len(self.table.classes))
        step = max(1, _MOST_NUMBERS // size)
        for kind, settings in asked.items():
            solver = cast(LinearSolver | Declined, self._solver_of[kind])
            for first in range(0, len(settings), step):
                some = settings[first : first + step]
                found = (
                    solver
                    if isinstance(solver, Declined)
                    else attempt(solve, solver, self._penalties[some])
                )
                each = [found] * len(some) if isinstance(found, Declined) else found
                answers.update(zip(some, each, strict=True))
        return [answers[setting] for setting in which]
