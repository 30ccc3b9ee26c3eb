"""Preprocessing that every resample can share.

Scaling and one-hot encoding learn only a shift, a scale and a list of levels. So the table is
encoded once, and each resample learns those three from its own training rows. Imputers
and reshapers change more than that, so each resample gets its own copy of the encoded table.
"""

import copy
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import validate_data

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.errors import one_line
from tenfold.core.resample import Resample
from tenfold.engines.encoding import NOT_SHARED, RESHAPERS, Branches, encode
from tenfold.engines.reshaping.reshaper import Reshaper, Sorted
from tenfold.engines.scalers import SCALERS, rising_order, unchanged
from tenfold.engines.table import Columns, Declined

# Squares of anything larger could overflow single precision.
_LARGEST_VALUE = 1e18


class Stage:
    """The table before any learned step, and the way to learn those steps from a resample.

    Raises `Declined` unless the steps are at most an encoding (a one-hot encoder, an imputer, or a
    ColumnTransformer of those, of scalers and of reshapers), then a reshaper, then a scaler.
    """

    # As in `Reshaped`, for the result of `remade`.
    slack: Floats | float = 0.0
    raised: tuple[Warning, ...] = ()

    def __init__(self, steps: Sequence[Any], X: Any, scaler_weights: Floats | None = None) -> None:
        steps = list(steps)
        last = steps.pop() if steps and type(steps[-1]) in SCALERS else None
        reshaper = steps.pop() if steps and type(steps[-1]) in RESHAPERS else None
        if len(steps) > 1:
            raise Declined(NOT_SHARED)
        encoded, branches = encode(steps[0], X) if steps else (X, [])
        self.matrix, self.dtype = numeric_matrix(encoded)
        self.single = self.dtype == np.float32
        self.has_missing = _check_range(self.matrix)

        scaled = [(step, span) for step, span in branches if type(step) in SCALERS]
        reshaped = [(step, span) for step, span in branches if type(step) in RESHAPERS]
        if reshaper is not None:
            if scaled or reshaped:
                raise Declined("the columns are transformed twice")
            reshaped = [(reshaper, slice(None))]
        if last is not None:
            if scaled:
                raise Declined("the columns are scaled twice")
            scaled = [(last, slice(None))]
        self._scaled, self._scaler_weights = scaled, scaler_weights
        self._levels = _Levels(self.matrix, branches)
        self._imputers: list[tuple[Any, Ints]] = []
        for step, span in branches if self.has_missing else []:
            columns = np.arange(self.matrix.shape[1])[span]
            if type(step) is SimpleImputer:
                has_gaps = np.isnan(self.matrix[:, span].sum(axis=0))
                self._imputers += [(step, columns[has_gaps])] if has_gaps.any() else []
        self._reshapers = [self._start_reshaper(step, span) for step, span in reshaped]
        if not self.needs_remaking:
            self._start_scalers()

    @property
    def needs_remaking(self) -> bool:
        """If so, only the result of `remade` can learn from a resample."""
        return bool(self._imputers or self._reshapers)

    @property
    def keeps_gaps(self) -> bool:
        """Whether some value is missing even after the imputers."""
        return self.has_missing and self._keeps_gaps(slice(None))

    def expect(self, batch: Sequence[Resample]) -> None:
        """Before `remade` for any of these, and not from a thread."""
        for reshaper, _, _ in self._reshapers:
            reshaper.expect({resample.n_train for resample in batch})

    def remade(self, resample: Resample, strict: Ints | None = None) -> "Stage":
        """Filled and reshaped as the training rows say. The `strict` columns get no slack."""
        stage = copy.copy(self)
        stage.matrix, stage._imputers, stage._reshapers = self.matrix.copy(), [], []
        for imputer, columns in self._imputers:
            values = self.matrix[:, columns].astype(np.float32 if self.single else np.float64)
            if np.isnan(seen := values[resample.train]).all(axis=0).any():
                raise Declined("a column is empty in the training rows")
            fills = clone(imputer).fit(seen).statistics_.astype(values.dtype)
            stage.matrix[:, columns] = np.where(np.isnan(values), fills, values)
        stage.slack = slack = np.zeros(self.matrix.shape[1])
        is_strict = np.zeros(len(slack), dtype=bool)
        if strict is not None:
            is_strict[strict] = True
        for reshaper, span, shared in self._reshapers:
            reshaped = reshaper.apply(shared or stage._sorted(span), resample, is_strict[span])
            stage.matrix[:, span], slack[span] = reshaped.by_column.T, reshaped.slack
            stage.raised += reshaped.raised
        stage.has_missing = _check_range(stage.matrix)
        stage._start_scalers()
        return stage

    def narrowed(self, columns: Ints) -> "Stage":
        """With only these columns, in rising order, for resamples that have every one of them."""
        stage = copy.copy(self)
        stage.matrix = self.matrix.take(columns, axis=1)
        stage._levels, stage._scaled = _Levels(stage.matrix, []), []
        for step, span in self._scaled:
            first, end = columns.searchsorted(span.indices(self.matrix.shape[1])[:2]).tolist()
            stage._scaled += [(step, slice(first, end))] if end > first else []
        stage._start_scalers()
        return stage

    def present(self, counts: Ints) -> Mask:
        """The columns that an encoder would make from rows with these counts."""
        return self._levels.kept(counts)

    def _keeps_gaps(self, span: slice) -> bool:
        has_gaps = np.isnan(self.matrix.sum(axis=0))
        for _, columns in self._imputers:
            has_gaps[columns] = False
        return bool(has_gaps[span].any())

    def _start_reshaper(self, step: Any, span: slice) -> tuple[Reshaper, slice, Sorted | None]:
        """With its columns sorted once, unless their order depends on what fills their gaps."""
        if self.single:
            raise Declined(f"a {type(step).__name__} rounds float32 in a way of its own")
        if self._keeps_gaps(span):
            raise Declined("X has missing values")
        reshaper = resolve_name(RESHAPERS[type(step)])(step, len(self.matrix))
        return reshaper, span, None if np.isnan(self.matrix[:, span]).any() else self._sorted(span)

    def _sorted(self, span: slice) -> Sorted:
        return Sorted(by_column := self._by_column(span), rising_order(by_column))

    def _start_scalers(self) -> None:
        if self.has_missing and self._scaled:
            raise Declined("X has missing values")
        weights = self._scaler_weights
        self._scalers = [
            (span, SCALERS[type(step)](step, self._by_column(span), self.single, weights))
            for step, span in self._scaled
        ]
        self._by_mean = any(scaler.by_mean for _, scaler in self._scalers)

    def learn(self, counts: Ints) -> Columns | None:
        """The preprocessing fitted on rows with these counts, or None if it changes nothing."""
        kept = self.present(counts)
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


def numeric_matrix(X: Any) -> tuple[Floats, np.dtype[Any]]:
    """X as kernels take it, and the type in which scikit-learn would get it."""
    if sparse.issparse(X):
        raise Declined("X is sparse")
    try:
        values = X
        if not (type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size):
            values = validate_data(BaseEstimator(), X, dtype="numeric", ensure_all_finite=False)
        if values.dtype.kind not in "biuf" or values.dtype == np.float16:
            raise TypeError(f"its type is {values.dtype}")
    except (ValueError, TypeError) as error:
        raise Declined(f"X is not a dense table of numbers ({one_line(error)})") from error
    return np.require(values, np.float64, ["C", "W", "A", "E"]), values.dtype


def _check_range(matrix: Floats) -> bool:
    """Whether any value is missing."""
    lowest, highest = matrix.min(), matrix.max()
    has_missing = bool(np.isnan(lowest))
    if has_missing:
        lowest, highest = np.fmin.reduce(matrix, axis=None), np.fmax.reduce(matrix, axis=None)
    if not max(-lowest, highest) <= _LARGEST_VALUE:
        raise Declined(f"X has values that are infinite or beyond {_LARGEST_VALUE:.0e}")
    return has_missing
