"""The scores of a series of test sets, folded in by the batch."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.predictions import Predictions
from tenfold.metrics.batch import Batch
from tenfold.metrics.scoring import Scoring


class Tally:
    """A score for each test set, and the totals behind it. A fit that failed is given as None."""

    def __init__(self, scoring: Scoring, names: Collection[str]) -> None:
        self.fitted: list[bool] = []
        self._scoring = scoring
        self._names = names
        self._scores = defaultdict[str, list[Floats]](list)
        self._totals = defaultdict[str, list[Floats]](list)

    def add(self, parts: Sequence[Predictions | None]) -> Batch | None:
        """Returns the batch that was scored, if there is one."""
        fitted = [part is not None for part in parts]
        self.fitted += fitted
        present = [part for part in parts if part is not None]
        scoring = self._scoring
        batch = scoring.batch(present) if present and scoring.data.target is not None else None
        for name in self._names:
            scores = np.full(len(parts), np.nan)
            scores[fitted] = scoring.score(name, present, batch)
            self._scores[name].append(scores)
            if batch and (form := scoring.of_totals(name)):
                self._totals[name].append(form.totals.of(batch))
        return batch

    def scores(self, name: str) -> Floats:
        return np.concatenate(self._scores.get(name) or [np.full(len(self.fitted), np.nan)])

    def totals(self, name: str) -> Floats | None:
        """For a metric of totals, those of each test set that was fitted."""
        return np.concatenate(self._totals[name], axis=1) if name in self._totals else None
