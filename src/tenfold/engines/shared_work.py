"""A preprocessing stage and solvers, prepared once for all resamples of a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import pairwise
from time import perf_counter

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.predictions import Fit, Predictions
from tenfold.core.resample import Resample, rows_left_out
from tenfold.core.threads import map_threads
from tenfold.engines.folds import Folds
from tenfold.engines.path import start_path
from tenfold.engines.table import Declined, LeftOut
from tenfold.engines.work import Outcome, Outcomes, attempt

# For a resample's place in the batch, the candidates that still need a fit of their own.
_Unsolved = Mapping[int, Sequence[int]]


class SharedWork:
    """With `is_reused` off there will be one resample, which repays no work on all rows."""

    def __init__(self, folds: Folds, n_threads: int = 1, is_reused: bool = True) -> None:
        self._folds, self._finals = folds, folds.finals
        self._n_threads, self._is_reused = n_threads, is_reused
        if folds.stage.has_missing and not self._finals.family.takes_missing:
            raise Declined("X has missing values")
        self._path = start_path(self._finals, folds.table, folds.whole(), n_threads)

    def run(self, batch: Sequence[Resample], which: Sequence[int]) -> Outcomes:
        size = 0
        if self._is_reused:
            self._path.expect(batch)
            size = 0 if self._finals.request.on_train else self._finals.family.left_out_at_once
        if not size or (rows := rows_left_out(batch)) is None:
            yield from self._one_by_one(batch, dict.fromkeys(range(len(batch)), which))
            return

        def fit_block(first: int) -> tuple[list[Outcome], _Unsolved]:
            return self._fit_left_out(first, rows[first : first + size], which)

        unsolved: dict[int, Sequence[int]] = {}
        with closing(map_threads(fit_block, range(0, len(rows), size), self._n_threads)) as blocks:
            for solved, rest in blocks:
                unsolved |= rest
                if solved:
                    yield solved
        yield from self._one_by_one(batch, unsolved)

    def fit(
        self, resample: Resample, which: Sequence[int], seeds: Sequence[int]
    ) -> Sequence[Fit | Declined]:
        """From any thread."""
        return self._folds.fit(
            resample, len(which), lambda fold: self._path.solve(fold, which, seeds), seeds[0]
        )

    def _one_by_one(self, batch: Sequence[Resample], asked: _Unsolved) -> Outcomes:
        def fit(task: tuple[int, Sequence[int], list[int]]) -> list[Outcome]:
            place, which, seeds = task
            fits = self.fit(batch[place], which, seeds)
            return [(candidate, place, fit) for candidate, fit in zip(which, fits, strict=True)]

        tasks = [(at, which, self._finals.draw_seeds(which)) for at, which in sorted(asked.items())]
        return map_threads(fit, tasks, self._n_threads)

    def _fit_left_out(
        self, first: int, rows: Ints, which: Sequence[int]
    ) -> tuple[list[Outcome], _Unsolved]:
        """`first` is the place in the batch of the first of these rows."""
        started, table = perf_counter(), self._folds.table
        places = np.arange(len(rows))
        classes = np.arange(len(table.classes)) if len(table.classes) else None
        if classes is not None:
            places = places[table.class_sizes[table.target[rows]] > 1]
        columns, suits = self._folds.stage.learn_left_out(rows[places])
        places, left_out = places[suits], LeftOut(rows[places[suits]], columns)
        found = attempt(self._path.solve_left_out, left_out, which) if len(places) else Declined()
        answers = [found] * len(which) if isinstance(found, Declined) else found
        seconds = (perf_counter() - started) / len(which)

        outcomes: list[Outcome] = []
        unsolved = defaultdict[int, list[int]](list)
        for candidate, answer in zip(which, answers, strict=True):
            is_left = np.ones(len(rows), dtype=bool)
            if not isinstance(answer, Declined) and (is_solved := answer[1]).any():
                done, wanted = places[is_solved], self._finals.request.responses
                is_left[done] = False
                responses = {name: answer[0][name][is_solved] for name in wanted}
                solved = Predictions(rows[done], classes, responses)
                outcomes += self._cut(candidate, first + done, solved, seconds / len(done))
            for place in (first + np.flatnonzero(is_left)).tolist():
                unsolved[place].append(candidate)
        return outcomes, unsolved

    def _cut(
        self, candidate: int, places: Ints, solved: Predictions, seconds: float
    ) -> list[Outcome]:
        cuts: Sequence[int] = range(len(places) + 1)
        if self._finals.request.joins_left_out:
            cuts = [0, *(np.flatnonzero(np.diff(places) > 1) + 1).tolist(), len(places)]
        name, at = self._finals.family.name, places.tolist()
        return [
            (candidate, at[one], Fit(name, seconds * (end - one), solved.part(slice(one, end))))
            for one, end in pairwise(cuts)
        ]
