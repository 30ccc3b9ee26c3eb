"""A model's scorers: what they need from an engine, and their scores for a batch of fits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from tenfold.core.arrays import Floats, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import one_line
from tenfold.core.predictions import Predictions, Request, Response
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import METRICS, Metric
from tenfold.metrics.forms import OfTotals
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
        self._named = {n: s for n, s in scorers.items() if isinstance(s, str) and s in METRICS}
        self.data = data
        self.positive = positive
        needing_estimator = {}
        for name, scorer in scorers.items():
            if name in self._named and data.target is not None:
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

    def metric(self, name: str) -> Metric | None:
        """The built-in metric of this name, if the model can be scored by it."""
        return self.builtin.get(name) if name in self.reads else None

    def is_better_higher(self, name: str) -> bool:
        return name not in self.builtin or self.builtin[name].higher_is_better

    def of_totals(self, name: str) -> OfTotals | None:
        metric = self.metric(name)
        return metric.form if metric and isinstance(metric.form, OfTotals) else None

    def bounds(self, name: str) -> tuple[float, float]:
        """The range of a named metric, also where it is left to scikit-learn."""
        if name not in self._named:
            return -np.inf, np.inf
        return METRICS[self._named[name]].bounds_for(self.data.n_classes)

    def only(self, name: str, data: Dataset) -> "Scoring":
        """One scorer that reads predictions, on these rows with other weights."""
        return Scoring({name: self._scorers[name]}, [self.reads[name]], data, self.positive)

    def batch(self, parts: Sequence[Predictions]) -> Batch:
        return Batch(parts, self.data, self.positive)

    def score(self, name: str, parts: Sequence[Predictions], batch: Batch | None = None) -> Floats:
        """A score for each part, or NaN. `batch` is theirs, if it is already at hand."""
        if name not in self.builtin:
            return np.array([self._score_one(name, part) for part in parts], dtype=np.float64)
        if name not in self.reads or not parts:
            return np.full(len(parts), np.nan)
        return self.builtin[name].score(batch or self.batch(parts))

    def replay(self, name: str, part: Predictions) -> float:
        """scikit-learn's own scorer on this part, with its warnings and errors."""
        y = take_rows(self.data.y, part.rows)
        return replay(get_scorer(self._scorers[name]), part, self.reads[name], y, self.data)

    def at_threshold(self, part: Predictions, threshold: float) -> Predictions:
        """With the positive class, of two, as the label wherever it is at least this probable."""
        is_positive = part.probabilities(2)[:, self.positive] >= threshold
        labels = np.where(is_positive, self.positive, 1 - self.positive)
        return replace(part, responses={**part.responses, "predict": labels})

    def _score_one(self, name: str, part: Predictions) -> float:
        try:
            score = self.replay(name, part) if name in self.reads else part.scores.get(name, np.nan)
        except Exception as error:
            score = one_line(error)
        if isinstance(score, str):
            self.failures.setdefault(name, score)
            return np.nan
        return score if np.isfinite(score) else np.nan
