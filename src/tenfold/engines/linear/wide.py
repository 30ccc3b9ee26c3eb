"""Linear fits on a table of many columns: from the products of its rows, or column by column."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import exact
from tenfold.engines.linear.products import LEAST_REMAINDER
from tenfold.engines.table import Columns, Declined, Table, central_values

_ROWS_AT_ONCE = 16


class Sample(NamedTuple):
    """The rows that have weight, the roots of their weights, and their shares in a mean.

    `targets` has a row for each target, less its level and times those roots.
    """

    rows: Ints
    roots: Floats
    shares: Floats
    levels: Floats
    targets: Floats


class ByColumn(NamedTuple):
    """A weighted sample, with a row of `values` for each column and then each target.

    The columns are less their `centre`, and times their `factor`.
    """

    sample: Sample
    values: Floats
    centre: Floats
    factor: Floats

    def of(self, kept: Ints) -> "ByColumn":
        rows = np.concatenate([kept, np.arange(len(self.centre), len(self.values))])
        return ByColumn(self.sample, self.values[rows], self.centre[kept], self.factor[kept])


def ridge_by_column(values: Floats, size: int, solve: Callable[[Floats, int], Floats]) -> Floats:
    """Slopes for the first `size` rows of `ByColumn.values`, from the smaller of the two systems.

    `solve` is given a stack of one system, and its size.
    """
    columns, n_rows = values[:size], values.shape[1]
    if size <= n_rows:
        return solve((values @ values.T)[None], size)
    duals = solve(np.concatenate([columns.T @ columns, values[size:]])[None], n_rows)
    return (duals.reshape(-1, n_rows) @ columns.T).reshape(*duals.shape[:3], size)


class Wide:
    def __init__(self, table: Table, targets: Floats, has_intercept: bool) -> None:
        self._table, self._targets, self._has_intercept = table, targets, has_intercept

    def sample(self, weights: Floats) -> Sample:
        (rows,) = weights.nonzero()
        if len(rows) < 2:
            raise Declined("only one training row has weight")
        weights, targets = weights[rows], self._targets[rows]
        roots, shares = np.sqrt(weights), weights * (self._has_intercept / weights.sum())
        levels = shares @ targets
        return Sample(rows, roots, shares, levels, (targets - levels).T * roots)

    def by_column(self, sample: Sample, columns: Columns | None, width: int) -> ByColumn:
        """Padded with zeros to a multiple of `width`."""
        centre, factor = self._centre_and_factor(sample, columns)
        n_targets, size = sample.targets.shape
        values = np.empty((len(centre) + n_targets, size + -size % width))
        _transpose(self._table.matrix, sample.rows, centre, factor, sample.roots, values)
        values[-n_targets:, :size], values[:, size:] = sample.targets, 0
        return ByColumn(sample, values, centre, factor)

    def products(
        self, sample: Sample, columns: Columns | None, rows: Ints
    ) -> tuple[Floats, Floats]:
        """Of the weighted sample with itself, and of `rows` with it, about the sample's mean."""
        matrix, size = self._table.matrix, len(sample.rows)
        if columns is None and 2 * size > len(matrix):
            products = self._row_products[:, sample.rows]
            before = products[sample.rows, np.arange(size)].sum()
            products -= (products @ sample.shares)[:, None]
            products -= sample.shares @ products[sample.rows]
            if (square := products[sample.rows]).trace() > LEAST_REMAINDER * before:
                return square * sample.roots * sample.roots[:, None], products[rows] * sample.roots
        centre, factor = self._centre_and_factor(sample, columns)
        points = matrix[sample.rows]
        points -= centre
        points *= factor
        square = points @ points.T
        with_rows = ((matrix[rows] - centre) * factor) @ points.T
        return square * sample.roots * sample.roots[:, None], with_rows * sample.roots

    def _centre_and_factor(self, sample: Sample, columns: Columns | None) -> tuple[Floats, Floats]:
        matrix = self._table.matrix
        centre, factor = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        if columns is not None:
            centre, factor = columns.shift, columns.factor
        if self._has_intercept:
            centre = np.bincount(sample.rows, sample.shares, len(matrix)) @ matrix
        return centre, factor

    @cached_property
    def _row_products(self) -> Floats:
        """With an intercept any origin will do, and one near the rows keeps products accurate."""
        points = self._table.matrix
        points = points - central_values(points, n_sampled=5) if self._has_intercept else points
        return points @ points.T


@exact
def _transpose(
    matrix: Floats, rows: Ints, centre: Floats, factor: Floats, roots: Floats, values: Floats
) -> None:
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        for column in range(len(centre)):
            for place in range(first, min(first + _ROWS_AT_ONCE, len(rows))):
                gap = matrix[rows[place], column] - centre[column]
                values[column, place] = gap * factor[column] * roots[place]
