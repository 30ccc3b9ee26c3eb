"""Findings, in the form that reports read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tenfold.core.arrays import Floats
from tenfold.core.held_out import HeldOut


@dataclass(frozen=True)
class Estimate:
    """A value with its interval. `low` and `high` are None where no valid interval is known.

    From a full-size bootstrap, `apparent` is the score on its own rows of the fit on all rows, and
    `out_of_bag` the score before any correction. A winner's score is corrected for its having been
    picked, and was `uncorrected` before that.
    """

    value: float
    low: float | None
    high: float | None
    method: str
    p_value: float | None = None
    apparent: float | None = None
    out_of_bag: float | None = None
    uncorrected: float | None = None

    @property
    def optimism(self) -> float | None:
        """How much the apparent score flatters the model."""
        return None if self.apparent is None else self.apparent - self.value

    def excludes(self, value: float) -> bool:
        """Whether there is an interval, and this value lies outside it."""
        return self.low is not None and self.high is not None and not self.low <= value <= self.high

    def __str__(self) -> str:
        interval = "" if self.low is None else f" [{self.low:.4g}, {self.high:.4g}]"
        return f"{self.value:.4g}{interval}"


@dataclass(frozen=True)
class Note:
    """Something that a reader of the scores should know. Programs can rely on `code`."""

    code: str
    message: str


@dataclass(frozen=True)
class ClassReport:
    """`confusion` has a row for each actual class and a column for each predicted one."""

    labels: Sequence[Any]
    confusion: Floats
    columns: Mapping[str, Floats]


@dataclass(frozen=True)
class Difference:
    """The first model's score less the second's."""

    first: str
    second: str
    estimate: Estimate


@dataclass(frozen=True)
class ModelSummary:
    """One model's line in a report. A metric that it cannot give is absent from `estimates`."""

    name: str
    engine: str
    why_refit: str | None
    seconds: float
    estimates: Mapping[str, Estimate]
    error: str | None
    classes: ClassReport | None = None
    calibration: Mapping[str, Estimate] = field(default_factory=dict)
    held_out: HeldOut | None = field(default=None, repr=False, compare=False)

    @property
    def error_rate(self) -> float | None:
        return 1 - self.estimates["accuracy"].value if "accuracy" in self.estimates else None


@dataclass(frozen=True)
class CandidateSummary:
    """One candidate's line in a search. Its `scores` are not corrected for any picking."""

    params: Mapping[str, Any]
    scores: Mapping[str, float]
    standard_error: float | None
    share_of_features: float | None
    seconds: float
    engine: str
    error: str | None

    @property
    def error_rate(self) -> float | None:
        return 1 - self.scores["accuracy"] if "accuracy" in self.scores else None


@dataclass(frozen=True)
class Feature:
    """The share of the winner's resamples that kept it, and whether its fit on all rows does."""

    name: str
    share_of_resamples: float
    in_best_model: bool


@dataclass(frozen=True)
class Search:
    """`best` is the winner's place among the candidates."""

    rule: str
    candidates: Sequence[CandidateSummary]
    best: int
    features: Sequence[Feature]

    @property
    def winner(self) -> CandidateSummary:
        return self.candidates[self.best]


@dataclass(frozen=True)
class StatisticSummary:
    """One statistic's line. `share_selected` is how often a coefficient was not zero."""

    name: str
    estimate: Estimate
    bias: float
    standard_error: float
    n_failed: int
    share_selected: float | None = None
    replicates: Floats | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class BootstrapSummary:
    """What a report shows of a bootstrap. A p-value is against `null`."""

    heading: str
    n_rows: int
    scheme: str
    n_resamples: int
    block_length: int | None
    level: float
    null: float | None
    statistics: Sequence[StatisticSummary]
    notes: Sequence[Note]
    engine: str
    is_partial: bool = False
    seed: int | None = None


@dataclass(frozen=True)
class Summary:
    """Everything that a report shows. `differences` are by `ranked_by`, the better model first.

    `winner` is the best of several `models`, with its scores corrected. After a `search`, the one
    model is its winner, likewise corrected.
    """

    task: str
    n_rows: int
    scheme: str
    n_resamples: int
    level: float
    positive: str | None
    metrics: Sequence[str]
    models: Sequence[ModelSummary] = ()
    baseline: ModelSummary | None = None
    notes: Sequence[Note] = ()
    threshold: float | None = None
    method: str = ""
    ranked_by: str | None = None
    differences: Sequence[Difference] = ()
    verdict: str | None = None
    winner: ModelSummary | None = None
    search: Search | None = None
    is_partial: bool = False
    seed: int | None = None

    @property
    def ranked(self) -> list[ModelSummary]:
        """The models that did not fail, the best first."""
        best = self.winner and self.winner.name

        def standing(line: ModelSummary) -> tuple[bool, float]:
            estimate = line.estimates.get(self.ranked_by or "")
            return line.name != best, -estimate.value if estimate else math.inf

        return sorted((line for line in self.models if line.error is None), key=standing)
