"""Ctrl-C and the time limit. The caller's thread only waits, so that it is free to notice them."""

import math
import re
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import wraps
from time import monotonic
from typing import Any, ParamSpec, Self, TypeVar, cast

from joblib import parallel_config
from joblib.parallel import LokyBackend, get_active_backend
from sklearn import config_context, get_config

from tenfold.core.errands import Errand, Stopped
from tenfold.core.errors import FitError, InputError, Interrupted, held_interrupts
from tenfold.core.summary import Note
from tenfold.core.threads import libraries

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_SECONDS_IN = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_SECONDS_BETWEEN_LOOKS, _SECONDS_OF_GRACE = 0.05, 0.25


def as_seconds(limit: Any) -> float:
    """Infinite for no limit."""
    if limit is None:
        return math.inf
    text = str(limit.total_seconds() if isinstance(limit, timedelta) else limit).strip().lower()
    found = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?) *([a-z]*)", text)
    if not (found and found[2] in _SECONDS_IN and float(found[1])):
        raise InputError(
            f"The time limit must be a length of time such as 90, 90s, 5m or 2h, not {limit!r}."
        )
    return float(found[1]) * _SECONDS_IN[found[2]]


class Watch:
    """Around a verb. A `Stopped` that reaches it means that nothing had finished.

    A verb that another one calls is under that one's watch, and its limit.
    """

    def __init__(self, time_limit: Any = None) -> None:
        self._seconds = as_seconds(time_limit)
        self._deadline = monotonic() + self._seconds
        self._is_interrupted = bool(held_interrupts.get())
        self._undo = ExitStack()

    def __enter__(self) -> Self:
        if _watch.get() is None:
            self._undo.callback(_watch.reset, _watch.set(self))
        return self

    def __exit__(self, kind: Any, error: BaseException | None, _: Any) -> None:
        is_outermost = _watch.get() is self
        self._undo.close()
        is_first_interrupt = kind is KeyboardInterrupt and not self._is_interrupted
        if is_outermost and (kind is Stopped or is_first_interrupt):
            self._is_interrupted |= is_first_interrupt
            message = f"{self._cause} before {str(error) or 'anything had finished'}."
            self._raise_interruption(message)
            raise FitError(message) from None
        # Another error does not undo Ctrl-C.
        if isinstance(error, Exception):
            self._raise_interruption(f"{self._cause}.")

    def note(self, sentences: Sequence[str]) -> Note:
        """The first of these follows a colon."""
        return Note("partial", f"{self._cause}, so this result is partial: {' '.join(sentences)}")

    @property
    def _cause(self) -> str:
        if self._is_interrupted:
            return "The run was interrupted"
        return f"The run reached its time limit of {self._seconds:g} s"

    def hand_back(self, result: Result) -> Result:
        """After Ctrl-C it is raised, so that a loop over a verb ends too."""
        self._raise_interruption(f"{self._cause}; `result` has what had finished.", result)
        return result

    def call(self, function: Callable[[], Result], has_grace: bool = False) -> Result:
        """Raises `Stopped` once the run is to stop, or with grace a moment after the call."""
        if self._is_due and not has_grace:
            raise Stopped
        self._catch_interrupts()
        outcome, settings = Future[Result](), _thread_settings()
        earliest = monotonic() + has_grace * _SECONDS_OF_GRACE

        def run() -> None:
            try:
                with settings:
                    outcome.set_result(function())
            except BaseException as error:
                if not outcome.done():
                    outcome.set_exception(error)

        # Work that is left behind may be recording warnings, which would swallow the caller's.
        with warnings.catch_warnings():
            errand = Errand(run)
            try:
                while errand.thread.is_alive() and not (self._is_due and monotonic() > earliest):
                    errand.thread.join(_SECONDS_BETWEEN_LOOKS)
            finally:
                if not (is_done := outcome.done()):
                    errand.abandon()
        if is_done and not isinstance(outcome.exception(), KeyboardInterrupt):
            return outcome.result()
        self._is_interrupted |= is_done
        raise Stopped

    @property
    def _is_due(self) -> bool:
        return self._is_interrupted or monotonic() >= self._deadline

    def _catch_interrupts(self) -> None:
        """From here on there may be something to report, unless Ctrl-C comes twice."""

        def catch(*_: Any) -> None:
            if self._is_interrupted:
                raise KeyboardInterrupt
            self._is_interrupted = True

        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, catch))

    def _raise_interruption(self, message: str, result: Any = None) -> None:
        if not self._is_interrupted:
            return
        if (held := held_interrupts.get()) is None:
            raise Interrupted(message, result) from None
        held.append(message)


_watch = ContextVar[Watch | None]("watch", default=None)


def watched(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The verb under a watch, for which it takes the keyword `time_limit`."""

    @wraps(verb)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with Watch(kwargs.get("time_limit")) as watch:
            return watch.hand_back(verb(*args, **kwargs))

    # Other verbs read its options from there.
    cast(Any, run).__kwdefaults__ = verb.__kwdefaults__
    return run


def current_watch() -> Watch:
    watch = _watch.get()
    assert watch is not None, "only a verb may ask"
    return watch


def _thread_settings() -> Any:
    """What the calling thread has set for itself alone, as a context for another thread."""
    config, (backend, n_jobs) = get_config(), get_active_backend()
    openmp = [(library, library.num_threads) for library in libraries("openmp").lib_controllers]
    # Naming the usual backend would override an estimator's preference for threads.
    chosen = {} if type(backend) is LokyBackend else {"backend": backend}

    @contextmanager
    def settings() -> Iterator[None]:
        # A verb that a model calls is a run of its own.
        _watch.set(None)
        for library, n_threads in openmp:
            library.set_num_threads(n_threads)
        with config_context(**config), parallel_config(n_jobs=n_jobs, **chosen):
            yield

    return settings()
