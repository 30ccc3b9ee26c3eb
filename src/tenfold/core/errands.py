"""Work in threads that can be left behind, since nothing interrupts a compiled call."""

import atexit
import ctypes
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Lock, Thread, get_ident
from threading import enumerate as living_threads
from time import monotonic, sleep
from typing import Any, TypeVar

from tenfold.core.compiling import loading

Function = TypeVar("Function", bound=Callable[..., Any])

_NAME = "tenfold"
_SECONDS_BETWEEN_LOOKS = 0.01
# For an errand to put back what it changed; and to end its processes.
_SECONDS_TO_UNWIND, _SECONDS_AWAITED = 0.15, 1.5
# By Python's own 5 ms, a thread that still compiles would delay each NumPy call of the report.
_SWITCH_SECONDS = 1e-4


class Stopped(BaseException):
    """The run is to stop. It is no `Exception`, so that it never passes for a failed fit."""


class Errand:
    """A thread, and those that it starts with `spawn`. None of them delays the process's exit."""

    def __init__(self, function: Callable[[], None]) -> None:
        self.is_abandoned, self.n_awaited = False, 0
        # The threads that are at work, and have not been told to stop.
        self._untold = set[int]()
        self._lock = Lock()
        self.thread = self.spawn(function)

    def spawn(self, function: Callable[[], None]) -> Thread:
        def run() -> None:
            _errand.set(self)
            with suppress(Stopped):
                try:
                    self._untold.add(get_ident())
                    function()
                finally:
                    self.excuse()

        with self._lock:
            return _start(partial(copy_context().run, run))

    def excuse(self) -> None:
        """The calling thread is on its way out, which a `Stopped` from outside would cut short."""
        with self._lock:
            self._untold.discard(get_ident())

    def abandon(self) -> None:
        """Each thread gets `Stopped` when it next runs Python, as the main one gets Ctrl-C."""
        self.is_abandoned = True
        _start(self._tell)
        atexit.unregister(_outrun_destructors)
        atexit.register(_outrun_destructors)
        latest = monotonic() + _SECONDS_AWAITED
        self.thread.join(_SECONDS_TO_UNWIND)
        while self.n_awaited and monotonic() < latest:
            sleep(_SECONDS_BETWEEN_LOOKS)

    def _tell(self) -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        # Between short fits, threads come to `stop_if_abandoned` by themselves.
        self.thread.join(_SECONDS_TO_UNWIND / 2)
        while self._untold:
            with self._lock:
                for ident in filter(_may_be_told, [*self._untold]):
                    self._untold.discard(ident)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(ident), ctypes.py_object(Stopped)
                    )
            sleep(_SECONDS_BETWEEN_LOOKS)
        if usual > _SWITCH_SECONDS:
            sys.setswitchinterval(usual)


_errand = ContextVar[Errand | None]("errand", default=None)
# While a thread starts another, Python would hand its `Stopped` to the new one.
_unbroken = {Thread.start.__code__}


def unbroken(function: Function) -> Function:
    """No `Stopped` comes in the middle of it. A generator is open to one while it is paused."""
    _unbroken.add(function.__code__)
    return function


def spawn(function: Callable[[], None]) -> Thread:
    """A running thread, which is part of the caller's errand if it has one."""
    return _start(function) if (errand := _errand.get()) is None else errand.spawn(function)


def stop_if_abandoned() -> None:
    if (errand := _errand.get()) is not None and errand.is_abandoned:
        errand.excuse()
        raise Stopped


@contextmanager
def awaited() -> Iterator[None]:
    """For a block that is sure to notice a stop, and must then be given time to clean up."""
    if (errand := _errand.get()) is None:
        yield
        return
    errand.n_awaited += 1
    try:
        yield
    finally:
        errand.n_awaited -= 1


def _outrun_destructors() -> None:
    """At exit, BLAS would free its buffers under a fit that was left behind, which then crashes."""
    if sys.platform == "linux" and any(thread.name == _NAME for thread in living_threads()):
        # Once Python has finished, this leaves with the status that it chose.
        with suppress(AttributeError):
            (libc := ctypes.CDLL(None)).on_exit(libc._exit, None)


def _start(function: Callable[[], None]) -> Thread:
    thread = Thread(target=function, name=_NAME, daemon=True)
    thread.start()
    return thread


def _may_be_told(ident: int) -> bool:
    """A compilation or an import that is cut short would break later ones."""
    frame = sys._current_frames().get(ident)
    stack = [one.f_code for one, _ in traceback.walk_stack(frame)] if frame else []
    is_importing = any(code.co_filename.startswith("<frozen importlib") for code in stack)
    return not (loading.running or is_importing) and _unbroken.isdisjoint(stack)
