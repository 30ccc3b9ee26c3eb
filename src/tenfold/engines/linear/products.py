"""Weighted cross-products of a table's columns, which are all that a linear fit needs."""

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.jit import vectorized
from tenfold.engines.block_products import add_block

# A tile of gathered rows stays in cache while every pair of its columns is multiplied.
_TILE_ROWS = 248
# A spread that is a smaller share of the sum that it was taken from has lost too many digits.
LEAST_REMAINDER = 1e-5


@vectorized
def cross_products(matrix: Floats, targets: Floats, origin: Floats, weights: Floats) -> Floats:
    """Of the columns and then the targets, each less its origin, and last a column of ones."""
    n_rows, n_columns = matrix.shape
    size = len(origin) + 1
    padded = -(-size // 3) * 3
    sums, tile = np.zeros((padded, padded)), np.zeros((padded, _TILE_ROWS))
    weighted, tile_weights = np.empty((3, _TILE_ROWS)), np.empty(_TILE_ROWS)
    rows = np.empty(_TILE_ROWS, dtype=np.uintp)
    row = 0
    while row < n_rows:
        count = 0
        while row < n_rows and count < _TILE_ROWS:
            rows[count], tile_weights[count] = row, weights[row]
            count += weights[row] != 0
            row += 1
        for place in range(count):
            for column in range(n_columns):
                tile[column, place] = matrix[rows[place], column] - origin[column]
        for column in range(n_columns, size - 1):
            for place in range(count):
                tile[column, place] = targets[rows[place], column - n_columns] - origin[column]
        for place in range(count):
            tile[size - 1, place] = 1.0
        for first in range(0, padded, 3):
            for step in range(3):
                for place in range(count):
                    weighted[step, place] = tile_weights[place] * tile[first + step, place]
            for second in range(0, first + 1, 3):
                add_block(weighted, 0, tile, second, count, sums, first)
    products = np.empty((size, size))
    for first in range(size):
        for second in range(first + 1):
            products[first, second] = products[second, first] = sums[first, second]
    return products


@vectorized
def centre(
    products: Floats,
    removed: Floats,
    removed_weights: Floats,
    factors: Floats,
    sizes: Floats,
    squares: Floats,
    means: Floats,
    is_sound: Mask,
) -> None:
    """For each fit: the products less its `removed` row, about their means and in model units.

    `sizes` are the sums of squares from which `products` were taken, for judging lost digits.
    """
    size, n_columns = len(products) - 1, factors.shape[1]
    factor = np.ones(size)
    for fit in range(len(squares)):
        row, weight, mean = removed[fit], removed_weights[fit], means[fit]
        total = products[size, size] - weight
        is_sound[fit] = total > LEAST_REMAINDER * sizes[size]
        for column in range(size):
            mean[column] = (products[size, column] - weight * row[column]) / total
        for column in range(n_columns):
            factor[column] = factors[min(fit, len(factors) - 1), column]
        for first in range(size):
            pull, drift = weight * row[first], total * mean[first]
            spread = products[first, first] - pull * row[first] - drift * mean[first]
            is_sound[fit] &= spread >= LEAST_REMAINDER * sizes[first]
            for second in range(size):
                squares[fit, first, second] = (
                    products[first, second] - pull * row[second] - drift * mean[second]
                ) * (factor[first] * factor[second])


def predict(matrix: Floats, rows: Ints, centres: Floats, slopes: Floats, levels: Floats) -> Floats:
    """By setting, row and target, from slopes by fit, setting, target and column.

    There is one fit for all rows, or a fit for each.
    """
    n_fits, n_settings, n_targets, n_columns = slopes.shape
    if n_settings == 1:
        return _predict_each(matrix, rows, centres, slopes[:, 0], levels)[None]
    if n_fits == 1:
        return predict_together(matrix[rows] - centres, slopes[0], levels[0])
    slopes, levels = slopes.reshape(n_fits, -1, n_columns), np.tile(levels, n_settings)
    values = _predict_each(matrix, rows, centres, slopes, levels)
    return values.reshape(len(rows), n_settings, n_targets).transpose(1, 0, 2)


def predict_together(points: Floats, slopes: Floats, levels: Floats) -> Floats:
    """As `predict` for one fit, in one product."""
    values = (slopes.reshape(-1, slopes.shape[2]) @ points.T).reshape(*slopes.shape[:2], -1)
    values += levels[:, None]
    return values.transpose(0, 2, 1)


@vectorized
def _predict_each(
    matrix: Floats, rows: Ints, centres: Floats, slopes: Floats, levels: Floats
) -> Floats:
    values = np.empty((len(rows), slopes.shape[1]))
    is_each = len(slopes) > 1
    for place in range(len(rows)):
        row, fit = np.uintp(rows[place]), place * is_each
        for target in range(slopes.shape[1]):
            value = levels[fit, target]
            for column in range(matrix.shape[1]):
                value += (matrix[row, column] - centres[fit, column]) * slopes[fit, target, column]
            values[place, target] = value
    return values
