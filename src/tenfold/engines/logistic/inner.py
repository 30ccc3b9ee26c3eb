"""How kernels that only other kernels call are compiled: with no entry from Python, or cache."""

from collections.abc import Callable
from typing import SupportsIndex, cast

import numba
import numpy as np

from tenfold.engines.jit import Function

_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# A kernel would be compiled again for each constant that it is given bare.
as_index = cast("Callable[[SupportsIndex], int]", np.intp)


def inner(function: Function) -> Function:
    return numba.njit(_nrt=True, **_OPTIONS)(function)


def borrowing(function: Function) -> Function:
    """For one that makes no array. Counting references to those it is given would take longer than
    a tile's arithmetic, and threads would contend for the counts."""
    return numba.njit(_nrt=False, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """For one with a single caller, since each level of calls compiles all below it again."""
    return numba.njit(inline="always", **_OPTIONS)(function)
