"""Threads for kernels, which release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property
from threading import Lock
from time import perf_counter
from typing import TypeVar

from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Briefer calls are mostly Python, so threads would spend more on passing the GIL than they save.
_BRIEF_SECONDS = 2.5e-4
# A first call meets cold caches.
_BRIEF_FIRST_SECONDS = 4 * _BRIEF_SECONDS


def count_threads(n_jobs: int | None) -> int:
    """With no `n_jobs`, kernels use the cores that BLAS and OpenMP would."""
    if n_jobs is not None:
        return int(effective_n_jobs(n_jobs))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else int(cpu_count())


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Generator[Result, None, None]:
    """Results in order. Closing the generator cancels the work that has not begun."""
    if n_threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(n_threads, thread_name_prefix="tenfold")
    try:
        with _blas.in_one_thread():
            futures, done = [pool.submit(function, items[0])], 0
            if wait(futures, _BRIEF_FIRST_SECONDS).done:
                yield futures.pop().result()
                done, spare = 1, _BRIEF_SECONDS
                while done < len(items) and spare > 0:
                    started = perf_counter()
                    result = function(items[done])
                    spare += _BRIEF_SECONDS - (perf_counter() - started)
                    done += 1
                    yield result
            futures += [pool.submit(function, item) for item in items[done + len(futures) :]]
            futures.reverse()
            while futures:
                yield futures.pop().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def map_at_once(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """For items that are known to repay threads. The caller works too, so that none starts late."""
    if (n_others := min(n_threads, len(items)) - 1) < 1:
        return list(map(function, items))
    waiting, results = deque(enumerate(items)), dict[int, Result]()

    def work() -> None:
        try:
            while waiting:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = function(item)
        finally:
            waiting.clear()

    with _blas.in_one_thread(), ThreadPoolExecutor(n_others, thread_name_prefix="tenfold") as pool:
        others = [pool.submit(work) for _ in range(n_others)]
        work()
    for other in others:
        other.result()
    return [results[place] for place in range(len(items))]


def map_ahead(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """As `map_threads` for large results, of which only one for each thread waits to be taken."""
    if n_threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(n_threads, thread_name_prefix="tenfold") as pool:
        waiting = deque[Future[Result]]()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > n_threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class _Blas:
    """Keeps BLAS from adding its threads to ours. The limit is the process's, so it is counted."""

    def __init__(self) -> None:
        self._lock, self._n_users, self._limit = Lock(), 0, ExitStack()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def in_one_thread(self) -> Iterator[None]:
        with self._lock:
            if not self._n_users:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._n_users += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._limit.close()


_blas = _Blas()
