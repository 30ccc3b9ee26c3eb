"""What `evaluate` and `compare` return."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Floats
from tenfold.core.errors import FitError, InputError, unknown
from tenfold.core.summary import Estimate, ModelSummary, Note, Summary
from tenfold.inference.reduce import Inference


@dataclass(frozen=True, repr=False, eq=False)
class _Result:
    summary: Summary

    @property
    def notes(self) -> Sequence[Note]:
        """Coded findings that bear on the scores."""
        return self.summary.notes

    @property
    def scheme(self) -> str:
        """How the rows were resampled, in words."""
        return self.summary.scheme

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, which is what `--json` prints."""
        from tenfold.report.plain_data import as_plain_data

        return as_plain_data(self.summary)

    def __repr__(self) -> str:
        from tenfold.report.terminal import as_text

        return as_text(self.summary)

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
    def _line(self) -> ModelSummary:
        return self.summary.models[0]

    def estimate(self, metric: str | None = None) -> Estimate:
        """A metric's value and interval; by default, the first metric's."""
        metric = self._metric(metric)
        if self.error is not None:
            raise FitError(f"{self.name} failed: {self.error}")
        if metric not in self._line.estimates:
            causes = [note.message for note in self.notes if metric in note.message]
            raise InputError(next(iter(causes), f"{self.name} has no {metric} score."))
        return self._line.estimates[metric]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Result, Mapping[str, Evaluation]):
    """Several models on the same resamples: a mapping from each name to its `Evaluation`."""

    _evaluations: Mapping[str, Evaluation]
    _samples: Mapping[str, Mapping[str, Floats]]
    _inference: Inference

    def __getitem__(self, name: str) -> Evaluation:
        return self._evaluations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._evaluations)

    def __len__(self) -> int:
        return len(self._evaluations)

    def difference(self, first: str, second: str, metric: str | None = None) -> Estimate:
        """The first model's score less the second's, paired by resample, with a p-value.

        The interval and p-value are for this one pair, and not adjusted for looking at several.
        """
        metric = self._metric(metric)
        for name in (first, second):
            if name not in self:
                raise unknown("model", name, self)
        values = [self[name].estimate(metric).value for name in (first, second)]
        if self._inference.kind == "leave-one-out":
            return Estimate(values[0] - values[1], None, None, "pooled")
        differences = self._samples[first][metric] - self._samples[second][metric]
        differences = differences[~np.isnan(differences)]
        if not len(differences):
            raise InputError(f"{first} and {second} have {metric} scores on no common resample.")
        estimate = self._inference.difference(differences)
        # Models that agree on every resample give no evidence of a difference.
        return estimate if np.any(differences) else replace(estimate, p_value=1.0)
