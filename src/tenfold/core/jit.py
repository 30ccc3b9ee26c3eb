"""How kernels are compiled: cached on disk, free of the GIL, and with IEEE division."""

import logging
from collections.abc import Callable
from typing import Any, SupportsIndex, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from tenfold.core.compiling import loading

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, which lets loops use vector registers. NaN and infinity stay.
_REORDER = {"reassoc", "contract", "nsz"}
_NOTICE = "Tenfold is compiling its kernels for this task, which it does only once."
_NOTICE_WITHOUT_CACHE = (
    "Tenfold is compiling its kernels for this task, and has nowhere to keep them; "
    "set NUMBA_CACHE_DIR to a folder that you can write to."
)
# What only kernels call needs no entry from Python and no cache of its own, and so may take lanes.
_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# An `inner` would be compiled again for each constant that it is given bare.
as_index = cast("Callable[[SupportsIndex], int]", np.intp)


def _compile(function: Function, **options: Any) -> Function:
    kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        try:
            kernel.enable_caching()
        except RuntimeError:
            # Numba can write neither beside the source nor under the user's home.
            _announcer.notice = _NOTICE_WITHOUT_CACHE
    return kernel


def exact(function: Function) -> Function:
    """Compile with every operation rounded as written."""
    return _compile(function, fastmath=False)


def vectorized(function: Function) -> Function:
    """Compile with freedom to reorder arithmetic."""
    return _compile(function, fastmath=_REORDER)


def exact_inline(function: Function) -> Function:
    """A part of a kernel, rounded as written and merged into each caller."""
    return cast(Function, register_jitable(fastmath=False, forceinline=True, **_INNER)(function))


def vectorized_inline(function: Function) -> Function:
    """An `exact_inline` with freedom to reorder arithmetic."""
    return cast(Function, register_jitable(fastmath=_REORDER, forceinline=True, **_INNER)(function))


def inner(function: Function) -> Function:
    """A part too large to repeat in each caller."""
    return numba.njit(_nrt=True, **_INNER)(function)


def borrowing(function: Function) -> Function:
    """An `inner` that makes no array. Counting references to those it is given would take longer
    than its arithmetic, and threads would contend for the counts."""
    return numba.njit(_nrt=False, **_INNER)(function)


def inlined(function: Function) -> Function:
    """An `inner` with a single caller, since each level of calls compiles all below it again."""
    return numba.njit(inline="always", **_INNER)(function)


class _Timer(event.Listener):
    def on_start(self, _: Any) -> None:
        loading.start()

    def on_end(self, _: Any) -> None:
        loading.stop()


class _Announcer(event.Listener):
    """Explains the first wait of a process. A kernel that is read from the cache is no event."""

    has_spoken = False
    notice = _NOTICE

    def on_start(self, compiling: Any) -> None:
        is_ours = compiling.data["dispatcher"].py_func.__module__.startswith("tenfold.")
        if is_ours and not self.has_spoken:
            self.has_spoken = True
            logging.getLogger("tenfold").warning(self.notice)

    def on_end(self, _: Any) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _announcer)
event.register("numba:compiler_lock", _Timer())
