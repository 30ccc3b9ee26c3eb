"""What the standard, min-max and robust scalers would learn from a resample's training rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.core.jit import exact, vectorized
from tenfold.engines.parameters import boolean, check_parameters, rising_pair
from tenfold.engines.table import Declined, central_values

_EPSILON = float(np.finfo(np.float64).eps)
_MOST_SHIFT_ERROR = 1e-4
# A sum of squares that loses more than this to a subtraction is worked out afresh.
_LEAST_REMAINDER = 1 / 16
_CELLS_SORTED_AT_ONCE = 2**16


def unchanged(*shape: int) -> Floats:
    """The `Columns.terms` that leave values as they are."""
    terms = np.zeros((4, *shape))
    terms[1:3] = 1
    return terms


class Scaler(ABC):
    """One scaler on some columns of the table. It answers with `Columns.terms` for them."""

    by_mean = False

    def __init__(self, step: Any, by_column: Floats, single: bool, weights: Floats | None) -> None:
        self.step = step
        self.by_column = by_column
        self.single = single
        self.weights = weights

    @abstractmethod
    def learn(self, counts: Ints) -> Floats:
        """From rows with these counts."""

    @abstractmethod
    def learn_left_out(self, rows: Ints) -> tuple[Floats, Mask]:
        """From all rows but one, for each of `rows`; and for which of them that is accurate."""


class _Standard(Scaler):
    def __init__(self, step: Any, by_column: Floats, single: bool, weights: Floats | None) -> None:
        check_parameters(step, dict.fromkeys(["copy", "with_mean", "with_std"], boolean))
        if weights is not None and single:
            weights = weights.astype(np.float32).astype(np.float64)
        super().__init__(step, by_column, single, weights)
        self.by_mean = bool(step.with_mean)
        self._origin = central_values(by_column.T)

    def learn(self, counts: Ints) -> Floats:
        weights = counts.astype(np.float64) if self.weights is None else counts * self.weights
        if not (total := weights.sum()):
            raise Declined("the training rows have no weight")
        means, variances = _moments(self.by_column, self._origin, weights, total)
        terms, is_sound = self._terms(means, variances, total)
        if not is_sound:
            raise Declined("a column's mean is so large that its rounding would matter")
        return terms

    def learn_left_out(self, rows: Ints) -> tuple[Floats, Mask]:
        weights, total, means, variances = self._whole
        weight, gaps = weights[rows, None], self.by_column[:, rows].T - means
        rest = np.maximum(total - weight, _LEAST_REMAINDER * total)
        left = variances - weight / rest * gaps * gaps
        is_accurate = (left >= _LEAST_REMAINDER * variances).all(axis=1)
        is_accurate &= rest[:, 0] > _LEAST_REMAINDER * total
        left = np.maximum(left, 0) * total / rest
        terms, is_sound = self._terms(means - weight / rest * gaps, left, rest)
        return terms, is_accurate & is_sound

    @cached_property
    def _whole(self) -> tuple[Floats, float, Floats, Floats]:
        weights = np.ones(self.by_column.shape[1]) if self.weights is None else self.weights
        means, variances = _moments(self.by_column, self._origin, weights, weights.sum())
        return weights, weights.sum(), means, variances

    def _terms(self, means: Floats, variances: Floats, total: Any) -> tuple[Floats, Any]:
        terms, rounding = unchanged(*means.shape), total * _EPSILON
        if self.step.with_mean:
            terms[0] = means
        if self.step.with_std:
            # A column is left unscaled if its variance could be rounding error alone.
            varies = variances > rounding * variances + (rounding * means) ** 2
            np.sqrt(variances, out=terms[1], where=varies)
        error = np.abs(terms[0]) * rounding
        return terms, (error <= _MOST_SHIFT_ERROR * terms[1] * np.sqrt(total)).all(axis=-1)


class _ByOrder(Scaler):
    """A scaler that reads a few order statistics, from columns that are sorted once."""

    def __init__(self, step: Any, by_column: Floats, single: bool, weights: Floats | None) -> None:
        super().__init__(step, by_column, single, weights)
        self._order = rising_order(by_column)

    def learn(self, counts: Ints) -> Floats:
        n_train = int(counts.sum())

        def at(places: Ints) -> Floats:
            rising, positions = np.unique(places, return_inverse=True)
            rising[rising == n_train - 1] = -1
            return order_statistics(self.by_column, self._order, counts, rising)[positions]

        return self._terms(at, n_train)

    def learn_left_out(self, rows: Ints) -> tuple[Floats, Mask]:
        left_out = self.by_column[:, rows].T

        def at(places: Ints) -> Floats:
            here, above = (
                np.take_along_axis(self.by_column, self._order[:, among], axis=1).T[:, None]
                for among in (places, places + 1)
            )
            return np.where(left_out <= here, above, here)

        return self._terms(at, self.by_column.shape[1] - 1), np.ones(len(rows), dtype=bool)

    @abstractmethod
    def _terms(self, at: Callable[[Ints], Floats], n_train: int) -> Floats:
        """`at` gives the training values at some places in sorted order."""


class _MinMax(_ByOrder):
    def __init__(self, step: Any, by_column: Floats, single: bool, weights: Floats | None) -> None:
        check_parameters(step, {"copy": boolean, "feature_range": rising_pair(-1e6, 1e6)})
        super().__init__(step, by_column, single, weights)

    def _terms(self, at: Callable[[Ints], Floats], n_train: int) -> Floats:
        dtype = np.float32 if self.single else np.float64
        lowest, highest = at(np.array([0, n_train - 1])).astype(dtype)
        bottom, top = np.array(self.step.feature_range, dtype=dtype)
        multiplier = (top - bottom) / _unless_zero(highest - lowest)
        terms = unchanged(*lowest.shape)
        terms[2], terms[3] = multiplier, bottom - lowest * multiplier
        return terms


class _Robust(_ByOrder):
    def __init__(self, step: Any, by_column: Floats, single: bool, weights: Floats | None) -> None:
        flags = dict.fromkeys(["copy", "with_centering", "with_scaling", "unit_variance"], boolean)
        ends = (1e-6, 100 - 1e-6) if step.unit_variance else (0, 100)
        check_parameters(step, {**flags, "quantile_range": rising_pair(*ends)})
        if single:
            raise Declined("quantiles in float32 are rounded in a way of their own")
        super().__init__(step, by_column, single, weights)

    def _terms(self, at: Callable[[Ints], Floats], n_train: int) -> Floats:
        shares = np.array(self.step.quantile_range) / 100
        below, beyond = np.divmod((n_train - 1) * shares, 1)
        places = [(n_train - 1) // 2, n_train // 2, *below, *np.minimum(below + 1, n_train - 1)]
        values = at(np.array(places, dtype=np.intp))
        terms = unchanged(*values.shape[1:])
        if self.step.with_centering:
            terms[0] = (values[0] + values[1]) / 2
        if self.step.with_scaling:
            low, high = map(_between, values[2:4], values[4:6], beyond)
            terms[1] = _unless_zero(high - low)
            if self.step.unit_variance:
                terms[1] /= ndtri(shares[1]) - ndtri(shares[0])
        return terms


SCALERS: dict[type, type[Scaler]] = {
    StandardScaler: _Standard,
    MinMaxScaler: _MinMax,
    RobustScaler: _Robust,
}


def rising_order(by_column: Floats) -> Array:
    order = np.empty(by_column.shape, dtype=np.uint32)
    # A few columns at a time, since NumPy's own indices are twice as wide.
    width = max(1, _CELLS_SORTED_AT_ONCE // by_column.shape[1])
    for first in range(0, len(by_column), width):
        order[first : first + width] = by_column[first : first + width].argsort()
    return order


def _between(low: Floats, high: Floats, share: float) -> Floats:
    """Measured from the nearer end, as NumPy's quantiles are."""
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)


