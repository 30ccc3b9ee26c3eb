"""Pairs of classes that fit in one working set. They are solved from zero, all in one call."""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import exact
from tenfold.engines.svm.dual import FEWEST_STEPS, STEPS_PER_ROW
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.smo import Dual, optimize_set, survey


@exact
def fit_small(
    points: Points,
    by_class: Ints,
    starts: Ints,
    pairs: Ints,
    bounds: Floats,
    multiples: Floats,
    tol: float,
    tile: Array,
    cache: Array,
) -> tuple[tuple[Ints, Ints, Floats], Floats, Floats]:
    """The terms of every fit's expansion in order of row, the intercepts, and their leeways.

    Every pair is fitted with the first multiple of the bounds, then every pair with the next.
    Class c has the rows by_class[starts[c]:starts[c + 1]]. The leeway is NaN if a fit stalls.
    """
    n_rows, n_cells = len(bounds), 0
    for pair in range(len(pairs)):
        for side in range(2):
            n_cells += starts[pairs[pair, side] + 1] - starts[pairs[pair, side]]
    n_fits, n_cells = len(multiples) * len(pairs), len(multiples) * n_cells
    rows, low, high = np.empty(n_rows, np.intp), np.empty(n_rows), np.empty(n_rows)
    coefficients, residuals = np.empty(n_rows), np.empty(n_rows)
    # Each row's terms are chained together, from its last.
    last, previous = np.empty(n_rows, np.intp), np.empty(n_cells, np.intp)
    term_fits, term_weights = np.empty(n_cells, np.intp), np.empty(n_cells)
    for row in range(n_rows):
        last[row] = -1
    intercepts, leeways, n_terms = np.empty(n_fits), np.empty(n_fits), 0

    for fit in range(n_fits):
        multiple, pair, size = multiples[fit // len(pairs)], fit % len(pairs), 0
        intercepts[fit] = leeways[fit] = math.nan
        if pair and math.isnan(leeways[fit - 1]):
            continue
        for side in range(2):
            for at in range(starts[pairs[pair, side]], starts[pairs[pair, side] + 1]):
                bound = multiple * bounds[by_class[at]]
                if bound > 0:
                    rows[size], coefficients[size], residuals[size] = by_class[at], 0, 1 - 2 * side
                    low[size], high[size] = -bound * side, bound * (1 - side)
                    size += 1
        dual = Dual(rows[:size], low[:size], high[:size], coefficients[:size], residuals[:size])
        steps_left, gap, leeway = FEWEST_STEPS + STEPS_PER_ROW * size, math.inf, 0.0
        while steps_left > 0 and gap >= tol:
            steps_left -= size + optimize_set(points, dual, tile, cache, 0.9 * tol, steps_left)
            gap, intercepts[fit], leeway, _ = survey(dual)
        if not (gap < tol and math.isfinite(intercepts[fit])):
            continue
        leeways[fit] = leeway
        for at in range(size):
            if coefficients[at]:
                term_fits[n_terms], term_weights[n_terms] = fit, coefficients[at]
                previous[n_terms], last[rows[at]] = last[rows[at]], n_terms
                n_terms += 1

    sources, outputs = np.empty(n_terms, np.intp), np.empty(n_terms, np.intp)
    weights, at = np.empty(n_terms), 0
    for row in range(n_rows):
        term = last[row]
        while term >= 0:
            sources[at], outputs[at], weights[at] = row, term_fits[term], term_weights[term]
            term, at = previous[term], at + 1
    return (sources, outputs, weights), intercepts, leeways
