"""The best split of a node on one column, scored exactly as scikit-learn scores it."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.engines.jit import exact_inline
from tenfold.engines.tree.order import Entries

# Neighbouring values closer than this, in single precision, count as one.
TIE_WIDTH = np.float32(1e-7)
_LN2 = math.log(2.0)


class Limits(NamedTuple):
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_leaf: float
    min_impurity_decrease: float
    max_features: int
    entropy: bool


class Totals(NamedTuple):
    """A node's size. Its `n_classes` are those that it holds, numbered afresh in order."""

    n_classes: int
    weight: float
    copies: int


class Split(NamedTuple):
    """Rows go left up to `rank`, which is to say up to `threshold`."""

    score: float
    column: int
    rank: int
    threshold: float
    has_missing: bool
    missing_left: bool
    weight_left: float
    impurity_left: float
    impurity_right: float


@exact_inline
def no_split() -> Split:
    return Split(-math.inf, -1, 0, 0.0, False, False, 0.0, 0.0, 0.0)


@exact_inline
def impurity(sums: Floats, n_classes: int, weight: float, entropy: bool) -> float:
    total = 0.0
    if entropy:
        for label in range(n_classes):
            if sums[label] > 0.0:
                share = sums[label] / weight
                total -= share * (math.log(share) / _LN2)
        return total
    for label in range(n_classes):
        total += sums[label] * sums[label]
    return 1.0 - total / (weight * weight)


@exact_inline
def improve(
    best: Split,
    column: int,
    entries: Entries,
    n_entries: int,
    values: Array,
    totals: Totals,
    class_sums: Floats,
    left: Floats,
    right: Floats,
    limits: Limits,
) -> Split:
    """`best`, unless this column has a strictly better split.

    `values` gives the value of each rank; missing values rank last. They are tried on the right of
    every threshold, and then on the left.
    """
    n_present = n_entries
    while math.isnan(values[entries.ranks[n_present - 1]]):
        n_present -= 1
    has_missing = n_present < n_entries

    for missing_left in range(1 + has_missing):
        for label in range(totals.n_classes):
            left[label] = 0.0
        weight_left, copies_left = 0.0, 0
        if missing_left:
            for entry in range(n_present, n_entries):
                left[entries.labels[entry]] += entries.weights[entry]
                weight_left += entries.weights[entry]
                copies_left += entries.copies[entry]

        for entry in range(n_present - (missing_left or not has_missing)):
            left[entries.labels[entry]] += entries.weights[entry]
            weight_left += entries.weights[entry]
            copies_left += entries.copies[entry]
            below, above = values[entries.ranks[entry]], values[entries.ranks[entry + 1]]
            if above <= below + TIE_WIDTH:
                continue
            weight_right = totals.weight - weight_left
            if limits.min_samples_leaf > 1 and (
                min(copies_left, totals.copies - copies_left) < limits.min_samples_leaf
            ):
                continue
            if min(weight_left, weight_right) < limits.min_weight_leaf:
                continue

            squares_left = squares_right = 0.0
            for label in range(totals.n_classes):
                right[label] = class_sums[label] - left[label]
                squares_left += left[label] * left[label]
                squares_right += right[label] * right[label]
            # Gini's score is squares/weight on each side, less the node's weight. This form needs
            # no division but rounds differently, so it only rules out splits that clearly lose.
            needed = (best.score + totals.weight * (1 - 1e-12)) * weight_left * weight_right
            reached = squares_left * weight_right + squares_right * weight_left
            if reached < needed and not limits.entropy:
                continue

            impurity_left = impurity(left, totals.n_classes, weight_left, limits.entropy)
            impurity_right = impurity(right, totals.n_classes, weight_right, limits.entropy)
            score = -weight_right * impurity_right - weight_left * impurity_left
            if score > best.score:
                threshold = math.inf if math.isnan(above) else below / 2.0 + above / 2.0
                best = Split(
                    score,
                    column,
                    int(np.intp(entries.ranks[entry])),
                    threshold,
                    has_missing,
                    missing_left == 1,
                    weight_left,
                    impurity_left,
                    impurity_right,
                )
    return best