def _unless_zero(widths: Array) -> Array:
    return np.where(widths < 10 * np.finfo(widths.dtype).eps, 1, widths)


@vectorized
def _moments(by_column: Floats, origin: Floats, weights: Floats, total: float) -> Floats:
    """Weighted means and variances. A second pass is needed only if the origin is far off."""
    moments = np.empty((2, len(by_column)))
    for column in range(len(by_column)):
        values, centre = by_column[column], origin[column]
        for attempt in range(2):
            drift = squares = 0.0
            for row in range(len(weights)):
                deviation = values[row] - centre
                drift += weights[row] * deviation
                squares += weights[row] * deviation * deviation
            spread = squares - drift * drift / total
            if not attempt:
                # In this order, the mean of whole numbers is rounded once.
                centre = (centre * total + drift) / total
            if spread >= _LEAST_REMAINDER * squares:
                break
        moments[0, column] = centre
        moments[1, column] = max(spread, 0.0) / total
    return moments


@exact
def order_statistics(by_column: Floats, order: Array, counts: Ints, places: Ints) -> Floats:
    """Each column's training values at rising places, counting copies. The last may be -1."""
    n_columns, n_rows = order.shape
    found = np.empty((len(places), n_columns))
    for column in range(n_columns):
        rows = order[column]
        at, passed = -1, 0
        for which, place in enumerate(places):
            if place < 0:
                at = n_rows - 1
                while not counts[rows[at]]:
                    at -= 1
            while passed <= place:
                at += 1
                passed += counts[rows[at]]
            found[which, column] = by_column[column, rows[at]]
    return found
