"""Preprocessing that every resample can share.

Standard scaling and one-hot encoding learn only a shift, a scale and a list of levels. So the table
is encoded once, and each resample learns those three from its own training rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import validate_data

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.core.errors import one_line
from tenfold.engines.jit import vectorized
from tenfold.engines.parameters import boolean, check_parameters, one_of
from tenfold.engines.table import Columns, Declined

# Squares of anything larger could overflow single precision.
_LARGEST_VALUE = 1e18
_MOST_SHIFT_ERROR = 1e-4


class _Roles(NamedTuple):
    """What a resample learns for a column: its mean, its deviation, whether its level occurs."""

    centred: bool = False
    divided: bool = False
    level: bool = False


class Stage:
    """The table before any learned step, and the way to learn those steps from a resample.

    Raises `Declined` unless the steps are at most an encoding (a one-hot encoder, or a
    ColumnTransformer of scalers and encoders) followed by a scaler.
    """

    def __init__(self, steps: Sequence[Any], X: Any, scaler_weights: Floats | None = None) -> None:
        steps = list(steps)
        scaler = steps.pop() if steps and type(steps[-1]) is StandardScaler else None
        if len(steps) > 1:
            raise Declined("the preprocessing is not shared")
        encoded, roles = _encode(steps[0], X) if steps else (X, None)
        self.matrix, self.single = numeric_matrix(encoded)
        self.has_missing = _check_range(self.matrix)
        if roles is None:
            roles = np.zeros((self.matrix.shape[1], len(_Roles._fields)), dtype=bool)
        if scaler is not None:
            if roles[:, :2].any():
                raise Declined("the columns are scaled twice")
            roles |= _roles_of(scaler)
        self._centred, self._divided, self._level = roles.T
        self._measured = np.flatnonzero(self._centred | self._divided)
        if self.has_missing and len(self._measured):
            raise Declined("X has missing values")
        self._by_column = np.ascontiguousarray(self.matrix.T[self._measured])
        self._rows_by_level = sparse.csr_array(self.matrix.T[self._level])
        self._weights = scaler_weights
        if scaler_weights is not None and self.single:
            self._weights = scaler_weights.astype(np.float32).astype(np.float64)

    def learn(self, counts: Ints) -> Columns | None:
        """The preprocessing fitted on rows with these counts, or None if it changes nothing."""
        weights = counts.astype(np.float64) if len(self._measured) or self._level.any() else None
        if weights is None:
            return None
        kept = ~self._level
        kept[self._level] = self._rows_by_level @ weights > 0
        if not len(self._measured) and kept.all():
            return None
        if self._weights is not None:
            weights *= self._weights
        if not (total := weights.sum()):
            raise Declined("the training rows have no weight")

        means, variances = np.zeros((2, len(kept)))
        means[self._measured], variances[self._measured] = _moments(self._by_column, weights, total)
        # StandardScaler leaves a column unscaled if its variance could be rounding error alone.
        rounding = total * np.finfo(np.float64).eps
        varies: Mask = variances > rounding * variances + (rounding * means) ** 2
        shift = np.where(self._centred, means, 0.0)
        scale = np.where(self._divided & varies, np.sqrt(variances), 1.0)
        if (np.abs(shift) * rounding > _MOST_SHIFT_ERROR * scale * np.sqrt(total)).any():
            raise Declined("a column's mean is so large that its rounding would matter")
        return Columns(shift, scale, kept)


def numeric_matrix(X: Any) -> tuple[Floats, bool]:
    """X as kernels take it, and whether scikit-learn would work in single precision."""
    if sparse.issparse(X):
        raise Declined("X is sparse")
    try:
        values = validate_data(BaseEstimator(), X, dtype="numeric", ensure_all_finite=False)
        if values.dtype.kind not in "biuf" or values.dtype == np.float16:
            raise TypeError(f"its type is {values.dtype}")
    except (ValueError, TypeError) as error:
        raise Declined(f"X is not a dense table of numbers ({one_line(error)})") from error
    return np.require(values, np.float64, ["C", "W", "A", "E"]), values.dtype == np.float32


def _check_range(matrix: Floats) -> bool:
    """Whether any value is missing."""
    lowest, highest = matrix.min(), matrix.max()
    has_missing = bool(np.isnan(lowest))
    if has_missing:
        lowest, highest = np.fmin.reduce(matrix, axis=None), np.fmax.reduce(matrix, axis=None)
    if not max(-lowest, highest) <= _LARGEST_VALUE:
        raise Declined(f"X has values that are infinite or beyond {_LARGEST_VALUE:.0e}")
    return has_missing


def _roles_of(step: Any) -> _Roles:
    if type(step) is StandardScaler:
        check_parameters(step, dict.fromkeys(["copy", "with_mean", "with_std"], boolean))
        return _Roles(centred=step.with_mean, divided=step.with_std)
    # Ignoring an unseen level is the same as dropping its column from the encoded table.
    if type(step) is OneHotEncoder and step.handle_unknown == "ignore":
        check_parameters(step, {"handle_unknown": one_of("ignore"), "sparse_output": boolean})
        return _Roles(level=True)
    if isinstance(step, str):
        return _Roles()
    raise Declined("the preprocessing is not shared")


def _encode(step: Any, X: Any) -> tuple[Any, Array]:
    """All rows through `step` with its scalers left out, and the roles of the columns."""
    if type(step) is not ColumnTransformer:
        roles = _roles_of(step)
        if not roles.level:
            raise Declined("the columns are scaled twice")
        encoded = _transform(clone(step), X)
        return encoded, np.tile(roles, (encoded.shape[1], 1))

    # A function that picks columns could learn from the test rows. This one reads only their types.
    pickers = [columns for _, _, columns in step.transformers if callable(columns)]
    if any(type(picker) is not make_column_selector for picker in pickers):
        raise Declined("the preprocessing is not shared")
    branches = {name: branch for name, branch, _ in step.transformers}
    branches["remainder"] = step.remainder
    roles_by_branch = {name: _roles_of(branch) for name, branch in branches.items()}
    may_be_sparse = any(getattr(branch, "sparse_output", False) for branch in branches.values())
    if (
        step.transformer_weights
        or (may_be_sparse and step.sparse_threshold)
        or _has_narrow_floats(X)
    ):
        raise Declined("the preprocessing is not shared")
    scalers = [name for name, branch in branches.items() if type(branch) is StandardScaler]
    unscaled = clone(step).set_params(**dict.fromkeys(scalers, "passthrough"))
    encoded = _transform(unscaled, X)
    all_roles = np.zeros((encoded.shape[1], len(_Roles._fields)), dtype=bool)
    for name, columns in unscaled.output_indices_.items():
        all_roles[columns] = roles_by_branch[name]
    return encoded, all_roles


def _transform(transformer: Any, X: Any) -> Any:
    try:
        return transformer.fit_transform(X)
    except Exception as error:
        raise Declined(f"the preprocessing failed ({one_line(error)})") from error


def _has_narrow_floats(X: Any) -> bool:
    """Each branch of a ColumnTransformer would round in a precision of its own."""
    dtypes = X.dtypes if hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
    return any(str(dtype).lower().startswith(("float32", "float16")) for dtype in dtypes)


@vectorized
def _moments(by_column: Floats, weights: Floats, total: float) -> Floats:
    """Weighted means and variances, in two passes so that a large mean costs no accuracy."""
    moments = np.empty((2, len(by_column)))
    for column in range(len(by_column)):
        values = by_column[column]
        weighted_sum = 0.0
        for row in range(len(weights)):
            weighted_sum += weights[row] * values[row]
        mean = weighted_sum / total
        drift = squares = 0.0
        for row in range(len(weights)):
            deviation = values[row] - mean
            drift += weights[row] * deviation
            squares += weights[row] * deviation * deviation
        moments[0, column] = mean
        moments[1, column] = max(squares - drift * drift / total, 0.0) / total
    return moments
