"""A model's scorers: what they need from an engine, and their scores for a batch of fits."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from tenfold.core.arrays import Floats, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import one_line
from tenfold.core.predictions import Predictions, Request, Response
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import METRICS, Metric, OfTotals
from tenfold.metrics.scorers import call_scorer, replay, response_read_by


class Scoring:
    """Sorts `scorers` (names or callables) by the cheapest way to compute each.

    A built-in metric scores a whole batch. Any other result of `make_scorer` is replayed on the
    predictions. The rest are handed to the engine, with the fitted estimator. `failures` keeps the
    reason for each scorer that raised, or that needs a response which is not `offered`.
    """

    def __init__(
        self, scorers: Mapping[str, Any], offered: Collection[str], data: Dataset, positive: int
    ) -> None:
        self.names = list(scorers)
        self.builtin: dict[str, Metric] = {}
        self.reads: dict[str, Response] = {}
        self.failures: dict[str, str] = {}
        self._scorers = dict(scorers)
        self._data = data
        self.positive = positive
        needing_estimator = {}
        for name, scorer in scorers.items():
            if isinstance(scorer, str) and scorer in METRICS and data.target is not None:
                metric = self.builtin[name] = METRICS[scorer]
                if usable := [response for response in metric.reads if response in offered]:
                    self.reads[name] = usable[0]
                else:
                    self.failures[name] = f"it has no {' or '.join(metric.reads)}"
                continue
            scorer = self._scorers[name] = get_scorer(scorer)
            if response := response_read_by(scorer, offered, data):
                self.reads[name] = response
            else:
                needing_estimator[name] = partial(call_scorer, scorer)
        self.request = Request(frozenset(self.reads.values()), needing_estimator)

    def score(
        self, parts: Sequence[Predictions], names: Collection[str]
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """For each name, a score per part, or NaN; and the totals behind each metric of totals."""
        scores = {name: np.full(len(parts), np.nan) for name in names}
        batch = self.batch(parts) if parts and self.builtin else None
        for name, values in scores.items():
            if name not in self.builtin:
                values[:] = [self._score_one(name, part) for part in parts]
            elif batch is not None and name in self.reads:
                values[:] = self.builtin[name].score(batch)
        totals = {
            name: function.totals(batch)
            for name, function in self.of_totals.items()
            if batch is not None and name in scores
        }
        return scores, totals

    @property
    def of_totals(self) -> dict[str, OfTotals]:
        functions = {
            name: self.builtin[name].function for name in self.reads if name in self.builtin
        }
        return {name: one for name, one in functions.items() if isinstance(one, OfTotals)}

    def batch(self, parts: Sequence[Predictions]) -> Batch:
        return Batch(parts, self._data, self.positive)

    def replay(self, name: str, part: Predictions) -> float:
        """scikit-learn's own scorer on this part, with its warnings and errors."""
        y = take_rows(self._data.y, part.rows)
        return replay(get_scorer(self._scorers[name]), part, self.reads[name], y, self._data)

    def _score_one(self, name: str, part: Predictions) -> float:
        try:
            score = self.replay(name, part) if name in self.reads else part.scores[name]
        except Exception as error:
            score = one_line(error)
        if isinstance(score, str):
            self.failures.setdefault(name, score)
            return np.nan
        return score if np.isfinite(score) else np.nan
