"""Eight rows or cuts at a time, rounded as written. Most nodes have a handful of rows."""

from tenfold.engines.lanes import Source

WIDTH = 8
_SOURCE = Source(WIDTH, fuses=False, is_compact=True)
load = _SOURCE.load
store = _SOURCE.store
gather = _SOURCE.gather
zeros_like = _SOURCE.zeros_like
unchecked = _SOURCE.unchecked
