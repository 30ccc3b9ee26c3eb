"""Fits that run scikit-learn's code: in worker processes, when there are enough to repay them."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from multiprocessing import active_children
from pickle import PicklingError
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn.base import clone
from sklearn.utils.parallel import delayed

from tenfold.core.compiling import working_time
from tenfold.core.errors import one_line, recorded_warnings
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.processes import in_processes
from tenfold.engines.refit import Job

# Worker processes take about this long to start, so a shorter job is quicker without them.
_PROCESS_START_SECONDS = 1.5
# Past this size a trial fit would cost more than it could save.
_MOST_CELLS_TRIED = 200_000
# Of both limits, when an earlier call has left the workers running.
_SHARE_IF_RUNNING = 0.2

_BREAKDOWNS = BrokenProcessPool, PicklingError
WORKER_DIED = "its worker process died, by a crash or for lack of memory"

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
        # By the identity of a job: whether it is foreign, and those that have killed a worker.
        self._is_foreign: dict[int, bool] = {}
        self._deadly = set[int]()

    def run(self, tasks: Sequence[Task]) -> Generator[list[Fit], None, None]:
        done = 0
        while done < len(tasks) and self._belongs_here(tasks[done], len(tasks) - done):
            fits = _guarded(*tasks[done])
            self._seconds_here += sum(fit.seconds for fit in fits)
            self._tasks_here += 1
            done += 1
            yield fits
        while done < len(tasks):
            with suppress(*_BREAKDOWNS), closing(self._in_workers(tasks[done:])) as results:
                for fits in results:
                    done += 1
                    yield fits
            # Any fit that was under way may have killed the worker, or all together for memory.
            for fit_all, jobs, resample in tasks[done : done + self._n_processes]:
                done += 1
                yield [self._alone(Task(fit_all, [job], resample)) for job in jobs]

    @cached_property
    def _n_processes(self) -> int:
        return int(effective_n_jobs(self._n_jobs))

    def _alone(self, task: Task) -> Fit:
        try:
            ((fit,),) = self._in_workers([task])
        except TerminatedWorkerError:
            self._deadly.add(id(task.jobs[0]))
            return died()
        except _BREAKDOWNS:
            # It cannot be sent to another process, so all the rest run in this one.
            self._n_processes = 1
            (fit,) = _guarded(*task)
        return fit

    def _in_workers(self, tasks: Sequence[Task]) -> Generator[list[Fit], None, None]:
        # joblib caps BLAS and OpenMP threads in its workers, but not an estimator's own.
        n_threads = cpu_count() // self._n_processes
        distinct = {id(job): job for task in tasks for job in task.jobs}
        capped = {
            k: _with_threads(j, n_threads) for k, j in distinct.items() if k not in self._deadly
        }
        if not capped:
            yield from ([died() for _ in task.jobs] for task in tasks)
            return
        calls = (
            delayed(_in_worker)(fit_all, [capped.get(id(job)) for job in jobs], resample)
            for fit_all, jobs, resample in tasks
        )
        yield from in_processes(calls, self._n_processes)

    def _belongs_here(self, task: Task, remaining: int) -> bool:
        if self._n_processes == 1:
            return True
        for job in task.jobs:
            if id(job) not in self._is_foreign:
                self._is_foreign[id(job)] = is_foreign(job.model.estimator)
            if self._is_foreign[id(job)]:
                return False
        are_running = any(child.name.startswith("LokyProcess") for child in active_children())
        share = _SHARE_IF_RUNNING if are_running else 1
        if not self._tasks_here:
            X = task.jobs[0].data.X
            n_cells = np.prod(getattr(X, "shape", len(X) if isinstance(X, list) else 0))
            return bool(n_cells <= share * _MOST_CELLS_TRIED)
        projected = self._seconds_here * (1 + remaining / self._tasks_here)
        return projected < share * _PROCESS_START_SECONDS


def died() -> Fit:
    return Fit("refit", 0.0, error=WORKER_DIED)


def is_foreign(estimator: Any) -> bool:
    """Whether any part of it is from outside scikit-learn, and so is not trusted not to crash."""
    parts = [part for part in (estimator, *estimator.get_params().values()) if hasattr(part, "fit")]
    return any(not type(part).__module__.startswith(("sklearn.", "tenfold.")) for part in parts)


def _in_worker(fit_all: FitAll, jobs: Sequence[Job | None], resample: Resample) -> list[Fit]:
    """None stands for a job that is not to be tried again."""
    living = [job for job in jobs if job]
    fits = iter(_guarded(fit_all, living, resample) if living else ())
    return [next(fits) if job else died() for job in jobs]


def _guarded(fit_all: FitAll, jobs: Sequence[Job], resample: Resample) -> list[Fit]:
    """Errors and warnings come back as data, so that one model cannot stop the others."""
    started = working_time()
    with recorded_warnings() as caught:
        try:
            fits = fit_all(jobs, resample)
        except (Exception, SystemExit) as error:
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
