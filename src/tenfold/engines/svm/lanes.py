"""Kernel values for many rows at a time, so that a sum over columns stays in registers."""

from tenfold.engines.lanes import Source

WIDTH = 32
_SOURCE = Source(WIDTH)
load = _SOURCE.load
store = _SOURCE.store
zeros_like = _SOURCE.zeros_like
