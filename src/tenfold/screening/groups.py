"""Columns that look like the identifier of a subject with several rows."""

import re

import numpy as np
from scipy.special import fdtrc

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.screening.levels import Levels
from tenfold.screening.table import Table

_NAME = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid)|id[\W_].*"
    r"|(?:subj(?:ect)?|patient|participant|person|user|customer|speaker|session|group)"
    r"[\W_]*(?:id|no|nr|num|number|code|name)?)|.*(?<![A-Z]{2})I[Dd]"
)
_FEWEST_VALUES_IF_NAMED = 10
_FEWEST_VALUES = 20
_FEWEST_VALUES_ALONE = 50
_MOST_VALUES_PER_ROW = 0.6
_LEAST_LIKENESS_IF_NAMED = 0.05
_LEAST_LIKENESS = 0.15
_LEAST_LIKENESS_ALONE = 0.3
_LEAST_EVENNESS = 0.7
_CHANCE = 1e-3
_MOST_PAIRS = 300


def named_like_identifiers(names: list[object]) -> Mask:
    return np.array([isinstance(name, str) and bool(_NAME.fullmatch(name)) for name in names])


def has_many_labels(levels: Levels) -> Mask:
    is_whole = levels.sum_by_column(levels.value != np.floor(levels.value)) == 0
    return is_whole & (levels.per_column >= _FEWEST_VALUES_IF_NAMED)


def repeats(levels: Levels) -> Mask:
    n_present = levels.sum_by_column(levels.size * ~levels.is_missing)
    return levels.per_column <= _MOST_VALUES_PER_ROW * n_present


def likeness(levels: Levels, outcomes: Floats, is_named: Mask, n_tried: int) -> Floats:
    """The share of the outcomes' variance that rows of one value share; 0 if it is too little.

    A number may be a quantity, so unless it is named like an identifier, each value's mean is
    measured from those of its two neighbours, which removes any smooth trend.
    """
    size, column, present = levels.size, levels.column, ~levels.is_missing
    is_trended = (~is_named & ~levels.is_text)[column]
    is_inner = (np.roll(column, 1) == column) & (np.roll(column, -1) == column)
    counted = present & (~is_trended | (is_inner & np.roll(present, -1)))
    noise = 1 / size + is_trended * _of_neighbours(1 / size) / 2
    between, within = np.zeros((2, len(size)))
    outcomes = outcomes - outcomes.mean(axis=1, keepdims=True)
    for outcome in outcomes:
        cells = outcome[levels.sorted_rows].ravel()
        mean = np.add.reduceat(cells, levels.start) / size
        within += np.add.reduceat(cells**2, levels.start) - size * mean**2
        between += (mean - is_trended * _of_neighbours(mean)) ** 2 / noise
    n_counted, n_spare = levels.sum_by_column(counted), levels.sum_by_column((size - 1) * present)
    between = levels.sum_by_column(between * counted) / n_counted
    within = np.maximum(levels.sum_by_column(within * present), 0) / n_spare
    gain = levels.sum_by_column(counted * (1 + is_trended / 2) / noise) / n_counted
    share = (between - within) / gain / outcomes.var(axis=1).sum()
    # Neighbours' differences overlap, which halves their degrees of freedom.
    freedom = n_counted / np.where(is_named | levels.is_text, 1, 2)
    # The few rows of a rare class are all the evidence there is, however many values there are.
    squares = (outcomes**2).sum(axis=0)
    freedom = np.minimum(freedom, squares.sum() ** 2 / (squares**2).sum())
    is_real = fdtrc(freedom, n_spare, between / within) < _CHANCE / n_tried
    is_enough = np.where(
        is_named,
        share >= _LEAST_LIKENESS_IF_NAMED,
        (share >= _LEAST_LIKENESS) & (levels.per_column >= _FEWEST_VALUES),
    )
    return np.where(is_real & is_enough, share, 0)


def is_identifier(table: Table, levels: Levels, column: int, alike: float) -> bool:
    """Whether the one column of `levels`, whose name says nothing, is more than a category."""
    sizes = levels.size[~levels.is_missing]
    level = levels.spread(np.arange(len(levels.size)))[0, : sizes.sum()]
    rows = levels.sorted_rows[0, : sizes.sum()]
    # Ties are put in an order of our own: the sort's varies by processor.
    random = np.random.default_rng(0)
    rows = rows[np.argsort(level * levels.n_rows + random.permutation(levels.n_rows)[rows])]
    pairs: Ints = random.permutation(np.flatnonzero(level[1:] == level[:-1]))[:_MOST_PAIRS]
    values = table.read(np.concatenate([rows[pairs], rows[pairs + 1]])).values
    first, second = np.split(np.where(np.isnan(values), np.inf, values), 2, axis=1)
    differs, differs_by_chance = first != second, first != np.roll(second, 1, axis=1)
    if differs.any(axis=0).mean() < 0.5:
        return False  # The rows are copies, not visits.
    # A column that changes whenever this one does may be only another spelling of it.
    is_coarser = (differs_by_chance[column] & ~differs_by_chance).mean(axis=1) >= 0.05
    is_constant = ~differs.any(axis=1) & (differs_by_chance.mean(axis=1) >= 0.2)
    evenness = sizes.mean() ** 2 / (sizes**2).mean()
    return bool((is_constant & is_coarser).any()) or (
        len(sizes) >= _FEWEST_VALUES_ALONE
        and alike >= _LEAST_LIKENESS_ALONE
        and evenness >= _LEAST_EVENNESS
    )


def _of_neighbours(per_level: Floats) -> Floats:
    return (np.roll(per_level, 1) + np.roll(per_level, -1)) / 2
