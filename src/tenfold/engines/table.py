"""What a solver is given: one checked numeric table, and a view of it for each resample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints, Mask

_ROWS_SAMPLED = 255


class Declined(Exception):
    """A fast engine cannot promise scikit-learn's answer here. The message says why."""


@dataclass(frozen=True)
class Table:
    """A C-ordered float64 matrix and its labels. `single` says that the user's was float32."""

    matrix: Floats
    single: bool
    labels: Ints
    classes: Array

    @cached_property
    def origin(self) -> Floats:
        """A central value of each column; the commonest value of a column that is mostly one.

        Solvers measure from here, which keeps sums accurate and one-hot columns sparse. It has no
        effect on a fitted model.
        """
        sample = self.matrix[:: max(1, len(self.matrix) // _ROWS_SAMPLED)]
        return np.sort(sample, axis=0)[len(sample) // 2]

    def as_seen(self, columns: "Columns | None") -> Floats:
        """The matrix as a model sees it, with zeros for a dropped column."""
        return self.matrix if columns is None else (self.matrix - columns.shift) * columns.factor


@dataclass(frozen=True)
class Columns:
    """One resample's preprocessing: the `kept` columns, each as (value - shift) / scale."""

    shift: Floats
    scale: Floats
    kept: Mask

    @property
    def factor(self) -> Floats:
        return self.kept / self.scale


@dataclass(frozen=True)
class Fold:
    """A resample as a solver sees it.

    `counts` has each row's copies in the training set, `seen` the classes among them, and `rows`
    the rows to predict. `columns` is None where the table is used as it stands.
    """

    counts: Ints
    class_counts: Array
    rows: Ints
    sample_weights: Floats | None
    columns: Columns | None
    seed: int

    @property
    def seen(self) -> Ints:
        return np.flatnonzero(self.class_counts)

    @property
    def n_train(self) -> int:
        return int(self.class_counts.sum())

    def weights(self) -> Floats:
        """Copies × sample weight, for every row of the table."""
        if self.sample_weights is None:
            return self.counts.astype(np.float64)
        return self.counts * self.sample_weights


def scaled(values: Floats, shift: Floats, scale: Floats, single: bool) -> Array:
    """(values - shift) / scale, rounded as StandardScaler rounds in the input's precision."""
    dtype = np.float32 if single else np.float64
    result = np.subtract(values, shift, dtype=dtype)
    return np.divide(result, scale, out=result, dtype=dtype)
