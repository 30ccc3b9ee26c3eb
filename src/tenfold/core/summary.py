"""Findings, in the form that reports read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value with its interval. `low` and `high` are None where no valid interval is known."""

    value: float
    low: float | None
    high: float | None
    method: str
    p_value: float | None = None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" [{self.low:.4g}, {self.high:.4g}]"
        return f"{self.value:.4g}{interval}"


@dataclass(frozen=True)
class Note:
    """Something that a reader of the scores should know. Programs can rely on `code`."""

    code: str
    message: str


@dataclass(frozen=True)
class ModelSummary:
    """One model's line in a report. A metric that it cannot give is absent from `estimates`."""

    name: str
    engine: str
    why_refit: str | None
    seconds: float
    estimates: Mapping[str, Estimate]
    error: str | None

    @property
    def error_rate(self) -> float | None:
        return 1 - self.estimates["accuracy"].value if "accuracy" in self.estimates else None


@dataclass(frozen=True)
class Summary:
    """Everything that a report shows."""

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
