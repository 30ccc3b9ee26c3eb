"""What `evaluate` and `compare` return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tenfold.core.errors import FitError, InputError, unknown
from tenfold.core.summary import ClassReport, Estimate, ModelSummary, Summary
from tenfold.inference.contest import Contest
from tenfold.inference.ledger import MOST_CLASSES_CONFUSED
from tenfold.report.frames import predictions_frame, scores_frame
from tenfold.tasks.reported import Reported


@dataclass(frozen=True, repr=False, eq=False)
class _Result(Reported[Summary]):
    summary: Summary

    @property
    def method(self) -> str:
        """How the estimates were made, in a sentence that can go into a paper."""
        return self.summary.method

    @property
    def predictions(self) -> pd.DataFrame:
        """For each row of X, its prediction from the first resample that held it out, if any."""
        return predictions_frame(self.summary)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and metric, the baseline's too; NaN where there is no score."""
        return scores_frame(self.summary)

    def _metric(self, name: str | None) -> str:
        if name is not None and name not in self.summary.metrics:
            raise unknown("computed metric", name, self.summary.metrics)
        return name or self.summary.metrics[0]


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(_Result):
    """One model's scores.

    Attributes
    ----------
    scores : DataFrame
        A row for each resample and a column for each metric; NaN where there is no score.
    model : estimator
        The unfitted estimator that was scored, with its seeds and any preprocessing.
    """

    scores: pd.DataFrame
    model: Any

    @property
    def name(self) -> str:
        return self._line.name

    @property
    def engine(self) -> str:
        """The fast engine's name, or "refit"."""
        return self._line.engine

    @property
    def why_refit(self) -> str | None:
        """Why no fast engine ran, if none did."""
        return self._line.why_refit

    @property
    def seconds(self) -> float:
        """Time spent fitting and scoring, less any compilation."""
        return self._line.seconds

    @property
    def error(self) -> str | None:
        """The cause, if the model failed on every resample."""
        return self._line.error

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's precision, recall, F1 and rows, from held-out predictions."""
        report = self._classes
        return pd.DataFrame(dict(report.columns), pd.Index(report.labels, name="class"))

    @property
    def confusion(self) -> pd.DataFrame:
        """Held-out rows by actual and predicted class. A row that is tested again counts once."""
        report = self._classes
        sides = (pd.Index(report.labels, name=side) for side in ("actual", "predicted"))
        return pd.DataFrame(report.confusion.copy(), *sides)

    @property
    def calibration(self) -> Mapping[str, Estimate]:
        """The negated Brier score and the calibration slope and intercept, where they exist."""
        return self._line.calibration

    @property
    def optimism(self) -> pd.DataFrame:
        """For each metric, the apparent score, its optimism and the corrected score."""
        rows = {
            metric: [e.apparent, e.out_of_bag, e.optimism, e.value, e.low, e.high]
            for metric, e in {**self._fitted_line.estimates, **self.calibration}.items()
            if e.apparent is not None
        }
        if not rows:
            raise InputError("Optimism needs a full-size bootstrap; use method='optimism'.")
        columns = ["apparent", "out_of_bag", "optimism", "corrected", "low", "high"]
        return pd.DataFrame(list(rows.values()), pd.Index(rows, name="metric"), columns, float)

    @property
    def _classes(self) -> ClassReport:
        if (report := self._fitted_line.classes) is None:
            raise InputError(
                f"A report by class needs one target of 2 to {MOST_CLASSES_CONFUSED:,} classes."
            )
        return report

    @property
    def _fitted_line(self) -> ModelSummary:
        if self.error is not None:
            raise FitError(f"{self.name} failed: {self.error}")
        return self._line

    @property
    def _line(self) -> ModelSummary:
        return self.summary.models[0]

    def estimate(self, metric: str | None = None) -> Estimate:
        """A metric's value and interval; by default, the first metric's."""
        if metric is not None and metric in self.calibration:
            return self.calibration[metric]
        metric = self._metric(metric)
        if metric not in self._fitted_line.estimates:
            causes = [note.message for note in self.notes if metric in note.message]
            raise InputError(next(iter(causes), f"{self.name} has no {metric} score."))
        return self._line.estimates[metric]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Result, Mapping[str, Evaluation]):
    """Several models on the same resamples: a mapping from each name to its `Evaluation`."""

    _evaluations: Mapping[str, Evaluation]
    _contest: Contest

    @property
    def verdict(self) -> str | None:
        """Which model is best, and which cannot be told apart from it, in plain words."""
        return self.summary.verdict

    @property
    def winner(self) -> str:
        """The name of the best model."""
        return self._winner.name

    def estimate(self, metric: str | None = None) -> Estimate:
        """The best model's score, corrected for its having been picked."""
        metric = self._metric(metric)
        return self._winner.estimates.get(metric) or self[self.winner].estimate(metric)

    @property
    def _winner(self) -> ModelSummary:
        """A model with no rival wins as it is."""
        scored = [line for line in self.summary.models if self.summary.ranked_by in line.estimates]
        if not scored:
            raise FitError("No model has a score by which it could be the best.")
        return self.summary.winner or scored[0]

    def __getitem__(self, name: str) -> Evaluation:
        return self._evaluations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._evaluations)

    def __len__(self) -> int:
        return len(self._evaluations)

    def difference(
        self, first: str, second: str, metric: str | None = None, *, adjust: bool = True
    ) -> Estimate:
        """The first model's score less the second's, on the same rows, with a p-value.

        The interval and p-value allow for all pairs of models being compared. For one pair that was
        chosen before seeing any score, pass `adjust=False`.
        """
        metric = self._metric(metric)
        for name in (first, second):
            if name not in self:
                raise unknown("model", name, self)
            self[name].estimate(metric)
        if (estimate := self._contest.difference(first, second, metric, adjust)) is None:
            raise InputError(f"{first} and {second} have {metric} scores on no common resample.")
        return estimate
