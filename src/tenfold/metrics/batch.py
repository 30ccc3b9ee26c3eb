"""The predictions of many resamples, laid end to end so that a metric scores them all at once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Predictions

Found = TypeVar("Found")


class Batch:
    """Arrays with an entry per predicted row, and totals with a row per resample.

    `positive` is the position of the class that binary metrics look at. With `by_row`, each row is
    a resample of its own.
    """

    def __init__(
        self, parts: Sequence[Predictions], data: Dataset, positive: int, by_row: bool = False
    ) -> None:
        assert data.target is not None
        self.rows = rows = np.concatenate([part.rows for part in parts])
        self.parts = parts
        self.positive = positive
        self._found: dict[Hashable, Any] = {}
        self.n_classes = data.n_classes
        self.sizes: Ints = (
            np.ones_like(rows) if by_row else np.array([len(part.rows) for part in parts])
        )
        self.starts: Ints = np.cumsum(self.sizes) - self.sizes
        self._all_weights = data.weights
        self.all_truth: Array = data.target
        self.truth: Array = data.target[rows]

    @classmethod
    def drawn(cls, whole: Predictions, data: Dataset, positive: int, copies: Array) -> "Batch":
        """Resamples of one set of predictions, from each one's copies of each row."""
        resamples, places = copies.nonzero()
        batch = cls([whole.part(places)], data, positive)
        batch.sizes = np.bincount(resamples, minlength=len(copies))
        batch.starts = np.cumsum(batch.sizes) - batch.sizes
        batch.weights = batch._all_weights = copies[resamples, places].astype(np.float64)
        return batch

    def once(self, key: Hashable, find: Callable[[], Found]) -> Found:
        """For work that a metric's score, effects and reach have in common."""
        if key not in self._found:
            self._found[key] = find()
        return self._found[key]

    def spans(self) -> Iterator[slice]:
        return map(slice, self.starts, self.starts + self.sizes)

    def total(self, values: Array) -> Floats:
        """Each resample's weighted sum."""
        weighted = values if self._all_weights is None else values * self.weights
        return np.add.reduceat(weighted, self.starts, dtype=np.float64)

    def mean(self, values: Array) -> Floats:
        return self.total(values) / self.total_weight

    def spread(self, per_resample: Array) -> Array:
        """Each resample's value, repeated for its rows."""
        return np.repeat(per_resample, self.sizes)

    @cached_property
    def weights(self) -> Floats:
        given = self._all_weights
        return np.ones(len(self.rows)) if given is None else given[self.rows]

    @cached_property
    def total_weight(self) -> Floats:
        if self._all_weights is None:
            return self.sizes.astype(np.float64)
        return np.add.reduceat(self.weights, self.starts)

    @cached_property
    def predicted(self) -> Array:
        return np.concatenate([part.responses["predict"] for part in self.parts])

    @cached_property
    def probabilities(self) -> Array:
        return np.vstack([part.probabilities(self.n_classes) for part in self.parts])

    @cached_property
    def leaning(self) -> Array:
        """How strongly each row is taken for the positive class, of two; only the order matters."""
        if "decision_function" not in self.parts[0].responses:
            return self.probabilities[:, self.positive]
        values = np.concatenate([part.responses["decision_function"] for part in self.parts])
        return values.reshape(len(values)) * (1 if self.positive else -1)

    @cached_property
    def actual_totals(self) -> Floats:
        return self.by_class(self.truth, self.weights)

    @cached_property
    def class_totals(self) -> Floats:
        """`[kind, resample, class]`: correct, predicted and actual weight; rows of any weight."""
        return np.array(
            [
                self.by_class(self.truth, self.weights * (self.truth == self.predicted)),
                self.by_class(self.predicted, self.weights),
                self.actual_totals,
                self.by_class(self.truth) + self.by_class(self.predicted),
            ]
        )

    def by_class(self, labels: Ints, weights: Floats | None = None) -> Floats:
        """The weight, or count, of each label in each resample."""
        n_parts = len(self.sizes)
        cells = self.spread(np.arange(n_parts) * self.n_classes) + labels
        totals = np.bincount(cells, weights=weights, minlength=n_parts * self.n_classes)
        return totals.reshape(n_parts, self.n_classes).astype(np.float64, copy=False)
