"""The penalised logistic loss and its gradient, in one pass over a resample's training rows."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import inlined, inner
from tenfold.engines.lanes import exp, if_above, larger, largest, log, store_totals, total
from tenfold.engines.logistic.design import TILE_ROWS, Selection, whole_lanes
from tenfold.engines.logistic.expansion import Expansion, complement
from tenfold.engines.logistic.lanes import LANES, load, load_spread, spread, store
from tenfold.engines.logistic.products import correlate, decide
from tenfold.engines.logistic.vectors import zeros

# The penalty has no slope at zero, so it sways neither that point nor the next one tried.
OPENING_TRIALS = 2


class Model(NamedTuple):
    """How a point, which has each output's coefficients and then its intercept, meets a design.

    The model sees column j as (design + offset[j]) × factor[j], so a scaler costs no pass over the
    rows: it is folded into the slopes.
    """

    slots: Ints
    offset: Floats
    factor: Floats
    fit_intercept: bool
    n_outputs: int
    width: int


class Problem(NamedTuple):
    """One resample's rows. `labels` and `weights` follow `rows`.

    Weights, like any penalty, are multiplied by `scale`, so that the loss is a mean. With one
    output, the second class's weights are negated, and stand in for the labels. With an
    `expansion`, `rows` are those left out. `even_weight` is the size that all weights have, or 0.

    `opening` keeps the rows' sums and loss at the opening trials, for the next penalty. A loss of 0
    is yet to be found.
    """

    model: Model
    rows: Selection
    labels: Ints
    weights: Floats
    even_weight: float
    scale: float
    expansion: Expansion
    opening: Floats


def width_of(n_outputs: int) -> int:
    return 1 if n_outputs == 1 else whole_lanes(n_outputs)


@inner
def slopes_at(model: Model, n_dense: int, point: Floats) -> Floats:
    """As `decide` takes them. An output that only fills the lanes can never win."""
    n_columns, width = len(model.slots), model.width
    slopes = zeros((n_dense + LANES + n_columns + 1) * width)
    for output in range(width):
        intercept = -np.inf
        if output < model.n_outputs:
            first = output * (n_columns + 1)
            intercept = point[first + n_columns]
            for column in range(n_columns):
                slope = point[first + column] * model.factor[column]
                slopes[model.slots[column] * width + output] = slope
                intercept += slope * model.offset[column]
        slopes[len(slopes) - width + output] = intercept
    return slopes


@inner
def evaluate(
    problem: Problem, penalty: float, trial: int, point: Floats, gradient: Floats
) -> tuple[float, float]:
    """The objective, and the expansion's strain. `trial` counts the points tried before."""
    model, rows = problem.model, problem.rows
    n_columns, width = len(model.slots), model.width
    slopes = slopes_at(model, rows.n_dense, point)
    sums = zeros(len(slopes))
    # Holds a tile's decision values, which the loss then replaces by weighted residuals.
    values = np.empty(TILE_ROWS * width, np.float64)
    scratch = np.empty(TILE_ROWS, np.float64)
    opening, kept_at = problem.opening, trial * (len(sums) + 1)
    is_known = trial < OPENING_TRIALS and opening[kept_at + len(sums)] != 0
    loss = strain = 0.0
    for tile in range(0 if is_known else -(-len(rows.starts) // TILE_ROWS)):
        first = tile * TILE_ROWS
        n_rows = min(TILE_ROWS, len(rows.starts) - first)
        decide(rows, tile, slopes, width, values)
        if width == 1:
            loss += _binomial(
                values, problem.weights, problem.even_weight, first, n_rows, sums, scratch
            )
        else:
            loss += _multinomial(
                values, problem.labels, problem.weights, first, n_rows, sums, width, scratch
            )
        correlate(rows, tile, values, width, sums)
    if trial < OPENING_TRIALS:
        for index in range(len(sums)):
            if is_known:
                sums[index] = opening[kept_at + index]
            opening[kept_at + index] = sums[index]
        loss += opening[kept_at + len(sums)]
        opening[kept_at + len(sums)] = loss
    if len(problem.expansion.losses):
        loss, strain = complement(problem.expansion, trial, problem.scale, slopes, loss, sums)

    for output in range(model.n_outputs):
        first, residual = output * (n_columns + 1), sums[len(sums) - width + output]
        for column in range(n_columns):
            coefficient = point[first + column]
            product = sums[model.slots[column] * width + output] + model.offset[column] * residual
            gradient[first + column] = product * model.factor[column] + penalty * coefficient
            loss += penalty / 2 * coefficient * coefficient
        gradient[first + n_columns] = residual if model.fit_intercept else 0.0
    return loss, strain


@inlined
def _binomial(
    values: Floats,
    weights: Floats,
    even_weight: float,
    first: int,
    n_rows: int,
    sums: Floats,
    odds: Floats,
) -> float:
    """The tile's loss. The residuals' sum is added to the last slot of `sums`."""
    # In one loop, the logarithm would wait for the exponential.
    for group in range(n_rows // LANES):
        value = load(values, group * LANES)
        store(odds, group * LANES, exp(-larger(value, -value)))
    zero, one = spread(0.0), spread(1.0)
    loss, residuals, product = zero, zero, one
    for group in range(n_rows // LANES):
        at = group * LANES
        weight, value, small = load(weights, first + at), load(values, at), load(odds, at)
        against = if_above(weight, 0, value, -value)
        size = larger(weight, -weight)
        loss += size * larger(against, zero)
        # Rows of one weight can share a logarithm.
        product = product * if_above(size, 0, one + small, one)
        if not even_weight or at + LANES == n_rows:
            loss += larger(size, spread(even_weight)) * log(product)
            product = one
        residual = weight * if_above(against, 0, one, small) / (one + small)
        store(values, at, residual)
        residuals += residual
    sums[len(sums) - 1] += total(residuals)
    return float(total(loss))


@inlined
def _multinomial(
    values: Floats,
    labels: Ints,
    weights: Floats,
    first: int,
    n_rows: int,
    sums: Floats,
    width: int,
    totals: Floats,
) -> float:
    # Each step has a loop of its own, so that one row need not wait for the last.
    shortfall, n_groups = 0.0, width // LANES
    for place in range(n_rows):
        start, row = place * width, np.uintp(first + place)
        highest = load(values, start)
        for group in range(1, n_groups):
            highest = larger(highest, load(values, start + group * LANES))
        top = largest(highest)
        shortfall += weights[row] * (top - values[np.uintp(start + labels[row])])
        for group in range(n_groups):
            store(values, start + group * LANES, load(values, start + group * LANES) - spread(top))
    for group in range(n_rows * n_groups):
        store(values, group * LANES, exp(load(values, group * LANES)))
    for four in range(n_rows // 4):
        a = b = c = d = spread(0.0)
        for group in range(n_groups):
            at = four * 4 * width + group * LANES
            a, b = a + load(values, at), b + load(values, at + width)
            c, d = c + load(values, at + 2 * width), d + load(values, at + 3 * width)
        store_totals(totals, four * 4, a, b, c, d)
    loss = spread(0.0)
    for group in range(n_rows // LANES):
        weight, shares = load(weights, first + group * LANES), load(totals, group * LANES)
        loss += weight * log(shares)
        store(totals, group * LANES, weight / shares)
    output, intercepts = 0, len(sums) - width
    while output < width:
        residuals = load(sums, intercepts + output)
        for place in range(n_rows):
            residual = load(values, place * width + output) * load_spread(totals, place)
            store(values, place * width + output, residual)
            residuals += residual
        store(sums, intercepts + output, residuals)
        output += LANES
    for place in range(n_rows):
        label, weight = labels[np.uintp(first + place)], weights[np.uintp(first + place)]
        values[np.uintp(place * width + label)] -= weight
        sums[np.uintp(intercepts + label)] -= weight
    return shortfall + float(total(loss))
