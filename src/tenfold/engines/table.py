"""What a solver is given: one checked numeric table, and a view of it for each resample."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.core.dataset import Dataset
from tenfold.core.resample import Resample


class Declined(Exception):
    """A fast engine cannot promise scikit-learn's answer here. The message says why."""


@dataclass(frozen=True)
class Table:
    """A C-ordered float64 matrix and its target. `single` says that the user's was float32.

    `target` holds positions in `classes`. For regression it holds numbers, and `classes` is empty.
    """

    matrix: Floats
    single: bool
    target: Array
    classes: Array

    @cached_property
    def origin(self) -> Floats:
        """A central value of each column; the commonest value of a column that is mostly one.

        Solvers measure from here, which keeps sums accurate and one-hot columns sparse. It has no
        effect on a fitted model.
        """
        return central_values(self.matrix)

    @cached_property
    def class_sizes(self) -> Ints:
        labels = self.target if len(self.classes) else np.empty(0, dtype=np.intp)
        return np.bincount(labels, minlength=len(self.classes))

    def as_seen(self, columns: "Columns | None") -> Floats:
        """The matrix as a model sees it, with zeros for a dropped column."""
        return self.matrix if columns is None else (self.matrix - columns.shift) * columns.factor


def target_and_classes(data: Dataset) -> tuple[Array, Array]:
    """As `Table` has them. Numbers in float32 stay so, since some models answer in kind."""
    assert data.target is not None
    if data.classes is not None:
        return data.target, data.classes
    is_single = np.asarray(data.y).dtype == np.float32
    return (data.target.astype(np.float32) if is_single else data.target), np.empty(0)


def central_values(matrix: Floats, n_sampled: int = 255) -> Floats:
    sample = matrix[:: max(1, len(matrix) // n_sampled)]
    return np.sort(sample, axis=0)[len(sample) // 2]


@dataclass(frozen=True)
class Columns:
    """One resample's preprocessing: the `kept` columns, each as (value - shift) × factor.

    Scalers round that in different ways, so `terms` has the four steps that they are made of:
    subtract, divide, multiply, add. `by_mean` says that some shift is a mean, and so is rounded.
    """

    terms: Floats
    kept: Mask
    by_mean: bool

    @cached_property
    def shift(self) -> Floats:
        subtracted, divisor, multiplier, addend = self.terms
        return subtracted - addend / multiplier * divisor

    @cached_property
    def factor(self) -> Floats:
        return self.kept * self.terms[2] / self.terms[1]


def scaled(values: Floats, terms: Floats, single: bool) -> Array:
    """The values through `Columns.terms`, rounded as a scaler rounds in the input's precision."""
    dtype = np.float32 if single else np.float64
    subtracted, divisor, multiplier, addend = terms
    result = np.subtract(values, subtracted, dtype=dtype)
    np.divide(result, divisor, out=result, dtype=dtype)
    if addend.any() or (multiplier != 1).any():
        np.multiply(result, multiplier, out=result, dtype=dtype)
        np.add(result, addend, out=result, dtype=dtype)
    return result


@dataclass(frozen=True)
class Fold:
    """A resample as a solver sees it.

    `counts` has each row's copies in the training set, `seen` the classes among them, and `rows`
    the rows to predict. `columns` is None where the table is used as it stands.
    """

    resample: Resample
    counts: Ints
    class_counts: Array
    rows: Ints
    sample_weights: Floats | None
    columns: Columns | None
    seed: int

    @cached_property
    def seen(self) -> Ints:
        return self.class_counts.nonzero()[0]

    @property
    def n_train(self) -> int:
        return self.resample.n_train

    def weights(self) -> Floats:
        """Copies × sample weight, for every row of the table."""
        if self.sample_weights is None:
            return self.counts.astype(np.float64)
        return self.counts * self.sample_weights


@dataclass(frozen=True)
class LeftOut:
    """Many resamples, each of which tests one of `rows` and trains once on every other row.

    Each has every class and every level. `columns.shift` and `columns.factor` have a row for each;
    `columns` is None where the table is used as it stands.
    """

    rows: Ints
    columns: Columns | None

    def part(self, span: slice) -> "LeftOut":
        columns = self.columns and replace(self.columns, terms=self.columns.terms[:, span])
        return LeftOut(self.rows[span], columns)
