"""Time spent compiling kernels, which happens once per install and is no model's cost."""

from time import perf_counter


class _CompileClock:
    """Numba compiles under one lock, so starts and stops nest."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0
        self._started = 0.0

    @property
    def running(self) -> bool:
        return self._depth > 0

    def start(self) -> None:
        if not self.running:
            self._started = perf_counter()
        self._depth += 1

    def stop(self) -> None:
        self._depth -= 1
        if not self.running:
            self.seconds += perf_counter() - self._started


compile_clock = _CompileClock()


def working_time() -> float:
    """A clock for timing work: it leaves out finished compilations."""
    return perf_counter() - compile_clock.seconds
