"""Linear fits on a table with more rows than columns, from its cross-products."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.linear.products import centre, cross_products, predict
from tenfold.engines.table import Columns, Declined, Fold, LeftOut, Table, central_values


class Normal(NamedTuple):
    """The normal equations of some fits, with an entry for each fit, or one for all.

    `squares` has the products of the columns and then the targets, in the model's units, about the
    point (`centres`, `levels`) that the fit passes through.
    """

    squares: Floats
    centres: Floats
    levels: Floats
    factors: Floats
    total_weights: Floats
    is_sound: Mask


class Tall:
    """`weights` are those of the rows when each is in training once."""

    def __init__(self, table: Table, targets: Floats, weights: Floats, has_intercept: bool) -> None:
        self._matrix, self._targets, self._weights = table.matrix, targets, weights
        self._has_intercept = has_intercept
        self._origin = np.concatenate([table.origin, central_values(targets)])
        self._no_row = np.zeros((1, len(self._origin))), np.zeros(1)
        self._ones = np.ones((1, table.matrix.shape[1]))

    def of_fold(self, fold: Fold, weights: Floats, is_reweighted: bool) -> Normal:
        """From the whole table's products less those of the rows left out, if they are fewer."""
        origin, n_train = self._origin, fold.n_train
        is_most = len(weights) < 2 * n_train and np.count_nonzero(fold.counts) == n_train
        if is_most and not is_reweighted:
            products = self._whole - self._products(origin, self._weights - weights)
            normal = self._normal(products, origin, self._whole_sizes, fold.columns, *self._no_row)
        else:
            normal = self._afresh(origin, weights, fold.columns)
        if not normal.is_sound[0]:
            # The training rows are far from the table's centre, or much less spread than it.
            rows = np.flatnonzero(weights)
            rows = rows[:: max(1, len(rows) // 255)]
            origin = central_values(np.hstack([self._matrix[rows], self._targets[rows]]))
            normal = self._afresh(origin, weights, fold.columns)
        if not normal.is_sound[0]:
            raise Declined("a few rows have nearly all the weight")
        return normal

    def of_left_out(self, left_out: LeftOut) -> Normal:
        rows, origin = left_out.rows, self._origin
        removed = np.hstack([self._matrix[rows], self._targets[rows]]) - origin
        return self._normal(
            self._whole, origin, self._whole_sizes, left_out.columns, removed, self._weights[rows]
        )

    def predict(self, normal: Normal, slopes: Floats, rows: Ints) -> Floats:
        if normal.factors is not self._ones:
            slopes *= normal.factors[:, None, None]
        return predict(self._matrix, rows, normal.centres, slopes, normal.levels)

    @cached_property
    def _whole(self) -> Floats:
        return self._products(self._origin, self._weights)

    @cached_property
    def _whole_sizes(self) -> Floats:
        sizes = self._whole.diagonal().copy()
        if (self._weights % 1 == 0).all():
            # Sums of a rare level's ones are exact, so taking them all away loses nothing.
            for column in np.flatnonzero(sizes[: self._matrix.shape[1]] % 1 == 0):
                if sizes[column] == abs(self._whole[-1, column]) < 100:
                    sizes[column] *= (self._matrix[:, column] % 1).any()
        return sizes

    def _products(self, origin: Floats, weights: Floats) -> Floats:
        return cross_products(self._matrix, self._targets, origin, weights)

    def _afresh(self, origin: Floats, weights: Floats, columns: Columns | None) -> Normal:
        products = self._products(origin, weights)
        return self._normal(products, origin, products.diagonal().copy(), columns, *self._no_row)

    def _normal(
        self,
        products: Floats,
        origin: Floats,
        sizes: Floats,
        columns: Columns | None,
        removed: Floats,
        removed_weights: Floats,
    ) -> Normal:
        (n_fits, size), n_columns = removed.shape, self._matrix.shape[1]
        factors = self._ones if columns is None else columns.factor.reshape(n_fits, n_columns)
        squares, means = np.empty((n_fits, size, size)), np.empty((n_fits, size))
        is_sound = np.empty(n_fits, dtype=bool)
        centre(products, removed, removed_weights, factors, sizes, squares, means, is_sound)
        means += origin
        total_weights = products[-1, -1] - removed_weights
        if not self._has_intercept:
            zero = np.zeros_like(means)
            zero[:, :n_columns] = 0 if columns is None else columns.shift
            gaps, means = means - zero, zero
            gaps[:, :n_columns] *= factors
            squares += total_weights[:, None, None] * gaps[:, None] * gaps[:, :, None]
        centres, levels = means[:, :n_columns].copy(), means[:, n_columns:].copy()
        return Normal(squares, centres, levels, factors, total_weights, is_sound)
