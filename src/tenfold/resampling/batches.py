"""Any splitter, as checked resamples in batches of bounded size."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.core.resample import EachLeftOut, Resample
from tenfold.resampling.bootstrap import BootstrapSplit

_NUMBERS_PER_BATCH = 16_000_000
_MOST_PER_BATCH = 1024
_MOST_SINGLE_ROWS = 4096
_MOST_FITS = 200_000


def resamples(splitter: Any, data: Dataset, groups: Any = None) -> Iterator[Resample]:
    """Iterate the splitter once. Every index that comes out is a row of the table."""
    n_rows = data.n_rows
    if type(splitter) is LeaveOneOut and n_rows > 1:
        yield from EachLeftOut(n_rows, np.arange(n_rows))
        return
    is_ours = type(splitter) is BootstrapSplit
    for train, test in splitter.split(data.X, data.y, groups=groups):
        if is_ours:
            yield Resample(n_rows, test, train)
            continue
        yield Resample(n_rows, _rows("test", test, n_rows), _rows("training", train, n_rows))


def batches(
    stream: Iterator[Resample],
    data: Dataset,
    n_workers: int,
    single_rows: bool = False,
    n_candidates: int = 1,
) -> Iterator[list[Resample]]:
    """Cut the stream into batches that give every worker the same number of resamples.

    `single_rows` says that each resample stores, and is asked to predict, only one row. The
    predictions of `n_candidates` are held at once.
    """
    if (first := next(stream, None)) is None:
        return
    # Each row brings an index, and perhaps a probability for each class.
    n_rows = max(data.n_rows, n_candidates * len(first.test))
    size = min(_MOST_PER_BATCH, _MOST_FITS // n_candidates)
    size = min(size, _NUMBERS_PER_BATCH // (n_rows * (2 + data.n_classes)))
    size = max(2, size // n_workers) * n_workers
    if single_rows:
        size = _single_rows_per_batch(data, n_candidates)
    stream = chain([first], stream)
    while batch := list(islice(stream, size)):
        yield batch


def left_out_batches(data: Dataset, n_candidates: int = 1) -> Iterator[EachLeftOut]:
    """All of leave-one-out, for a caller that need not look at each resample."""
    size = _single_rows_per_batch(data, n_candidates)
    for first in range(0, data.n_rows, size):
        yield EachLeftOut(data.n_rows, np.arange(first, min(first + size, data.n_rows)))


def _single_rows_per_batch(data: Dataset, n_candidates: int) -> int:
    n_fits = min(_MOST_FITS, _NUMBERS_PER_BATCH // (2 + data.n_classes))
    return max(1, min(_MOST_SINGLE_ROWS, n_fits // n_candidates))


def _rows(side: str, given: Any, n_rows: int) -> Ints:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise InputError(f"cv gave a resample with no {side} rows.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise InputError(f"cv must give the {side} rows as a flat list of whole-number positions.")
    lowest, highest = rows.min(), rows.max()
    if lowest < -n_rows or highest >= n_rows:
        outside = highest if highest >= n_rows else lowest
        raise InputError(f"cv gave {side} row {outside}, but the table has only {n_rows} rows.")
    # A copy, because a splitter may reuse its buffer for the next resample.
    rows = np.array(rows, dtype=np.intp)
    return rows % n_rows if lowest < 0 else rows
