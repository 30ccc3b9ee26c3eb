"""Linear fits on a table of many columns: from the products of its rows, or column by column."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact
from tenfold.engines.table import Columns, Table, central_values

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


class Wide:
    def __init__(self, table: Table, targets: Floats, has_intercept: bool) -> None:
        self._table, self._targets, self._has_intercept = table, targets, has_intercept
        self._row_products: Floats | None = None

    def sample(self, weights: Floats) -> Sample:
        (rows,) = weights.nonzero()
        weights, targets = weights[rows], self._targets[rows]
        roots, shares = np.sqrt(weights), weights * (self._has_intercept / weights.sum())
        levels = shares @ targets
        return Sample(rows, roots, shares, levels, (targets - levels).T * roots)

    def by_column(self, sample: Sample, columns: Columns | None) -> tuple[Floats, Floats, Floats]:
        """The weighted sample, a row for each column and the target; its centre and its factors."""
        matrix = self._table.matrix
        centre, factor = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        if columns is not None:
            centre, factor = columns.shift, columns.factor
        if self._has_intercept:
            centre = np.bincount(sample.rows, sample.shares, len(matrix)) @ matrix
        values = np.empty((len(centre) + 1, len(sample.rows)))
        _transpose(matrix, sample.rows, centre, factor, sample.roots, values)
        values[-1] = sample.targets[0]
        return values, centre, factor

    def products(self, sample: Sample, columns: Columns | None) -> Floats:
        """Of every row with each weighted row of the sample, both about the sample's mean."""
        if (products := self._row_products) is None or columns is not None:
            points = self._points(columns)
            products = points @ points.T
            if columns is None:
                self._row_products = products
        products = products[:, sample.rows]
        products -= (products @ sample.shares)[:, None]
        products -= sample.shares @ products[sample.rows]
        products *= sample.roots
        return products

    def _points(self, columns: Columns | None) -> Floats:
        if not self._has_intercept:
            return self._table.as_seen(columns)
        return self._near_zero if columns is None else self._near_zero * columns.factor

    @cached_property
    def _near_zero(self) -> Floats:
        """With an intercept any origin will do, and one near the rows keeps products accurate."""
        return self._table.matrix - central_values(self._table.matrix, n_sampled=5)


@exact
def _transpose(
    matrix: Floats, rows: Ints, centre: Floats, factor: Floats, roots: Floats, values: Floats
) -> None:
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        for column in range(len(centre)):
            for place in range(first, min(first + _ROWS_AT_ONCE, len(rows))):
                gap = matrix[rows[place], column] - centre[column]
                values[column, place] = gap * factor[column] * roots[place]
