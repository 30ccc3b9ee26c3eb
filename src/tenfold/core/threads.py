"""Threads for kernels, which release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from queue import SimpleQueue
from threading import Lock, Thread
from time import perf_counter
from typing import Any, TypeVar

from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

from tenfold.core.errands import spawn, stop_if_abandoned, unbroken

Item = TypeVar("Item")
Result = TypeVar("Result")

# Briefer calls are mostly Python, so threads would spend more on passing the GIL than they save.
_BRIEF_SECONDS = 2.5e-4
# A first call meets cold caches.
_BRIEF_FIRST_SECONDS = 4 * _BRIEF_SECONDS
_SECONDS_BETWEEN_LOOKS = 0.05


def count_threads(n_jobs: int | None) -> int:
    """With no `n_jobs`, kernels use the cores that BLAS and OpenMP would."""
    if n_jobs is not None:
        return int(n_jobs if n_jobs > 0 else effective_n_jobs(n_jobs))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else int(cpu_count())


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Generator[Result, None, None]:
    """Results in order. Closing the generator cancels the work that has not begun."""
    if n_threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    pool = _Pool(n_threads)
    try:
        with _blas.in_one_thread():
            futures, done = [pool.submit(function, items[0])], 0
            if wait(futures, _BRIEF_FIRST_SECONDS).done:
                yield _result(futures.pop())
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
                yield _result(futures.pop())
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

    with _blas.in_one_thread(), _Pool(n_others) as pool:
        others = [pool.submit(work) for _ in range(n_others)]
        work()
    for other in others:
        _result(other)
    return [results[place] for place in range(len(items))]


def map_ahead(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """As `map_threads` for large results, of which only one for each thread waits to be taken."""
    if n_threads == 1 or len(items) <= 1:
        yield from map(function, items)
        return
    with _Pool(n_threads) as pool:
        waiting = deque[Future[Result]]()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > n_threads:
                yield _result(waiting.popleft())
        while waiting:
            yield _result(waiting.popleft())


def _result(future: Future[Result]) -> Result:
    """It wakes now and then, as the thread that was to give the result may have been stopped."""
    while not future.done():
        stop_if_abandoned()
        with suppress(TimeoutError):
            future.exception(_SECONDS_BETWEEN_LOOKS)
    return future.result()


@cache
def libraries(api: str) -> ThreadpoolController:
    """The loaded libraries of "blas" or "openmp", which take a while to find."""
    return libraries("").select(user_api=api) if api else ThreadpoolController()


class _Pool(Executor):
    """Python waits at exit for the threads of its own pool, even in the middle of a long kernel."""

    def __init__(self, n_threads: int) -> None:
        self._n_threads, self._is_cancelled = n_threads, False
        self._threads: list[Thread] = []
        self._waiting = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()

    def submit(self, function: Callable[..., Result], /, *args: Any, **_: Any) -> Future[Result]:
        future = Future[Result]()
        self._waiting.put((future, partial(function, *args)))
        if len(self._threads) < self._n_threads:
            self._threads.append(spawn(self._work))
        return future

    @unbroken
    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_cancelled = cancel_futures
        for _ in range(self._n_threads):
            self._waiting.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _work(self) -> None:
        while (task := self._waiting.get()) and not self._is_cancelled:
            future, call = task
            try:
                stop_if_abandoned()
                future.set_result(call())
            except BaseException as error:
                if not future.done():
                    future.set_exception(error)
            # A waiting thread is to hold no result.
            del task, future, call


class _Blas:
    """Keeps BLAS from adding its threads to ours. The limit is the process's, so it is counted."""

    def __init__(self) -> None:
        self._lock, self._n_users, self._limit = Lock(), 0, ExitStack()

    @contextmanager
    @unbroken
    def in_one_thread(self) -> Iterator[None]:
        with self._lock:
            if not self._n_users:
                self._limit.enter_context(libraries("blas").limit(limits=1))
            self._n_users += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_users -= 1
                if not self._n_users:
                    self._limit.close()


_blas = _Blas()
