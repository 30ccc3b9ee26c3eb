"""Linear fits on a table with more columns than rows, from the products of its rows."""

from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.table import Columns, Table, central_values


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
        # With an intercept any origin will do, and one near the rows keeps their products accurate.
        origin = central_values(table.matrix, n_sampled=5) if has_intercept else 0
        self._points = table.matrix - origin
        self._row_products: Floats | None = None

    def sample(self, weights: Floats) -> Sample:
        (rows,) = weights.nonzero()
        weights, targets = weights[rows], self._targets[rows]
        roots, shares = np.sqrt(weights), weights * (self._has_intercept / weights.sum())
        levels = shares @ targets
        return Sample(rows, roots, shares, levels, (targets - levels).T * roots)

    def points(self, columns: Columns | None) -> Floats:
        if columns is None:
            return self._points
        return (
            self._points * columns.factor if self._has_intercept else self._table.as_seen(columns)
        )

    def products(self, sample: Sample, columns: Columns | None) -> Floats:
        """Of every row with each weighted row of the sample, both about the sample's mean."""
        if (products := self._row_products) is None or columns is not None:
            points = self.points(columns)
            products = points @ points.T
            if columns is None:
                self._row_products = products
        products = products[:, sample.rows]
        products -= (products @ sample.shares)[:, None]
        products -= sample.shares @ products[sample.rows]
        products *= sample.roots
        return products
