"""The models' way through a plan: fits come in by the batch and are folded into ledgers."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from sklearn.model_selection import FixedThresholdClassifier

from tenfold.core.errors import InputError
from tenfold.core.predictions import Fit, Model, Request, Response
from tenfold.core.resample import Resample
from tenfold.engines.baseline import BaselineEngine
from tenfold.engines.choose import Engine, choose_engine, count_threads
from tenfold.engines.compiling import working_time
from tenfold.engines.refit import Job, RefitEngine
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method
from tenfold.metrics.builtin import CALIBRATION
from tenfold.metrics.scorers import offered_by
from tenfold.metrics.scoring import Scoring
from tenfold.resampling.batches import batches

Progress = Callable[[str, int, int | None], None]


class Run:
    """One model's engine and ledger, and what befell its fits."""

    def __init__(
        self,
        name: str,
        estimator: Any,
        start: Callable[[], Engine],
        ledger: Ledger,
        threshold: float | None,
    ) -> None:
        self.name = name
        self.estimator = estimator
        self.ledger = ledger
        self.scoring = ledger.scoring
        self.seconds = 0.0
        self.engines = Counter[str]()
        self.errors = Counter[str]()
        self.refit_reasons = Counter[str]()
        # For each kind of warning, how many fits gave it, and the first line of the first one.
        self.warning_counts = Counter[type[Warning]]()
        self.warning_texts: dict[type[Warning], str] = {}
        self._start = start
        self._threshold = threshold

    @property
    def n_fits(self) -> int:
        return self.engines.total()

    @property
    def engine(self) -> str:
        return next((name for name in self.engines if name != "refit"), "refit")

    @property
    def why_refit(self) -> str | None:
        return next(iter(self.refit_reasons), None) if self.engine == "refit" else None

    @property
    def error(self) -> str | None:
        """The commonest error, if the fits that succeeded leave nothing to score."""
        return self.errors.most_common(1)[0][0] if self.ledger.is_void else None

    def fits(self, batch: Sequence[Resample]) -> Iterator[Fit]:
        for fit in self._engine.run(batch):
            if self._threshold is not None and fit.test is not None:
                fit = replace(fit, test=self.scoring.at_threshold(fit.test, self._threshold))
            yield fit

    def feed(
        self,
        batch: Sequence[Resample],
        record: Callable[[Sequence[Fit]], None],
        tick: Callable[[], None],
    ) -> None:
        started = working_time()
        fits = []
        for fit in self.fits(batch):
            self._log(fit)
            fits.append(fit)
            tick()
        with self.logging_warnings():
            record(fits)
        self.seconds += working_time() - started

    @contextmanager
    def logging_warnings(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
        self._log_warnings([w.message for w in caught if isinstance(w.message, Warning)])

    @cached_property
    def _engine(self) -> Engine:
        return self._start()

    def _log(self, fit: Fit) -> None:
        self.engines[fit.engine] += 1
        if fit.error is not None:
            self.errors[fit.error] += 1
        if fit.why_refit is not None:
            self.refit_reasons[fit.why_refit] += 1
        self._log_warnings(fit.warnings)

    def _log_warnings(self, raised: Sequence[Warning]) -> None:
        for kind, warning in {type(warning): warning for warning in raised}.items():
            self.warning_counts[kind] += 1
            self.warning_texts.setdefault(kind, str(warning).strip().partition("\n")[0])


@dataclass(frozen=True)
class Setup:
    """What the runs of one call share."""

    method: Method
    scorers: Mapping[str, Any]
    positive: int
    threshold: float | None
    engine: str
    n_jobs: int | None

    def run(self, name: str, model: Model) -> Run:
        plan, estimator = self.method.plan, model.estimator
        data, offered = plan.data, set(offered_by(estimator))
        if plan.leaves_one_out and data.n_classes > 2:
            # These have a column for each class that a fit saw, so they cannot be pooled.
            offered.discard("decision_function")
        scorers = dict(self.scorers)
        if data.n_classes == 2 and "predict_proba" in offered:
            scorers = {**{metric: metric for metric in CALIBRATION}, **scorers}
        scoring = Scoring(scorers, offered, data, self.positive)
        request = self.method.widen(self._request(name, scoring, offered))
        job = Job(model, data, request, guards_inner_splits=True)
        if self.threshold is not None and data.classes is not None:
            label = data.classes.tolist()[self.positive]
            estimator = FixedThresholdClassifier(
                estimator,
                threshold=self.threshold,
                pos_label=label,
                response_method="predict_proba",
            )
        # Calibration is what a correction for optimism is most often wanted for.
        ledger = Ledger(
            scoring, plan, list(scorers if self.method.name == "optimism" else self.scorers)
        )
        return Run(name, estimator, partial(self._start, job), ledger, self.threshold)

    def baseline(self) -> Run | None:
        plan = self.method.plan
        if (data := plan.data).target is None:
            return None
        offered = ["predict"] if data.classes is None else ["predict", "predict_proba"]
        tried = Scoring(self.scorers, offered, data, self.positive)
        usable = [
            name
            for name in tried.reads
            if name not in tried.builtin or tried.builtin[name].higher_is_better
        ]
        scoring = Scoring({n: self.scorers[n] for n in usable}, offered, data, self.positive)
        name = "mean" if data.classes is None else "majority class"
        name = name if self.threshold is None else "class shares"
        ledger = Ledger(scoring, plan, usable)
        return Run(name, None, partial(BaselineEngine, data), ledger, self.threshold)

    def _request(self, name: str, scoring: Scoring, offered: set[str]) -> Request:
        """Labels are always wanted, for the report by class."""
        request = scoring.request
        labels: set[Response] = {"predict"} if scoring.data.n_classes else set()
        if self.threshold is None:
            return replace(request, responses=request.responses | labels)
        if "predict_proba" not in offered:
            raise InputError(
                f"{name} gives no probabilities to hold against a threshold; leave it out, or wrap "
                "it in CalibratedClassifierCV."
            )
        if request.scorers:
            raise InputError(
                f"The scorer {next(iter(request.scorers))!r} calls the model itself, which knows "
                "no threshold; use make_scorer, or wrap the model in FixedThresholdClassifier."
            )
        return replace(request, responses=request.responses - labels | {"predict_proba"})

    def _start(self, job: Job) -> Engine:
        if self.engine == "refit":
            return RefitEngine(job, self.n_jobs, why="it was asked for")
        return choose_engine(job, self.n_jobs)


def feed(
    runs: Sequence[Run], baseline: Run | None, setup: Setup, progress: Progress | None
) -> None:
    """Every model meets the same batches: the plan's own, and then the method's."""
    method, n_workers = setup.method, count_threads(setup.n_jobs)
    plan, everyone = method.plan, list(filter(None, [*runs, baseline]))

    def report(run: Run) -> None:
        if progress is not None and run is not baseline:
            total = plan.expected_count and plan.expected_count + method.n_extras
            progress(run.name, run.n_fits, total)

    for batch in plan.batches(n_workers):
        to_fit = method.to_fit(batch)
        for run in everyone:
            report(run)
            run.feed(to_fit, partial(method.record, run.ledger, batch), partial(report, run))
    working = [run for run in everyone if run.error is None]
    for batch in batches(method.extras(), plan.data, n_workers):
        for run in working:
            run.feed(batch, partial(method.record_extras, run.ledger), partial(report, run))
