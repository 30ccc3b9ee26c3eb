"""A fast engine: shared work in threads, and `refit` for whatever that declines."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Protocol

from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.refit import Job, RefitEngine
from tenfold.engines.table import Declined
from tenfold.engines.threads import map_threads

# A solver that declines this many resamples from the start is not asked again.
_DECLINES_TO_GIVE_UP = 2


class Work(Protocol):
    """As `SharedWork`."""

    def fit_in_blocks(self, batch: Sequence[Resample]) -> Sequence[Fit | Resample]: ...

    def fit(self, resample: Resample, seed: int) -> Fit: ...


class FastEngine:
    """Solves the resamples of a batch in threads."""

    def __init__(
        self, work: Work, draw_seed: Callable[[], int], job: Job, n_threads: int, n_jobs: int | None
    ) -> None:
        self._work = work
        self._draw_seed = draw_seed
        self._n_threads = n_threads
        self._refit = RefitEngine(job, n_jobs)
        self._ever_solved = False

    def run(self, batch: Sequence[Resample]) -> Iterator[Fit]:
        if self._refit.why is not None:
            yield from self._refit.run(batch)
            return
        found = self._work.fit_in_blocks(batch)
        unsolved = [outcome for outcome in found if isinstance(outcome, Resample)]
        self._ever_solved |= len(unsolved) < len(batch)
        with closing(self._one_by_one(unsolved)) as others:
            for outcome in found:
                yield outcome if isinstance(outcome, Fit) else next(others)

    def _one_by_one(self, batch: Sequence[Resample]) -> Generator[Fit, None, None]:
        seeded = [(resample, self._draw_seed()) for resample in batch]
        # From the first decline on, outcomes wait, so that the refits can run together.
        waiting: list[Fit | Declined] = []
        with closing(map_threads(self._try, seeded, self._n_threads)) as outcomes:
            for outcome in outcomes:
                self._ever_solved |= isinstance(outcome, Fit)
                if isinstance(outcome, Fit) and not waiting:
                    yield outcome
                    continue
                waiting.append(outcome)
                if not self._ever_solved and len(waiting) == _DECLINES_TO_GIVE_UP:
                    self._refit.why = str(outcome)
                    break
        if self._refit.why is not None:
            yield from self._refit.run(batch)
            return
        if not waiting:
            return
        pairs = zip(batch[len(batch) - len(waiting) :], waiting, strict=True)
        declined = [resample for resample, outcome in pairs if isinstance(outcome, Declined)]
        refits = iter(list(self._refit.run(declined)))
        for outcome in waiting:
            yield (
                outcome
                if isinstance(outcome, Fit)
                else replace(next(refits), why_refit=str(outcome))
            )

    def _try(self, seeded: tuple[Resample, int]) -> Fit | Declined:
        try:
            return self._work.fit(*seeded)
        except Declined as reason:
            return reason.with_traceback(None)
