"""Columns that give the target away."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.screening.levels import Levels, ranks

# A leak makes at most this share of the errors of a guess that ignores the column.
_MOST_ERRORS = 0.02
_LEAST_CORRELATION = 0.999
_FEWEST_LEVEL_ROWS = 20
_LARGE_LEVEL = 0.05
_MOST_NUMERIC_LEVELS = 12
_MOST_CLASSES_FOR_LEVELS = 100
_CHANCE = 1e-3


class TellingLevel(NamedTuple):
    """The rows that are like `example` in `column`, or unlike it, are nearly all of one class."""

    column: int
    example: int
    is_missing: bool
    is_negated: bool
    n_rows: int
    n_in_class: int
    class_code: int


def follows_numbers(levels: Levels, target: Floats, n_tried: int) -> Mask:
    """Which columns rank the rows, where they have a value, as the target does or in reverse."""
    present = ~levels.spread(levels.is_missing)
    n_present = present.sum(axis=1)
    theirs = ranks(target[None])[0][levels.sorted_rows]
    if (gappy := n_present < levels.n_rows).any():
        theirs[gappy] = ranks(np.where(present[gappy], theirs[gappy], np.nan))
    middle = (n_present[:, None] - 1) / 2
    ours, theirs = (levels.sorted_ranks() - middle) * present, (theirs - middle) * present
    correlation = np.vecdot(ours, theirs) / np.sqrt(
        np.vecdot(ours, ours) * np.vecdot(theirs, theirs)
    )
    # With few rows, or nearly all of them tied, there are few orders, and noise can hit on one.
    largest_tie = np.zeros(levels.n_columns, dtype=np.intp)
    np.maximum.at(largest_tie, levels.column, levels.size * ~levels.is_missing)
    log_orders = gammaln(n_present + 1) - gammaln(largest_tie + 1)
    return (
        (np.abs(correlation) >= _LEAST_CORRELATION)
        & ~levels.is_text
        & (2 * n_present >= levels.n_rows)
        & _is_beyond_chance(-log_orders, 2 * n_tried)
    )


def separates_classes(levels: Levels, target: Ints, n_tried: int) -> Mask:
    """Which columns, once sorted, hold each class in one stretch."""
    sizes = np.bincount(target)
    n_rows, n_classes = levels.n_rows, len(sizes)
    actual, rank = target[levels.sorted_rows], levels.sorted_ranks()
    columns = np.arange(levels.n_columns)[:, None]
    rank_sums = np.bincount((columns * n_classes + actual).ravel(), rank.ravel())
    order = np.argsort(rank_sums.reshape(-1, n_classes) / sizes, axis=1).ravel()
    guess = np.repeat(order, sizes[order])[columns * n_rows + rank.astype(np.intp)]
    errors = np.count_nonzero(guess != actual, axis=1)
    log_orders = gammaln(n_rows + 1) - gammaln(sizes + 1).sum() - gammaln(n_classes + 1)
    return (
        (errors <= _MOST_ERRORS * (n_rows - sizes.max()))
        # The order of text is that of the rows, so any identifier would pass in a sorted table.
        & (~levels.is_text | (levels.per_column <= n_classes + 1))
        & _is_beyond_chance(errors * np.log(n_rows) - log_orders, n_tried)
    )


def telling_levels(levels: Levels, target: Ints, n_tried: int) -> Iterator[TellingLevel]:
    """The best level of each column that has one."""
    sizes = np.bincount(target)
    large = np.flatnonzero(levels.size >= _FEWEST_LEVEL_ROWS)
    # In a measurement, only a value that stands for "none" is a level.
    is_categorical = levels.is_text | (levels.per_column <= _MOST_NUMERIC_LEVELS)
    is_none = np.isin(levels.value[large], (np.inf, 0, -1))
    tried = large[is_categorical[levels.column[large]] | is_none]
    if not len(tried) or len(sizes) > _MOST_CLASSES_FOR_LEVELS:
        return
    slot = np.full(len(levels.size), len(tried))
    slot[tried] = np.arange(len(tried))
    keys = levels.spread(slot) * len(sizes) + target[levels.sorted_rows]
    counts = np.bincount(keys.ravel(), minlength=(len(tried) + 1) * len(sizes))
    counts = counts.reshape(-1, len(sizes))[:-1]
    counts = np.vstack([counts, sizes - counts])
    n_rows, hits, winner = counts.sum(axis=1), counts.max(axis=1), counts.argmax(axis=1)
    errors, share = n_rows - hits, sizes[winner] / levels.n_rows
    # Part of a class is often easy to tell, above all of a dominant one, and that is no leak.
    least_part = np.maximum(np.where(n_rows >= _LARGE_LEVEL * levels.n_rows, 0.25, 0.5), share**2)
    is_telling = (
        (n_rows >= _FEWEST_LEVEL_ROWS)
        & (errors <= _MOST_ERRORS * n_rows * (1 - share))
        & (hits >= least_part * sizes[winner])
        & _is_beyond_chance(
            errors * np.log(n_rows) + hits * np.log(share), n_tried * _MOST_NUMERIC_LEVELS
        )
    )
    found = np.flatnonzero(is_telling)
    found = found[np.argsort(hits[found] * np.log(share[found]), kind="stable")]
    for at in found[np.unique(levels.column[tried[found % len(tried)]], return_index=True)[1]]:
        level = tried[at % len(tried)]
        yield TellingLevel(
            int(levels.column[level]),
            int(levels.sorted_rows.flat[levels.start[level]]),
            levels.is_missing[level],
            at >= len(tried),
            n_rows[at],
            hits[at],
            winner[at],
        )


def _is_beyond_chance(log_probability: Array, n_tried: int) -> Mask:
    return log_probability < np.log(_CHANCE / n_tried)
