"""How kernels are compiled: cached on disk, free of the GIL, and with IEEE division."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

from tenfold.engines.compiling import Stopwatch, compiling, loading

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, which lets loops use vector registers. NaN and infinity stay.
_REORDER = {"reassoc", "contract", "nsz"}


def _compile(function: Function, **options: Any) -> Function:
    return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)


def exact(function: Function) -> Function:
    """Compile with every operation rounded as written."""
    return _compile(function, fastmath=False)


def exact_inline(function: Function) -> Function:
    return _compile(function, fastmath=False, forceinline=True)


def vectorized(function: Function) -> Function:
    """Compile with freedom to reorder arithmetic."""
    return _compile(function, fastmath=_REORDER)


def vectorized_inline(function: Function) -> Function:
    return _compile(function, fastmath=_REORDER, forceinline=True)


class _Timer(event.Listener):
    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch

    def on_start(self, _: Any) -> None:
        self._stopwatch.start()

    def on_end(self, _: Any) -> None:
        self._stopwatch.stop()


event.register("numba:compile", _Timer(compiling))
event.register("numba:compiler_lock", _Timer(loading))
