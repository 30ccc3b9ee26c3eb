"""Threads for kernels, which release the GIL."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property
from threading import Lock
from time import perf_counter
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Briefer calls are mostly Python, so threads would spend more on passing the GIL than they save.
_BRIEF_SECONDS = 2.5e-4
# A first call meets cold caches.
_BRIEF_FIRST_SECONDS = 4 * _BRIEF_SECONDS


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
