"""What a study finds, in the form that reports read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tenfold.core.summary import Estimate, Note


@dataclass(frozen=True)
class Errors:
    """Estimates against the truth, over many samples. `coverage` is None with no intervals."""

    bias: float
    rmse: float
    coverage: float | None


@dataclass(frozen=True)
class SchemeScore:
    """One model under one scheme, on the whole table.

    `estimate` is the first seed's, `spread` the standard deviation of all seeds', and `seconds`
    their median time.
    """

    estimate: Estimate
    spread: float | None
    seconds: float
    engine: str
    errors: Errors | None


@dataclass(frozen=True)
class SchemeSummary:
    """`scores` is by model; `seconds` and `errors` are for all models together.

    `picks_best` is the share of samples on which the scheme's best model was truly the best. A
    scheme that was left out has no `scores`. `options` ask for it on the command line.
    """

    name: str
    options: str
    scores: Mapping[str, SchemeScore]
    n_resamples: int | None = None
    distinct_rows: float | None = None
    seconds: float | None = None
    errors: Errors | None = None
    picks_best: float | None = None
    is_as_accurate: bool = False


@dataclass(frozen=True)
class Sampling:
    """Each sample stands in for the table, and the rows held back from it give the truth."""

    n_samples: int
    sample_size: int
    n_held_back: int


@dataclass(frozen=True)
class StudySummary:
    """`scheme` is the name of the one recommended. A table that is too small has no `sampling`."""

    task: str
    n_rows: int
    metric: str
    level: float
    models: Sequence[str]
    n_seeds: int
    sampling: Sampling | None
    schemes: Sequence[SchemeSummary]
    scheme: str
    verdict: str
    method: str
    notes: Sequence[Note]
    seed: int | None = None
    is_partial: bool = False
