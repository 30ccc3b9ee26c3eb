"""One model's way through a plan: fits come in by the batch and are folded into scores."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Fit, Predictions
from tenfold.core.resample import Resample
from tenfold.engines.choose import Engine
from tenfold.engines.compiling import working_time
from tenfold.metrics.scoring import Scoring


class Run:
    """With `pooled`, each test set is one row, so the predictions are kept and scored together."""

    def __init__(
        self, name: str, start: Callable[[], Engine], scoring: Scoring, data: Dataset, pooled: bool
    ) -> None:
        self.name = name
        self.scoring = scoring
        self.seconds = 0.0
        self.failed: list[bool] = []
        self.engines = Counter[str]()
        self.errors = Counter[str]()
        self.refit_reasons = Counter[str]()
        # For each kind of warning, how many fits gave it, and the first line of the first one.
        self.warning_counts = Counter[type[Warning]]()
        self.warning_texts: dict[type[Warning], str] = {}
        self._start = start
        self._engine: Engine | None = None
        self._data = data
        self._scores: list[dict[str, Floats]] = []
        self._totals: list[dict[str, Floats]] = []
        self._kept: list[Predictions] | None = [] if pooled else None

    @property
    def engine(self) -> str:
        return next((name for name in self.engines if name != "refit"), "refit")

    @property
    def why_refit(self) -> str | None:
        return next(iter(self.refit_reasons), None) if self.engine == "refit" else None

    @property
    def error(self) -> str | None:
        """The commonest error, if no fit succeeded."""
        return self.errors.most_common(1)[0][0] if all(self.failed) else None

    def feed(self, batch: Sequence[Resample], tick: Callable[[], None]) -> None:
        started = working_time()
        self._engine = self._engine or self._start()
        fits = []
        for fit in self._engine.run(batch):
            self._record(fit)
            fits.append(fit)
            tick()
        parts = [fit.test for fit in fits if fit.test is not None]
        scores = {name: np.full(len(fits), np.nan) for name in self.scoring.names}
        per_resample = [name for name in scores if self._kept is None or self._scores_one_row(name)]
        of_parts, totals = self._score(parts, per_resample)
        for name, values in of_parts.items():
            scores[name][[fit.test is not None for fit in fits]] = values
        self._scores.append(scores)
        if self._kept is not None and parts:
            self._kept.append(self._as_one(parts))
        if totals:
            self._totals.append(totals)
        self.seconds += working_time() - started

    def scores(self, name: str) -> Floats:
        return np.concatenate([scores[name] for scores in self._scores])

    def totals(self, name: str) -> Floats | None:
        """For a metric of totals, those of each resample that was fitted."""
        if not self._totals or name not in self._totals[0]:
            return None
        return np.concatenate([totals[name] for totals in self._totals], axis=1)

    def pooled_scores(self) -> dict[str, float]:
        """The scores of all kept predictions taken as one test set."""
        if not self._kept:
            return {}
        scores, _ = self._score([self._as_one(self._kept)], list(self.scoring.reads))
        return {name: float(values[0]) for name, values in scores.items()}

    def _scores_one_row(self, name: str) -> bool:
        metric = self.scoring.builtin.get(name)
        return metric.is_row_mean if metric else name not in self.scoring.reads

    def _score(
        self, parts: Sequence[Predictions], names: Sequence[str]
    ) -> tuple[dict[str, Floats], dict[str, Floats]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            scored = self.scoring.score(parts, names)
        self._record_warnings([w.message for w in caught if isinstance(w.message, Warning)])
        return scored

    def _as_one(self, parts: Sequence[Predictions]) -> Predictions:
        n_classes = self._data.n_classes
        responses = {
            response: np.concatenate(
                [
                    part.probabilities(n_classes)
                    if response == "predict_proba"
                    else part.responses[response]
                    for part in parts
                ]
            )
            for response in parts[0].responses
        }
        rows = np.concatenate([part.rows for part in parts])
        return Predictions(rows, np.arange(n_classes) if n_classes else None, responses)

    def _record(self, fit: Fit) -> None:
        self.engines[fit.engine] += 1
        self.failed.append(fit.error is not None)
        if fit.error is not None:
            self.errors[fit.error] += 1
        if fit.why_refit is not None:
            self.refit_reasons[fit.why_refit] += 1
        self._record_warnings(fit.warnings)

    def _record_warnings(self, raised: Sequence[Warning]) -> None:
        for kind, warning in {type(warning): warning for warning in raised}.items():
            self.warning_counts[kind] += 1
            self.warning_texts.setdefault(kind, str(warning).strip().partition("\n")[0])
