"""Several settings of SVC in one resample. Those that differ only in C are fitted in one call."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.solver import Responses
from tenfold.engines.svm.common import Common
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.solver import SvmSolver
from tenfold.engines.svm.space import Space
from tenfold.engines.table import Declined, Fold, Table
from tenfold.engines.work import Finals, attempt

# Coefficients and decision values of one call.
_MOST_AT_ONCE = 1_000_000

Answers = dict[int, Responses | Declined]


class Settings:
    """A solver for each of `finals.estimators`. Each may use `own_threads` of the `n_threads`."""

    def __init__(
        self, finals: Finals, table: Table, whole: Fold, n_threads: int, own_threads: int
    ) -> None:
        self.common, self._table = Common(table, n_threads), table
        self.solvers: dict[int, SvmSolver] = {}
        self.declined: dict[int, Declined] = {}
        for setting, svc in enumerate(finals.estimators):
            solver = SvmSolver(svc, table, finals.request.responses, own_threads)
            if reason := attempt(solver.join, self.common, whole):
                self.declined[setting] = reason
            else:
                self.solvers[setting] = solver

    def solve(
        self, fold: Fold, which: Sequence[int], space_of: Callable[[SvmSolver], Space]
    ) -> list[Responses | Declined]:
        answers: Answers = {}
        alike = defaultdict[Any, list[int]](list)
        for setting in which:
            if solver := self.solvers.get(setting):
                weight = solver.estimator.class_weight
                weight = tuple(weight.items()) if isinstance(weight, dict) else weight
                alike[solver.features, weight].append(setting)
            else:
                answers[setting] = self.declined[setting]
        for some in alike.values():
            try:
                answers |= self._solve_alike(fold, some, space_of(self.solvers[some[0]]))
            except Declined as reason:
                answers |= dict.fromkeys(some, reason.with_traceback(None))
        return [answers[setting] for setting in which]

    def _solve_alike(self, fold: Fold, some: list[int], space: Space) -> Answers:
        lead, labels = self.solvers[some[0]], self._table.target
        pairs = lead.pairs
        n_held = len(labels) * len(fold.seen) + len(pairs.every) * len(fold.rows)
        at_once = _MOST_AT_ONCE // n_held
        if pairs.any_large or min(at_once, len(some)) < 2:
            return {one: attempt(self.solvers[one].solve_in, fold, space) for one in some}

        answers: Answers = {}
        unit, by_type = lead.bounds(fold, 1.0), defaultdict[str, list[int]](list)
        for one in some:
            bounds = self.solvers[one].cost * unit
            points = attempt(space.points, labels, bounds, pairs.tol, pairs.merged(bounds))
            if isinstance(points, Declined):
                answers[one] = points
            else:
                by_type[points.values.dtype.char].append(one)
        for dtype, typed in by_type.items():
            for first in range(0, len(typed), at_once):
                part = typed[first : first + at_once]
                answers |= self._solve_small(fold, part, space.in_type(dtype), pairs.merged(unit))
        return answers

    def _solve_small(self, fold: Fold, some: list[int], points: Points, unit: Floats) -> Answers:
        solvers = [self.solvers[one] for one in some]
        pairs, costs = solvers[0].pairs, np.array([solver.cost for solver in solvers])
        which = pairs.among(fold)
        runs = list(pairs.decide_small(which, points, unit, costs, fold.rows))

        def checked(place: int) -> Iterator[Floats]:
            for values, leeways in runs:
                pairs.check_intercepts(leeways[place], values[place], solvers[place].signs_only)
                yield values[place]

        return {
            one: attempt(solvers[place].respond, checked(place), fold.seen)
            for place, one in enumerate(some)
        }
