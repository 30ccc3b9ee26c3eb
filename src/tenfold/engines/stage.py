"""Preprocessing that every resample can share.

Scaling and one-hot encoding learn only a shift, a scale and a list of levels. So the table is
encoded once, and each resample learns those three from its own training rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import validate_data

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.errors import one_line
from tenfold.engines.parameters import boolean, check_parameters, one_of
from tenfold.engines.scalers import SCALERS, unchanged
from tenfold.engines.table import Columns, Declined

# Squares of anything larger could overflow single precision.
_LARGEST_VALUE = 1e18
_NOT_SHARED = "the preprocessing is not shared"

# Each step of an encoding, and the columns of the encoded table that come from it.
Branches = list[tuple[Any, slice]]


class Stage:
    """The table before any learned step, and the way to learn those steps from a resample.

    Raises `Declined` unless the steps are at most an encoding (a one-hot encoder, or a
    ColumnTransformer of scalers and encoders) followed by a scaler.
    """

    def __init__(self, steps: Sequence[Any], X: Any, scaler_weights: Floats | None = None) -> None:
        steps = list(steps)
        last = steps.pop() if steps and type(steps[-1]) in SCALERS else None
        if len(steps) > 1:
            raise Declined(_NOT_SHARED)
        encoded, branches = _encode(steps[0], X) if steps else (X, [])
        self.matrix, self.single = numeric_matrix(encoded)
        self.has_missing = _check_range(self.matrix)

        scaled = [(step, span) for step, span in branches if type(step) in SCALERS]
        if last is not None:
            if scaled:
                raise Declined("the columns are scaled twice")
            scaled = [(last, slice(None))]
        if self.has_missing and scaled:
            raise Declined("X has missing values")
        self._scalers = [
            (span, SCALERS[type(step)](step, self._by_column(span), self.single, scaler_weights))
            for step, span in scaled
        ]
        self._by_mean = any(scaler.by_mean for _, scaler in self._scalers)
        self._levels = _Levels(self.matrix, branches)

    def learn(self, counts: Ints) -> Columns | None:
        """The preprocessing fitted on rows with these counts, or None if it changes nothing."""
        kept = self._levels.kept(counts)
        if not self._scalers and kept.all():
            return None
        terms = unchanged(len(kept))
        for span, scaler in self._scalers:
            terms[:, span] = scaler.learn(counts)
        return Columns(terms, kept, self._by_mean)

    def learn_left_out(self, rows: Ints) -> tuple[Columns | None, Mask]:
        """As `LeftOut.columns` for those of `rows` that suit it, and which they are."""
        suits = ~self._levels.is_alone[rows]
        if not self._scalers:
            return None, suits
        terms = unchanged(len(rows), self.matrix.shape[1])
        for span, scaler in self._scalers:
            terms[:, :, span], is_accurate = scaler.learn_left_out(rows)
            suits &= is_accurate
        terms = terms if suits.all() else np.ascontiguousarray(terms[:, suits])
        return Columns(terms, np.ones(terms.shape[2], dtype=bool), self._by_mean), suits

    def _by_column(self, span: slice) -> Floats:
        return np.ascontiguousarray(self.matrix[:, span].T)


class _Levels:
    """The one-hot columns. A resample has those that occur in its training rows."""

    def __init__(self, matrix: Floats, branches: Branches) -> None:
        self._others = np.ones(matrix.shape[1], dtype=bool)
        for step, span in branches:
            self._others[span] = type(step) is not OneHotEncoder
        self.is_alone = np.zeros(len(matrix), dtype=bool)
        self._places = np.flatnonzero(~self._others)
        if len(self._places):
            levels, self._rows = np.nonzero((matrix != 0).T[self._places])
            sizes = np.bincount(levels)
            self._starts = np.cumsum(sizes) - sizes
            self.is_alone[self._rows[self._starts[sizes == 1]]] = True
            # A common level is nearly always found among its first few rows.
            steps = np.minimum(np.arange(16), sizes[:, None] - 1)
            self._first_rows = self._rows[self._starts[:, None] + steps]
            self._is_short = sizes <= steps.shape[1]

    def kept(self, counts: Ints) -> Mask:
        kept = self._others.copy()
        if len(self._places):
            occurs = counts[self._first_rows].any(axis=1)
            if not (occurs | self._is_short).all():
                occurs = np.add.reduceat(counts[self._rows], self._starts) > 0
            kept[self._places] = occurs
        return kept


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


def _check_branch(step: Any) -> None:
    # Ignoring an unseen level is the same as dropping its column from the encoded table.
    if type(step) is OneHotEncoder and step.handle_unknown == "ignore":
        check_parameters(step, {"handle_unknown": one_of("ignore"), "sparse_output": boolean})
    elif not (type(step) in SCALERS or isinstance(step, str)):
        raise Declined(_NOT_SHARED)


def _encode(step: Any, X: Any) -> tuple[Any, Branches]:
    """All rows through `step` with its scalers left out."""
    if type(step) is not ColumnTransformer:
        _check_branch(step)
        return (X if type(step) in SCALERS else _transform(clone(step), X)), [(step, slice(None))]

    # A function that picks columns could learn from the test rows. This one reads only their types.
    pickers = [columns for _, _, columns in step.transformers if callable(columns)]
    if any(type(picker) is not make_column_selector for picker in pickers):
        raise Declined(_NOT_SHARED)
    branches = {name: branch for name, branch, _ in step.transformers}
    branches["remainder"] = step.remainder
    for branch in branches.values():
        _check_branch(branch)
    may_be_sparse = any(getattr(branch, "sparse_output", False) for branch in branches.values())
    if (
        step.transformer_weights
        or (may_be_sparse and step.sparse_threshold)
        or _has_narrow_floats(X)
    ):
        raise Declined(_NOT_SHARED)
    scalers = [name for name, branch in branches.items() if type(branch) in SCALERS]
    unscaled = clone(step).set_params(n_jobs=None, **dict.fromkeys(scalers, "passthrough"))
    encoded = _transform(unscaled, X)
    spans = unscaled.output_indices_.items()
    return encoded, [(branches[name], span) for name, span in spans if span.stop > span.start]


def _transform(transformer: Any, X: Any) -> Any:
    try:
        return transformer.fit_transform(X)
    except Exception as error:
        raise Declined(f"the preprocessing failed ({one_line(error)})") from error


def _has_narrow_floats(X: Any) -> bool:
    """Each branch of a ColumnTransformer would round in a precision of its own."""
    dtypes = X.dtypes if hasattr(X, "dtypes") else [getattr(X, "dtype", None)]
    return any(str(dtype).lower().startswith(("float32", "float16")) for dtype in dtypes)
