"""How kernels are compiled: cached on disk, free of the GIL, and with IEEE division."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

from tenfold.engines.compiling import loading

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, which lets loops use vector registers. NaN and infinity stay.
_REORDER = {"reassoc", "contract", "nsz"}
_NOTICE = "Tenfold is compiling its kernels for this model, which it does only once."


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
    def on_start(self, _: Any) -> None:
        loading.start()

    def on_end(self, _: Any) -> None:
        loading.stop()


class _Announcer(event.Listener):
    """Explains the first wait of a process. A kernel that is read from the cache is no event."""

    has_spoken = False

    def on_start(self, compiling: Any) -> None:
        is_ours = compiling.data["dispatcher"].py_func.__module__.startswith("tenfold.")
        if is_ours and not self.has_spoken:
            self.has_spoken = True
            logging.getLogger("tenfold").warning(_NOTICE)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
event.register("numba:compiler_lock", _Timer())
