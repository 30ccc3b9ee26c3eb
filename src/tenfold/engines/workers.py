"""Fits that run scikit-learn's code: in worker processes, when there are enough to repay them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from multiprocessing import active_children
from typing import NamedTuple

import numpy as np
from joblib import cpu_count, effective_n_jobs
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from tenfold.core.compiling import working_time
from tenfold.core.errors import one_line, recorded_warnings
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.refit import Job

# Worker processes take about this long to start, so a shorter job is quicker without them.
_PROCESS_START_SECONDS = 1.5
# Past this size a trial fit would cost more than it could save.
_MOST_CELLS_TRIED = 200_000
# Of both limits, when an earlier call has left the workers running.
_SHARE_IF_RUNNING = 0.2

# It gives a fit for each job.
FitAll = Callable[[Sequence[Job], Resample], list[Fit]]


class Task(NamedTuple):
    fit_all: FitAll
    jobs: Sequence[Job]
    resample: Resample


class Workers:
    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._seconds_here = 0.0
        self._tasks_here = 0

    def run(self, tasks: Sequence[Task]) -> Iterator[list[Fit]]:
        done = 0
        while done < len(tasks) and self._quicker_here(tasks[done], len(tasks) - done):
            fits = _guarded(*tasks[done])
            self._seconds_here += sum(fit.seconds for fit in fits)
            self._tasks_here += 1
            done += 1
            yield fits
        if done < len(tasks):
            # joblib caps BLAS and OpenMP threads in its workers, but not an estimator's own.
            n_threads = cpu_count() // effective_n_jobs(self._n_jobs)
            distinct = {id(job): job for task in tasks[done:] for job in task.jobs}
            capped = {key: _with_threads(job, n_threads) for key, job in distinct.items()}
            yield from Parallel(self._n_jobs, return_as="generator")(
                delayed(_guarded)(fit_all, [capped[id(job)] for job in jobs], resample)
                for fit_all, jobs, resample in tasks[done:]
            )

    def _quicker_here(self, task: Task, remaining: int) -> bool:
        if effective_n_jobs(self._n_jobs) == 1:
            return True
        are_running = any(child.name.startswith("LokyProcess") for child in active_children())
        share = _SHARE_IF_RUNNING if are_running else 1
        if not self._tasks_here:
            X = task.jobs[0].data.X
            n_cells = np.prod(getattr(X, "shape", len(X) if isinstance(X, list) else 0))
            return bool(n_cells <= share * _MOST_CELLS_TRIED)
        projected = self._seconds_here * (1 + remaining / self._tasks_here)
        return projected < share * _PROCESS_START_SECONDS


def _guarded(fit_all: FitAll, jobs: Sequence[Job], resample: Resample) -> list[Fit]:
    """Errors and warnings come back as data, so that one model cannot stop the others."""
    started = working_time()
    with recorded_warnings() as caught:
        try:
            fits = fit_all(jobs, resample)
        except Exception as error:
            fits = [Fit("refit", 0.0, error=one_line(error))] * len(jobs)
    seconds = max(0.0, working_time() - started) / len(jobs)
    raised = tuple(caught)
    return [replace(fit, seconds=seconds, warnings=raised + fit.warnings) for fit in fits]


def _with_threads(job: Job, n_threads: int) -> Job:
    estimator = job.model.estimator
    greedy = {
        name: max(1, n_threads)
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "n_jobs"
        and isinstance(value, int)
        and not 0 <= value <= n_threads
    }
    if not greedy:
        return job
    return replace(job, model=replace(job.model, estimator=clone(estimator).set_params(**greedy)))
