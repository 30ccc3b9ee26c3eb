"""Grids of trees and of forests, on one ranking of the table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tenfold.engines.path import Path
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold
from tenfold.engines.tree.ground import Ground
from tenfold.engines.tree.solver import ForestSolver
from tenfold.engines.tree.trees import TreesSolver, first_seeds

# Given its seed, a forest's tree depends on none of these.
_NOT_OF_A_TREE = {"n_estimators", "n_jobs", "random_state"}


class TreesPath(Path):
    """A shallow tree is not the top of a deep one, whose extra nodes draw from the same stream."""

    def prepare(self) -> None:
        self._ground = Ground(self.table, 1.0, self.n_threads)
        super().prepare()

    def start(self, estimator: Any) -> Solver:
        wanted = self.finals.request.responses
        solver = self.finals.family(estimator, self.table, wanted, self.n_threads)
        assert isinstance(solver, TreesSolver)
        solver.prepare_on(self._ground, self.whole)
        return solver


class ForestPath(TreesPath):
    """A forest whose seeds are the first of a larger one's is read off as that one grows."""

    def prepare(self) -> None:
        super().prepare()
        forests, names = self.finals.estimators, sorted({*ForestSolver.supported} - _NOT_OF_A_TREE)
        self._n_trees = [int(forest.n_estimators) for forest in forests]
        # As text, since 1 and 1.0 are equal and mean different things.
        self._kinds = [repr([getattr(forest, name) for name in names]) for forest in forests]

    def solve(
        self, fold: Fold, which: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Responses | Declined]:
        found: dict[int, Responses | Declined] = {}
        n_trees = [self._n_trees[setting] for setting in which]
        for places in self._nested(which, seeds, n_trees):
            largest, tree_counts = places[-1], [n_trees[place] for place in places]
            solver = self.solvers[which[largest]]
            assert isinstance(solver, ForestSolver)
            growing = solver.solve_growing(replace(fold, seed=seeds[largest]), tree_counts)
            try:
                for place, responses in zip(places, growing, strict=True):
                    found[place] = responses
            except Declined as reason:
                found = dict.fromkeys(places, reason.with_traceback(None)) | found
        return [found[place] for place in range(len(which))]

    def _nested(
        self, which: Sequence[int], seeds: Sequence[int], n_trees: Sequence[int]
    ) -> Iterator[list[int]]:
        """Runs of places in `which`, in which each forest is the start of the next."""
        runs = defaultdict[tuple[str, int], list[int]](list)
        for place in sorted(range(len(which)), key=n_trees.__getitem__):
            run = runs[self._kinds[which[place]], first_seeds(seeds[place], 1)]
            if run and first_seeds(seeds[place], n_trees[run[-1]]) != seeds[run[-1]]:
                yield [place]
            else:
                run.append(place)
        yield from runs.values()
