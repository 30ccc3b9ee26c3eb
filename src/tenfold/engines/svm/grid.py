"""A grid of SVCs: one layout of the table, one workspace, and one space for each kernel."""

from collections.abc import Sequence

from tenfold.core.resample import Resample, rows_left_out
from tenfold.core.threads import map_threads
from tenfold.engines.path import Path
from tenfold.engines.solver import Responses
from tenfold.engines.svm.features import Features
from tenfold.engines.svm.settings import Settings
from tenfold.engines.table import Declined, Fold
from tenfold.engines.work import attempt

# For the spaces and anchors of all settings. Past it, settings are solved from zero.
_MOST_BYTES_KEPT = 500_000_000
_BYTES_PER_ENTRY, _BYTES_PER_ANCHORED_ROW = 12, 64


class SvmPath(Path):
    def prepare(self) -> None:
        n_settings = len(self.finals.estimators)
        # With enough settings, threads go to them and not to the parts of one fit.
        self._is_spread = n_settings >= 2 * self.n_threads
        own_threads = 1 if self._is_spread else self.n_threads
        settings = Settings(self.finals, self.table, self.whole, self.n_threads, own_threads)
        if not settings.solvers:
            raise settings.declined[0]
        self._settings = settings
        self.solvers = [
            settings.solvers.get(at) or settings.declined[at] for at in range(n_settings)
        ]
        self._keep_spaces()

    def _keep_spaces(self) -> None:
        common, room, kept = self._settings.common, _MOST_BYTES_KEPT, set[Features]()
        n_anchored = len(self.table.target) * (len(self.table.classes) - 1)
        for solver in self._settings.solvers.values():
            room -= _BYTES_PER_ANCHORED_ROW * n_anchored * solver.pairs.any_large
            if solver.features not in kept:
                room -= _BYTES_PER_ENTRY * common.cells(solver.estimator).n_entries
            if room < 0 and kept:
                return
            kept.add(solver.features)
            attempt(solver.keep_space)

    def expect(self, batch: Sequence[Resample]) -> None:
        if not self._settings.common.distinct_pairs.any_large and rows_left_out(batch) is None:
            return
        # The slowest go first, so that the threads finish together.
        solvers = sorted(self._settings.solvers.values(), key=lambda solver: -solver.cost)
        n_threads = self.n_threads if self._is_spread else 1
        list(map_threads(lambda solver: solver.expect(batch), solvers, n_threads))

    def solve(
        self, fold: Fold, which: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Responses | Declined]:
        return self._settings.solve(
            fold, which, lambda solver: solver.features.space(fold.counts, fold.columns)
        )
