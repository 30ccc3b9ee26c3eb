"""The nearest training rows of any queries, by whichever search suits the table."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from tenfold.core.arrays import Floats, Ints
from tenfold.core.threads import map_threads
from tenfold.engines.neighbors.index import Index, build_index, mark_counted
from tenfold.engines.neighbors.lanes import WIDTH
from tenfold.engines.neighbors.nearest import Nearest, Training, empty_slots
from tenfold.engines.neighbors.products import search_by_products
from tenfold.engines.neighbors.search import search
from tenfold.engines.neighbors.shortlist import ROUNDING, screening_unit
from tenfold.engines.table import Declined, Table

# Up to this width an index always wins. Beyond it, that needs many rows, and is put to a trial.
_NARROW = 20
_ROWS_PER_COLUMN_FOR_TRIAL = 16
_TRIAL_QUERIES = 24
# A pair of rows costs a product about (columns + _PICKING) / _PRODUCT_PACE of an index's terms.
_PRODUCT_PACE, _PICKING = 2.5, 12
# A query costs about as much as marking, or as indexing, this many rows.
_ROWS_MARKED, _ROWS_INDEXED = 256, 8
_SHARE_WORTH_OWN_INDEX = 0.3
_QUERIES_PER_TASK = 2048
# The screen cannot tell rows apart within this share of their distance from the origin.
_BLUR = 128 * ROUNDING
# Confirming more rows than this for each query, or a share of a wide table's, is slower than refit.
_MOST_CONFIRMED, _MOST_SHARE_CONFIRMED = 500, 0.1
_ROWS_SAMPLED = 128


class Finder:
    """`factor` is the columns' scaling on the whole table. Any other is searched as exactly."""

    def __init__(self, table: Table, factor: Floats, k: int) -> None:
        matrix = self._matrix = table.matrix
        n_rows, n_columns = matrix.shape
        self.every_row = Training(np.ones(n_rows, dtype=np.intp), factor[None], False)
        may_index = n_columns <= _NARROW or n_rows >= _ROWS_PER_COLUMN_FOR_TRIAL * n_columns
        origin = self._origin = table.origin if may_index else matrix.mean(axis=0)
        lowest, highest = _extremes(matrix)
        self._reach = np.maximum(highest - origin, origin - lowest)
        self._unit = screening_unit(self._reach, factor)
        self._index: Index | None = None
        self.order = self._places = np.arange(n_rows)
        if may_index:
            _check_resolution(matrix, origin, factor)
            index = build_index(matrix, origin, self._unit, self.order)
            self._marks = _marks(index, self.every_row.counts)
            if n_columns <= _NARROW or self._beats_products(index, min(k + 1, n_rows)):
                self._index, self.order = index, index.order.astype(np.intp)
                self._places[self.order] = np.arange(n_rows)

    @property
    def has_index(self) -> bool:
        return self._index is not None

    def _beats_products(self, index: Index, k: int) -> bool:
        n_rows, n_columns = self._matrix.shape
        slots = np.arange(_TRIAL_QUERIES)
        queries, nearest = slots * n_rows // len(slots), empty_slots(len(slots), k)
        work = search(index, self._marks, self._matrix, self.every_row, queries, nearest, slots)
        return work * WIDTH * _PRODUCT_PACE < len(slots) * n_rows * (n_columns + _PICKING)

    def find(
        self, training: Training, queries: Ints, nearest: Nearest, slots: Ints, n_threads: int
    ) -> None:
        """Fill each query's slot with enough of its nearest rows to hold a copy for each place."""
        matrix, index = self._matrix, self._index
        step = _QUERIES_PER_TASK if n_threads > 1 else len(queries)
        run: Callable[[Training, Ints, Nearest, Ints], object]
        if index is None:
            run = partial(search_by_products, matrix, self._origin, self._reach)
            step = step if len(training.factors) == 1 else 1
        else:
            run = partial(search, *self._index_for(index, training.counts, len(queries)), matrix)
        if index is not None and len(queries) > WIDTH:
            # Queries that are near each other find the same leaves in the processor's cache.
            turns = self._places[queries].argsort()
            training, queries, slots = training.part(turns), queries[turns], slots[turns]
        if step >= len(queries):
            run(training, queries, nearest, slots)
            return

        def fill(span: slice) -> None:
            run(training.part(span), queries[span], nearest, slots[span])

        spans = [slice(first, first + step) for first in range(0, len(queries), step)]
        for _ in map_threads(fill, spans, n_threads):
            pass

    def _index_for(self, index: Index, counts: Ints, n_queries: int) -> tuple[Index, Ints]:
        """Many queries repay the work of hiding the rows that are not in training."""
        if counts is self.every_row.counts or n_queries < WIDTH + len(counts) // _ROWS_MARKED:
            return index, self._marks
        most_rows = min(_SHARE_WORTH_OWN_INDEX * len(counts), n_queries * _ROWS_INDEXED)
        if np.count_nonzero(counts) < most_rows:
            index = build_index(self._matrix, self._origin, self._unit, np.flatnonzero(counts))
        return index, _marks(index, counts)


def _check_resolution(matrix: Floats, origin: Floats, factor: Floats) -> None:
    n_rows, n_columns = matrix.shape
    most = _MOST_CONFIRMED if n_columns <= _NARROW else _MOST_SHARE_CONFIRMED * n_rows
    if n_rows < 8 * _MOST_CONFIRMED:
        return
    sample = (matrix[:: n_rows // _ROWS_SAMPLED] - origin) * factor
    distances = cdist(sample, sample)
    is_blurred = (distances > 0) & (distances < _BLUR * np.linalg.norm(sample, axis=1))
    if is_blurred.mean() * n_rows > most:
        raise Declined("many rows lie together far from the rest, as at a code for a missing value")


def _marks(index: Index, counts: Ints) -> Ints:
    marks = np.empty(len(index.cells), dtype=np.intp)
    mark_counted(index.cells, index.order, counts, marks)
    return marks


def _extremes(matrix: Floats) -> tuple[Floats, Floats]:
    """Of each column. NumPy reduces short rows slowly, so many are laid end to end."""
    n_rows, n_columns = matrix.shape
    together = max(1, min(n_rows, 1024 // n_columns))
    long = matrix[: n_rows - n_rows % together].reshape(-1, together * n_columns)
    ends = np.concatenate([long.min(axis=0), long.max(axis=0), matrix[-together:].ravel()])
    return ends.reshape(-1, n_columns).min(axis=0), ends.reshape(-1, n_columns).max(axis=0)
