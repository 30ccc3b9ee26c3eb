"""A model's held-out predictions, as results keep them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.predictions import Predictions, as_one


@dataclass(frozen=True)
class TestedRows:
    """One prediction for each of `rows`, which rise. Classes go by their positions.

    Of two classes, `leaning` is the decision value for the positive one.
    """

    rows: Ints
    actual: Array
    predicted: Array
    weights: Floats
    probabilities: Floats | None
    leaning: Floats | None


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every row that was tested is in `parts` at least once, in the order of the resamples.

    It holds nothing of the features but the `index` that names their rows.
    """

    parts: Sequence[Predictions]
    target: Array
    classes: Array | None
    positive: int
    weights: Floats | None
    index: Any

    def first(self) -> TestedRows:
        """Each row's first prediction. A mean of several would be an ensemble's, and flatter."""
        whole = self._whole()
        rows, places = np.unique(whole.rows, return_index=True)
        responses = whole.part(places).responses
        leaning = responses.get("decision_function")
        return TestedRows(
            rows,
            self.target[rows],
            responses["predict"].reshape(len(rows)),
            np.ones(len(rows)) if self.weights is None else self.weights[rows],
            responses.get("predict_proba"),
            None if leaning is None else leaning.reshape(len(rows)) * (1 if self.positive else -1),
        )

    def misses(self) -> tuple[Ints, Ints]:
        """For each row of the table, how many predictions had the wrong class, and of how many."""
        whole, n_rows = self._whole(), len(self.target)
        missed = whole.rows[whole.responses["predict"] != self.target[whole.rows]]
        return np.bincount(missed, minlength=n_rows), np.bincount(whole.rows, minlength=n_rows)

    def _whole(self) -> Predictions:
        return as_one(self.parts, 0 if self.classes is None else len(self.classes))
