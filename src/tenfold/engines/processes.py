"""joblib's worker processes, under a caller that may be stopped."""

import signal
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from typing import Any

from sklearn.utils.parallel import Parallel

from tenfold.core.errands import Stopped, awaited


def in_processes(calls: Iterable[Any], n_jobs: int) -> Generator[Any, None, None]:
    """The results of `delayed` calls, in order. Closing it early ends the workers."""
    with awaited():
        with _deaf_to_interrupts():
            results = Parallel(n_jobs, return_as="generator")(calls)
        try:
            for result in results:  # noqa: UP028
                yield result
        except GeneratorExit:
            # To close it would do the same, but with a warning of unused results.
            with suppress(Stopped):
                results.throw(Stopped)


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too. Those started here leave it to their parent."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Its own start would lift the mask.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
