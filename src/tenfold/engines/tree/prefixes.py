"""Trees on the first few ranked columns, from one ranking of every column's values."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pkgutil import resolve_name
from threading import Lock

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.resample import rows_left_out
from tenfold.engines.path import Path
from tenfold.engines.scalers import unchanged
from tenfold.engines.selection.prefixes import Ask, Prefixes
from tenfold.engines.solver import Responses
from tenfold.engines.table import Columns, Declined, Fold, LeftOut

# Starting a table of its own costs about as much as ranking this many cells.
_TABLE_COST = 30_000
_RESAMPLES_EXPECTED = 10


class TreesPrefixes(Prefixes):
    """A tree draws among the kept columns by their order alone, so the others may stay in place."""

    def prepare(self) -> None:
        self._lock = Lock()
        self._path: Path | None = None

    def solve(self, fold: Fold, order: Ints, asks: Sequence[Ask]) -> Sequence[Responses | Declined]:
        n_rows, n_columns = self.table.matrix.shape
        own_cost = sum(_TABLE_COST + n_rows * size for size in {ask.size for ask in asks})
        if _RESAMPLES_EXPECTED * own_cost < n_rows * n_columns:
            raise Declined("too few columns are kept to repay ranking them all")
        path, found = self._started(), list[Responses | Declined]()
        every = fold.columns or Columns(unchanged(n_columns), np.ones(n_columns, bool), False)
        for size, alike in groupby(asks, lambda ask: ask.size):
            _, settings, seeds = zip(*alike, strict=True)
            columns = replace(every, kept=np.zeros(n_columns, dtype=bool))
            columns.kept[order[:size]] = True
            solved = self._follow(path, fold, columns, settings) if size < n_rows else {}
            rest = [at for at in range(len(settings)) if at not in solved]
            grown = path.solve(
                replace(fold, columns=columns),
                [settings[at] for at in rest],
                [seeds[at] for at in rest],
            )
            answers = dict(zip(rest, grown, strict=True)) | solved
            found += [answers[at] for at in range(len(settings))]
        return found

    def _started(self) -> Path:
        with self._lock:
            if self._path is None:
                name = self.finals.family.path
                assert name is not None
                self._path = resolve_name(name)(self.finals, self.table, self.whole, self.n_threads)
            return self._path

    def _follow(
        self, path: Path, fold: Fold, columns: Columns, settings: Sequence[int]
    ) -> dict[int, Responses]:
        """In leave-one-out, the answers that the row's own path settles, by place in `settings`."""
        is_left_out = len(fold.rows) == 1 and rows_left_out([fold.resample]) is not None
        has_classes = len(fold.seen) == len(self.table.classes)
        if not (self.finals.family.left_out_at_once and is_left_out and has_classes):
            return {}
        left_out = LeftOut(fold.rows, replace(columns, terms=columns.terms[:, None]))
        return {
            place: answer[0]
            for place, answer in enumerate(path.solve_left_out(left_out, settings))
            if not isinstance(answer, Declined) and answer[1][0]
        }
