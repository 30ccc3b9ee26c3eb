"""Eight of a row's columns, or of a model's classes, at a time."""

from tenfold.engines.lanes import Source

LANES = 8
_SOURCE = Source(LANES, is_compact=True)
load = _SOURCE.load
store = _SOURCE.store
spread = _SOURCE.spread
load_spread = _SOURCE.load_spread
