"""The shape of the loss over all rows, about one point."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.table import Table

_NUMBERS_PER_CHUNK = 500_000


def with_every_class(values: Floats) -> Floats:
    """A single output is the second class's decision value, and the first's is zero."""
    return np.hstack([np.zeros_like(values), values]) if values.shape[1] == 1 else values


@dataclass(frozen=True)
class Surface:
    """The summed loss, without its penalty. A point has a row of coefficients for each output.

    `weights` are the rows' own times their class's. The last feature is 1, or 0 with no intercept.
    """

    table: Table
    weights: Floats
    shift: Floats
    factor: Floats
    fit_intercept: bool

    def features(self, rows: Ints) -> Floats:
        features = np.full((len(rows), len(self.shift) + 1), float(self.fit_intercept))
        features[:, :-1] = (self.table.matrix[rows] - self.shift) * self.factor
        return features

    def residuals(self, rows: Ints, values: Floats) -> tuple[Floats, Floats]:
        """The outputs' probabilities, and the slope of each row's loss in its decision values."""
        is_binary = values.shape[1] == 1
        shares = expit(values) if is_binary else softmax(values, axis=1)
        is_own = self.table.target[rows, None] == np.arange(values.shape[1]) + is_binary
        return shares, self.weights[rows, None] * (shares - is_own)

    def derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        """Each class's part of the gradient, and the Hessian, over the flattened point."""
        n_outputs, n_features = point.shape
        gradients = np.zeros((len(self.table.classes), n_outputs, n_features))
        blocks, coupling = np.zeros((point.size, n_features)), np.zeros((point.size, point.size))
        for rows in self._chunks(point.size):
            features = self.features(rows)
            shares, residuals = self.residuals(rows, features @ point.T)
            labels = self.table.target[rows]
            for label, gradient in enumerate(gradients):
                gradient += residuals[labels == label].T @ features[labels == label]
            # A row's curvature is diag(shares) less their outer product.
            features *= np.sqrt(self.weights[rows, None])
            spread = (shares[:, :, None] * features[:, None]).reshape(len(rows), -1)
            blocks += spread.T @ features
            coupling += spread.T @ spread
        hessian = -coupling
        for first in range(0, point.size, n_features):
            own = slice(first, first + n_features)
            hessian[own, own] += blocks[own]
        return gradients.reshape(len(gradients), -1), hessian

    def loss(self, point: Floats) -> float:
        total = 0.0
        for rows in self._chunks(point.size):
            values = with_every_class(self.features(rows) @ point.T)
            own = values[np.arange(len(rows)), self.table.target[rows]]
            total += self.weights[rows] @ np.logaddexp.reduce(values - own[:, None], axis=1)
        return float(total)

    def _chunks(self, numbers_per_row: int) -> Iterator[Ints]:
        n_rows, size = len(self.weights), max(1, _NUMBERS_PER_CHUNK // numbers_per_row)
        return (np.arange(first, min(first + size, n_rows)) for first in range(0, n_rows, size))
