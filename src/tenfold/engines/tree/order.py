"""A node's rows in the order of one column, with no sorting: each value's rank is known."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.engines.jit import exact_inline

_MOST_BINS = 4096
# Rows take turns between this many histograms, so that a run of equal values does not stall.
_LANES = 4
_END = np.uint32(2**32 - 1)
_ONE, _WORD_SHIFT, _WORD_MASK = np.uint64(1), np.uint64(6), np.uint64(63)


class Entries(NamedTuple):
    """Rows, or sums of rows with one rank and class, with a place for each in every array."""

    ranks: Array
    labels: Array
    weights: Floats
    copies: Array


class Buckets(NamedTuple):
    """Working space, left empty after each use."""

    histogram: Floats
    copy_histogram: Array
    first_row: Array
    next_row: Array
    ranks_used: Array
    words_used: Array


def make_entries(size: int) -> Entries:
    ranks, labels, copies = np.zeros((3, size), dtype=np.uint32)
    return Entries(ranks, labels, np.empty(size), copies)


def make_buckets(n_rows: int, most_ranks: int) -> Buckets:
    return Buckets(
        histogram=np.zeros(_MOST_BINS * _LANES),
        copy_histogram=np.zeros(_MOST_BINS, dtype=np.uint32),
        first_row=np.full(most_ranks, _END),
        next_row=np.empty(n_rows, dtype=np.uint32),
        ranks_used=np.zeros(most_ranks // 64 + 1, dtype=np.uint64),
        words_used=np.zeros(most_ranks // 4096 + 1, dtype=np.uint64),
    )


@exact_inline
def put_in_order(
    ranks: Array,
    n_ranks: int,
    node: Entries,
    rows: Array,
    n_classes: int,
    count_copies: bool,
    buckets: Buckets,
    entries: Entries,
) -> int:
    """Fill `entries` in rising order of `ranks[row]`, and return how many there are."""
    n_bins = n_ranks * n_classes
    if n_bins <= min(_MOST_BINS, len(rows)):
        return _by_histogram(ranks, n_ranks, node, rows, n_classes, count_copies, buckets, entries)
    return _by_chains(ranks, n_ranks, node, rows, buckets, entries)


@exact_inline
def _by_histogram(
    ranks: Array,
    n_ranks: int,
    node: Entries,
    rows: Array,
    n_classes: int,
    count_copies: bool,
    buckets: Buckets,
    entries: Entries,
) -> int:
    histogram, copy_histogram = buckets.histogram, buckets.copy_histogram
    width, lanes = np.uintp(n_classes), np.uintp(_LANES)
    for place in range(np.uintp(len(rows))):
        cell = ranks[rows[place]] * width + node.labels[place]
        histogram[cell * lanes + place % lanes] += node.weights[place]
    if count_copies:
        for place in range(len(rows)):
            copy_histogram[ranks[rows[place]] * width + node.labels[place]] += node.copies[place]

    n_entries = np.uintp(0)
    for rank in range(np.uintp(n_ranks)):
        for label in range(width):
            cell = rank * width + label
            weight = 0.0
            for lane in range(lanes):
                weight += histogram[cell * lanes + lane]
                histogram[cell * lanes + lane] = 0.0
            entries.ranks[n_entries], entries.labels[n_entries] = rank, label
            entries.weights[n_entries], entries.copies[n_entries] = weight, copy_histogram[cell]
            copy_histogram[cell] = 0
            n_entries += np.uintp(weight > 0.0)
    return int(np.intp(n_entries))


@exact_inline
def _by_chains(
    ranks: Array, n_ranks: int, node: Entries, rows: Array, buckets: Buckets, entries: Entries
) -> int:
    """Chain the rows of each rank together, and find the ranks in use through two sets of bits."""
    first_row, next_row = buckets.first_row, buckets.next_row
    ranks_used, words_used = buckets.ranks_used, buckets.words_used
    for place in range(len(rows)):
        rank = np.uint64(ranks[rows[place]])
        next_row[place], first_row[rank] = first_row[rank], place
        word = rank >> _WORD_SHIFT
        ranks_used[word] |= _ONE << (rank & _WORD_MASK)
        words_used[word >> _WORD_SHIFT] |= _ONE << (word & _WORD_MASK)

    n_entries = np.uintp(0)
    for group in range(np.uintp(n_ranks // 4096 + 1)):
        words, words_used[group] = words_used[group], 0
        while words:
            word = (group << _WORD_SHIFT) + _lowest_bit(words)
            words &= words - _ONE
            bits, ranks_used[word] = ranks_used[word], 0
            while bits:
                rank = (word << _WORD_SHIFT) + _lowest_bit(bits)
                bits &= bits - _ONE
                link, first_row[rank] = first_row[rank], _END
                while link != _END:
                    entries.ranks[n_entries], entries.labels[n_entries] = rank, node.labels[link]
                    entries.weights[n_entries] = node.weights[link]
                    entries.copies[n_entries] = node.copies[link]
                    n_entries += _ONE
                    link = next_row[link]
    return int(np.intp(n_entries))


@exact_inline
def _lowest_bit(bits: np.uint64) -> np.uint64:
    """Its position, read from the exponent of that bit alone as a float."""
    alone = np.float64(np.int64(bits & (~bits + _ONE)))
    return ((np.float64(alone).view(np.uint64) >> np.uint64(52)) + _ONE) & _WORD_MASK
