"""What `study` returns."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from tenfold.core.errors import InputError, unknown
from tenfold.core.study import SchemeSummary, StudySummary
from tenfold.core.summary import Estimate
from tenfold.tasks.reported import Reported

_OF_THE_TRUTH = ["bias", "rmse", "coverage"]


@dataclass(frozen=True, repr=False, eq=False)
class Study(Reported[StudySummary]):
    """Resampling schemes, set against each other on one table.

    Attributes
    ----------
    scheme : str
        The name of the recommended scheme.
    cv
        That scheme, to pass as `cv` to `evaluate`, `compare` or `tune`.
    """

    summary: StudySummary
    cv: Any

    @property
    def verdict(self) -> str:
        """The recommendation, in a sentence."""
        return self.summary.verdict

    @property
    def method(self) -> str:
        return self.summary.method

    @property
    def schemes(self) -> pd.DataFrame:
        """A row for each scheme that ran, for all models together."""
        names = "n_resamples", "distinct_rows", "seconds", "picks_best", "is_as_accurate"
        rows = {
            line.name: {**{name: getattr(line, name) for name in names}, **_errors(line)}
            for line in self.summary.schemes
            if line.scores
        }
        frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("scheme")
        return frame.astype({"picks_best": float})

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and scheme. What was not measured is NaN."""
        rows = {
            (model, line.name): {
                **{name: getattr(score.estimate, name) for name in ("value", "low", "high")},
                "spread": score.spread,
                "distinct_rows": line.distinct_rows,
                "seconds": score.seconds,
                **_errors(score),
                "engine": score.engine,
            }
            for model in self.summary.models
            for line in self.summary.schemes
            if (score := line.scores.get(model))
        }
        frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "scheme"])
        return frame.astype(dict.fromkeys(["low", "high", "spread", "coverage"], float))

    def estimate(self, scheme: str | None = None, model: str | None = None) -> Estimate:
        """By default, the recommended scheme's for the first model."""
        line, model = self._line(scheme or self.scheme), model or self.summary.models[0]
        if model not in line.scores:
            raise unknown("model", model, line.scores)
        return line.scores[model].estimate

    def _line(self, name: str) -> SchemeSummary:
        lines = {line.name: line for line in self.summary.schemes}
        if name not in lines:
            raise unknown("scheme", name, lines)
        if not lines[name].scores:
            raise InputError(f"{name} was left out; the notes say why.")
        return lines[name]


def _errors(line: Any) -> dict[str, Any]:
    return {name: getattr(line.errors, name, float("nan")) for name in _OF_THE_TRUTH}
