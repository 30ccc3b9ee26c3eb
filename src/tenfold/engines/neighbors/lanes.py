"""Distances to as many rows or cells at a time as an integer has bits."""

from tenfold.engines.lanes import Source

WIDTH = 64
_SOURCE = Source(WIDTH)
load = _SOURCE.load
store = _SOURCE.store
spread = _SOURCE.spread
