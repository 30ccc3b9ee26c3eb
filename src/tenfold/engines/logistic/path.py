"""A grid of logistic models: one layout, and one kernel call for many penalties of a resample.

No fit starts from its neighbour's solution. Each is the descent that it would be alone, to the last
bit, and so stops, or fails to, where scikit-learn's does.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.logistic.solver import LogisticSolver
from tenfold.engines.logistic.views import View, Views, scaling_of
from tenfold.engines.path import Path
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold
from tenfold.engines.work import attempt

# A kernel cannot be interrupted, and more fits in one call would save next to nothing.
_MOST_AT_ONCE = 16


class LogisticPath(Path):
    def prepare(self) -> None:
        self.views = Views(self.table, self.whole)
        super().prepare()
        self._solvers = {
            setting: solver
            for setting, solver in enumerate(self.solvers)
            if isinstance(solver, LogisticSolver)
        }
        self._kinds = {setting: _kind(solver) for setting, solver in self._solvers.items()}

    def start(self, estimator: Any) -> LogisticSolver:
        wanted = self.finals.request.responses
        solver = LogisticSolver(estimator, self.table, wanted, self.n_threads)
        solver.prepare(self.whole, self.views)
        return solver

    def solve(
        self, fold: Fold, which: Sequence[int], seeds: Sequence[int]
    ) -> list[Responses | Declined]:
        return self.solve_on(fold, which, partial(self.views.behind, scaling_of(fold)))

    def solve_on(
        self, fold: Fold, which: Sequence[int], view_within: Callable[[float], View]
    ) -> list[Responses | Declined]:
        """`view_within` gives the columns, turned only if no row is longer than it is told."""
        answers: dict[int, Responses | Declined] = {
            setting: why for setting in which if isinstance(why := self.solvers[setting], Declined)
        }
        limits = {s: self._solvers[s].retracer.longest_turned for s in which if s not in answers}
        usual = view_within(max(limits.values(), default=0.0))
        alike = defaultdict[tuple[Hashable, bool], list[int]](list)
        for setting, limit in limits.items():
            alike[self._kinds[setting], usual.longest_turned <= limit].append(setting)
        for (_, suits_usual), settings in alike.items():
            view = usual if suits_usual else view_within(0.0)
            for first in range(0, len(settings), _MOST_AT_ONCE):
                some = settings[first : first + _MOST_AT_ONCE]
                found = attempt(_solve_alike, [self._solvers[s] for s in some], fold, view)
                for place, setting in enumerate(some):
                    answers[setting] = found if isinstance(found, Declined) else found[place]
        return [answers[setting] for setting in which]


def _kind(solver: LogisticSolver) -> Hashable:
    """Equal where one call of the kernel can fit both."""
    weights, retracer = solver.estimator.class_weight, solver.retracer
    weighting = frozenset(weights.items()) if isinstance(weights, dict) else weights
    return weighting, retracer.fit_intercept, retracer.is_tight


def _solve_alike(
    solvers: Sequence[LogisticSolver], fold: Fold, view: View
) -> list[Responses | Declined]:
    first, settings = solvers[0], np.concatenate([solver.retracer.setting for solver in solvers])
    labels, weights = first.training(fold)
    values, steps, _ = first.retracer.descend_each(
        settings, view, labels, len(fold.seen), weights, fold.rows
    )

    def answer(solver: LogisticSolver, n_steps: int, layers: Floats) -> Responses:
        solver.retracer.check(n_steps, layers)
        return solver.respond(layers[0], fold.seen)

    return [attempt(answer, *fit) for fit in zip(solvers, steps, values, strict=True)]
