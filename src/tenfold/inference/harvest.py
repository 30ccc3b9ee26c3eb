"""A bootstrap's values as they come in, so that a stop leaves those that had finished."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from threading import Lock
from time import monotonic

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.errands import Stopped, stop_if_abandoned
from tenfold.core.stopping import current_watch

_SECONDS_BETWEEN_REPORTS, _SECONDS_UNSAVED = 0.05, 0.005
_FEWEST_RESAMPLES = 2


class Harvest:
    """`report` is told how many resamples are done, and of how many."""

    def __init__(self, n_resamples: int, report: Callable[[int, int], None] | None) -> None:
        self.n_resamples, self._report = n_resamples, report
        self._is_done = np.zeros(n_resamples, dtype=bool)
        self._n_done, self._due, self._lock = 0, 0.0, Lock()

    def gather(self, work: Callable[[], object], width: int) -> Floats:
        """Run `work`, which calls `put`. A row for each resample up to the first unfinished one."""
        self._values = np.empty((self.n_resamples, width))
        self._count(0)
        with suppress(Stopped):
            current_watch().call(work)
        count = self.n_resamples if self._is_done.all() else int(self._is_done.argmin())
        if count < _FEWEST_RESAMPLES:
            raise Stopped
        return self._values[:count]

    def put(self, first: int, rows: Floats) -> None:
        """From any thread."""
        self._values[first : first + len(rows)] = rows
        self._is_done[first : first + len(rows)] = True
        self._count(len(rows))

    def put_each(self, first: int, rows: Iterable[Sequence[float]]) -> None:
        """For rows that may be slow to come, or so quick that a `put` for each would tell."""
        waiting, due = [], 0.0
        for row in rows:
            waiting.append(row)
            if monotonic() > due:
                self.put(first, np.array(waiting))
                first, waiting, due = first + len(waiting), [], monotonic() + _SECONDS_UNSAVED
        if waiting:
            self.put(first, np.array(waiting))

    def _count(self, n_more: int) -> None:
        stop_if_abandoned()
        if self._report is not None:
            with self._lock:
                self._n_done += n_more
                if monotonic() > self._due or self._n_done == self.n_resamples:
                    self._due = monotonic() + _SECONDS_BETWEEN_REPORTS
                    self._report(self._n_done, self.n_resamples)
