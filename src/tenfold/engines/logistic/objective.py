"""The penalised logistic loss and its gradient, in one pass over the shared table."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import vectorized, vectorized_inline
from tenfold.engines.logistic.design import COLUMNS_PER_PASS, Design
from tenfold.engines.vector_math import exp64, log64


class Problem(NamedTuple):
    """One resample's fit. `weights` sum to 1, and `labels` number the classes that it has.

    The model sees column j as (design + offset[j]) × factor[j], so a scaler costs no pass over the
    rows: it is folded into the coefficients.
    """

    design: Design
    labels: Ints
    weights: Floats
    offset: Floats
    factor: Floats
    penalty: float
    fit_intercept: bool
    n_outputs: int


@vectorized
def evaluate(problem: Problem, point: Floats, gradient: Floats) -> float:
    """The objective at `point`, which has each output's coefficients and then its intercept."""
    design, n_outputs = problem.design, problem.n_outputs
    n_tiles, n_dense, tile_rows = design.dense.shape
    n_columns = len(problem.factor)
    stride = n_columns + 1
    slopes = np.empty((n_outputs, n_columns))
    dense_slopes = np.zeros((n_outputs, n_dense))
    intercepts = np.empty(n_outputs)
    for output in range(n_outputs):
        intercept = point[output * stride + n_columns]
        for column in range(n_columns):
            slopes[output, column] = point[output * stride + column] * problem.factor[column]
            intercept += slopes[output, column] * problem.offset[column]
        intercepts[output] = intercept
        for place, column in enumerate(design.dense_columns):
            dense_slopes[output, place] = slopes[output, column]

    sums = np.zeros((n_outputs, n_columns))
    dense_sums = np.zeros((n_outputs, n_dense))
    residual_sums = np.zeros(n_outputs)
    # Holds a tile's decision values, which the loss then replaces by weighted residuals.
    values = np.empty((n_outputs, tile_rows))
    scratch = np.empty((2, tile_rows))
    loss = 0.0
    for tile in range(n_tiles):
        first = tile * tile_rows
        labels = problem.labels[first : first + tile_rows]
        weights = problem.weights[first : first + tile_rows]
        for output in range(n_outputs):
            _decide(design, tile, output, dense_slopes, slopes, intercepts[output], values)
        if n_outputs == 1:
            loss += _binomial(values, labels, weights)
        else:
            loss += _multinomial(values, labels, weights, scratch)
        for output in range(n_outputs):
            residual_sums[output] += _correlate(
                design, tile, output, len(labels), values, dense_sums, sums
            )

    for output in range(n_outputs):
        for place, column in enumerate(design.dense_columns):
            sums[output, column] = dense_sums[output, place]
        for column in range(n_columns):
            coefficient = point[output * stride + column]
            total = sums[output, column] + problem.offset[column] * residual_sums[output]
            gradient[output * stride + column] = (
                total * problem.factor[column] + problem.penalty * coefficient
            )
            loss += problem.penalty / 2 * coefficient * coefficient
        gradient[output * stride + n_columns] = residual_sums[output] * problem.fit_intercept
    return loss


@vectorized_inline
def _decide(
    design: Design,
    tile: int,
    output: int,
    dense_slopes: Floats,
    slopes: Floats,
    intercept: float,
    values: Floats,
) -> None:
    dense = design.dense
    for row in range(dense.shape[2]):
        values[output, row] = intercept
    for group in range(dense.shape[1] // COLUMNS_PER_PASS):
        at = group * COLUMNS_PER_PASS
        a, b = dense_slopes[output, at], dense_slopes[output, at + 1]
        c, d = dense_slopes[output, at + 2], dense_slopes[output, at + 3]
        for row in range(dense.shape[2]):
            values[output, row] += (
                a * dense[tile, at, row]
                + b * dense[tile, at + 1, row]
                + c * dense[tile, at + 2, row]
                + d * dense[tile, at + 3, row]
            )
    for entry in range(
        np.uintp(design.entry_starts[tile]), np.uintp(design.entry_starts[tile + 1])
    ):
        slope = slopes[output, design.entry_columns[entry]]
        values[output, design.entry_rows[entry]] += slope * design.entry_values[entry]


@vectorized_inline
def _correlate(
    design: Design,
    tile: int,
    output: int,
    n_rows: int,
    residuals: Floats,
    dense_sums: Floats,
    sums: Floats,
) -> float:
    """Add each column's product with the residuals to its sum, and return the residuals' sum."""
    dense = design.dense
    for group in range(dense.shape[1] // COLUMNS_PER_PASS):
        at = group * COLUMNS_PER_PASS
        a = b = c = d = 0.0
        for row in range(n_rows):
            residual = residuals[output, row]
            a += residual * dense[tile, at, row]
            b += residual * dense[tile, at + 1, row]
            c += residual * dense[tile, at + 2, row]
            d += residual * dense[tile, at + 3, row]
        dense_sums[output, at] += a
        dense_sums[output, at + 1] += b
        dense_sums[output, at + 2] += c
        dense_sums[output, at + 3] += d
    for entry in range(
        np.uintp(design.entry_starts[tile]), np.uintp(design.entry_starts[tile + 1])
    ):
        residual = residuals[output, design.entry_rows[entry]]
        sums[output, design.entry_columns[entry]] += residual * design.entry_values[entry]
    total = 0.0
    for row in range(n_rows):
        total += residuals[output, row]
    return total


@vectorized_inline
def _binomial(values: Floats, labels: Ints, weights: Floats) -> float:
    loss = 0.0
    for row in range(len(labels)):
        against = -values[0, row] if labels[row] else values[0, row]
        small = exp64(-abs(against))
        loss += weights[row] * (log64(1.0 + small) + (against if against > 0 else 0.0))
        wrong = weights[row] * (1.0 if against > 0 else small) / (1.0 + small)
        values[0, row] = -wrong if labels[row] else wrong
    return loss


@vectorized_inline
def _multinomial(values: Floats, labels: Ints, weights: Floats, scratch: Floats) -> float:
    n_rows = len(labels)
    largest, total = scratch[0], scratch[1]
    for row in range(n_rows):
        largest[row], total[row] = -np.inf, 0.0
    for output in range(len(values)):
        for row in range(n_rows):
            largest[row] = (
                values[output, row] if values[output, row] > largest[row] else largest[row]
            )
    loss = 0.0
    for row in range(n_rows):
        loss += weights[row] * (largest[row] - values[labels[row], row])
    for output in range(len(values)):
        for row in range(n_rows):
            values[output, row] = exp64(values[output, row] - largest[row])
            total[row] += values[output, row]
    for row in range(n_rows):
        loss += weights[row] * log64(total[row])
        total[row] = weights[row] / total[row]
    for output in range(len(values)):
        for row in range(n_rows):
            values[output, row] *= total[row]
    for row in range(n_rows):
        values[labels[row], row] -= weights[row]
    return loss
