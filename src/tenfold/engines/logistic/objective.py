"""The penalised logistic loss and its gradient, in one pass over a resample's training rows."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact, vectorized
from tenfold.engines.logistic.design import TILE_ROWS, Selection
from tenfold.engines.logistic.lanes import (
    LANES,
    add,
    larger,
    largest,
    load,
    load_spread,
    multiply,
    spread,
    store,
    total,
)
from tenfold.engines.logistic.products import correlate, decide
from tenfold.engines.vector_math import exp64, log64

# A smaller share of probability changes no sum, and could become a slow, denormal number.
_LOWEST_EXPONENT = -200.0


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
    """One resample's fit. `labels` and `weights` follow `rows`, and the weights sum to 1."""

    model: Model
    rows: Selection
    labels: Ints
    weights: Floats
    penalty: float


def width_of(n_outputs: int) -> int:
    return 1 if n_outputs == 1 else -(-n_outputs // LANES) * LANES


@exact
def zeros(size: int) -> Floats:
    """Far quicker to compile than NumPy's."""
    values = np.empty(size, np.float64)
    for index in range(size):
        values[index] = 0.0
    return values


@exact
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


@exact
def evaluate(problem: Problem, point: Floats, gradient: Floats) -> float:
    model, rows = problem.model, problem.rows
    n_columns, width = len(model.slots), model.width
    slopes = slopes_at(model, rows.n_dense, point)
    sums = zeros(len(slopes))
    # Holds a tile's decision values, which the loss then replaces by weighted residuals.
    values = np.empty(TILE_ROWS * width, np.float64)
    scratch = np.empty(TILE_ROWS, np.float64)
    loss = 0.0
    for tile in range(-(-len(rows.starts) // TILE_ROWS)):
        first = tile * TILE_ROWS
        n_rows = min(TILE_ROWS, len(rows.starts) - first)
        decide(rows, tile, slopes, width, values)
        if width == 1:
            loss += _binomial(values, problem.labels, problem.weights, first, n_rows, sums)
        else:
            loss += _multinomial(
                values, problem.labels, problem.weights, first, n_rows, sums, width, scratch
            )
        correlate(rows, tile, values, width, sums)

    for output in range(model.n_outputs):
        first, residual = output * (n_columns + 1), sums[len(sums) - width + output]
        for column in range(n_columns):
            coefficient = point[first + column]
            product = sums[model.slots[column] * width + output] + model.offset[column] * residual
            gradient[first + column] = (
                product * model.factor[column] + problem.penalty * coefficient
            )
            loss += problem.penalty / 2 * coefficient * coefficient
        gradient[first + n_columns] = residual if model.fit_intercept else 0.0
    return loss


@vectorized
def _binomial(
    values: Floats, labels: Ints, weights: Floats, first: int, n_rows: int, sums: Floats
) -> float:
    """The tile's loss. The residuals' sum is added to the last slot of `sums`."""
    loss = residuals = 0.0
    for place in range(n_rows):
        label, weight = labels[np.uintp(first + place)], weights[np.uintp(first + place)]
        against = -values[place] if label else values[place]
        small = exp64(-abs(against))
        loss += weight * (log64(1.0 + small) + (against if against > 0 else 0.0))
        wrong = weight * (1.0 if against > 0 else small) / (1.0 + small)
        residual = -wrong if label else wrong
        values[place] = residual
        residuals += residual
    sums[len(sums) - 1] += residuals
    return loss


@vectorized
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
    loss = 0.0
    for place in range(n_rows):
        start, row = place * width, np.uintp(first + place)
        highest, at = load(values, start), start + LANES
        while at < start + width:
            highest = larger(highest, load(values, at))
            at += LANES
        top = largest(highest)
        loss += weights[row] * (top - values[np.uintp(start + labels[row])])
        while at > start:
            at -= LANES
            store(values, at, larger(add(load(values, at), spread(-top)), spread(_LOWEST_EXPONENT)))
    for at in range(n_rows * width):
        values[at] = exp64(values[at])
    for place in range(n_rows):
        start = place * width
        shares, at = load(values, start), start + LANES
        while at < start + width:
            shares = add(shares, load(values, at))
            at += LANES
        totals[place] = total(shares)
    for place in range(n_rows):
        weight = weights[np.uintp(first + place)]
        loss += weight * log64(totals[place])
        totals[place] = weight / totals[place]
    output, intercepts = 0, len(sums) - width
    while output < width:
        residuals = load(sums, intercepts + output)
        for place in range(n_rows):
            residual = multiply(load(values, place * width + output), load_spread(totals, place))
            store(values, place * width + output, residual)
            residuals = add(residuals, residual)
        store(sums, intercepts + output, residuals)
        output += LANES
    for place in range(n_rows):
        label, weight = labels[np.uintp(first + place)], weights[np.uintp(first + place)]
        values[np.uintp(place * width + label)] -= weight
        sums[np.uintp(intercepts + label)] -= weight
    return loss
