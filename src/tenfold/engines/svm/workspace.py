"""Each thread's buffers, and the kernels that need them."""

import threading
from weakref import WeakValueDictionary

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.threads import map_threads
from tenfold.engines.svm.kernel import BLOCK, MOST_BLOCKS, REACH, Points, add_terms
from tenfold.engines.svm.smo import Dual, optimize_set

# For all threads together. A cache that fills is emptied, which changes no result.
CACHE_BYTES = 2_000_000_000
_ALIGNMENT = 64
_TARGETS_PER_SLAB = 512
_VALUES_PER_THREAD = 2_000_000
# In any order, a sum in single precision errs by about 1e-5 if its squared weights total this.
_HARMLESS_SQUARES = 1000


class Workspace(threading.local):
    """Fresh memory costs more than the kernel values that fill it, so buffers are kept."""

    def __init__(self, n_threads: int) -> None:
        # The calling thread keeps the cache with which it fitted the anchors.
        self._most_cached = CACHE_BYTES // 4 // (n_threads + 1)
        self._buffers: dict[tuple[str, str], Array] = {}

    def for_sets(self, points: Points, size: int) -> tuple[Array, Array]:
        """An empty tile and a cache, for working sets of up to `size` rows."""
        width = size + -size % BLOCK
        # A power of two, so that a growing set seldom needs a new buffer.
        n_cached = 1 << (width * width - 1).bit_length()
        n_cached = max(2 * width, min(n_cached, self._most_cached))
        return self._tile(points, width), self._buffer("cache", "f", n_cached)

    def optimize(self, points: Points, dual: Dual, tol: float, most_steps: int) -> int:
        return optimize_set(points, dual, *self.for_sets(points, len(dual.rows)), tol, most_steps)

    def add_terms(
        self,
        points: Points,
        terms: tuple[Ints, Ints, Floats],
        targets: Ints,
        sums: Floats,
        as_stored: bool = False,
    ) -> None:
        """`terms` are the sources, outputs and weights of `kernel.add_terms`."""
        width = MOST_BLOCKS * BLOCK
        partial = self._buffer("partial", points.values.dtype.char, len(sums) * width)
        add_terms(points, *terms, targets, sums, as_stored, self._tile(points, width), partial)

    def expansion(
        self,
        points: Points,
        rows: Ints,
        weights: Floats,
        targets: Ints,
        as_stored: bool = True,
        n_threads: int = 1,
    ) -> Floats:
        """Σ weights[r] × kernel(rows[r], target), for each target."""
        used = (weights != 0).nonzero()[0]
        if points.values.itemsize == 4 and np.square(weights).sum() > _HARMLESS_SQUARES:
            used = _cancelling(used, weights)
        sources, outputs, weights = rows[used], np.zeros(len(used), dtype=np.intp), weights[used]
        sums = np.zeros(len(targets))
        if len(points.along) and min(len(sources), len(targets)) > _TARGETS_PER_SLAB // 8:
            # In order along that column, each slab of targets feels only a run of the sources.
            by_source, order = points.along[sources].argsort(), points.along[targets].argsort()
            sources, weights, targets = sources[by_source], weights[by_source], targets[order]
            along = points.along[sources]
            for first in range(0, len(targets), _TARGETS_PER_SLAB):
                slab = slice(first, first + _TARGETS_PER_SLAB)
                ends = points.along[targets[slab][[0, -1]]] + np.array([-REACH, REACH])
                run = slice(*along.searchsorted(ends))
                terms = sources[run], outputs[run], weights[run]
                self.add_terms(points, terms, targets[slab], sums[slab].reshape(1, -1), as_stored)
            sums[order] = sums.copy()
            return sums
        terms = sources, outputs, weights
        n_parts = max(1, min(n_threads, len(used) * len(targets) // _VALUES_PER_THREAD))

        def add(part: int) -> None:
            span = slice(len(targets) * part // n_parts, len(targets) * (part + 1) // n_parts)
            self.add_terms(points, terms, targets[span], sums[span].reshape(1, -1), as_stored)

        list(map_threads(add, range(n_parts), n_parts))
        return sums

    def _tile(self, points: Points, width: int) -> Array:
        return self._buffer("tile", points.values.dtype.char, width * (points.n_columns + 1))

    def _buffer(self, name: str, dtype: str, size: int) -> Array:
        buffer = self._buffers.get((name, dtype))
        if buffer is None or len(buffer) < size:
            buffer = np.zeros(size + _ALIGNMENT, dtype)
            skipped = -buffer.ctypes.data % _ALIGNMENT // buffer.itemsize
            buffer = self._buffers[name, dtype] = buffer[skipped : skipped + size]
        return buffer


_in_use = WeakValueDictionary[int, Workspace]()


def shared_workspace(n_threads: int) -> Workspace:
    """One for all the tables of a search, kept for as long as any solver has it."""
    return _in_use.setdefault(n_threads, Workspace(n_threads))


def _cancelling(places: Ints, weights: Floats) -> Ints:
    """In an order that keeps the running total near zero, and with it the rounding of a sum."""
    is_positive = weights[places] > 0
    sides = places[is_positive], places[~is_positive]
    totals = np.concatenate([np.abs(weights[side]).cumsum() for side in sides])
    return np.concatenate(sides)[totals.argsort(kind="stable")]
