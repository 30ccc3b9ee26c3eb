"""Time spent making kernels ready, which happens once and is no model's cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from time import perf_counter


class Stopwatch:
    """Runs while any thread has started it and not yet stopped it."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._started = 0.0
        self._lock = Lock()

    @property
    def running(self) -> bool:
        return self._depth > 0

    def start(self) -> None:
        with self._lock:
            if not self.running:
                self._started = perf_counter()
            self._depth += 1

    def stop(self) -> None:
        with self._lock:
            self._depth -= 1
            if not self.running:
                self.seconds += perf_counter() - self._started

    @contextmanager
    def timing(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop()


# Importing Numba, and compiling kernels or reading them from the cache.
loading = Stopwatch()


def working_time() -> float:
    """A clock for timing work: it leaves out the loading of kernels."""
    return perf_counter() - loading.seconds
