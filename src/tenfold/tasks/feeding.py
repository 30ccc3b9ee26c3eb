"""How runs are set up to be fed a plan's batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sklearn.model_selection import FixedThresholdClassifier

from tenfold.core.errors import InputError
from tenfold.core.predictions import Model, Request, Response
from tenfold.engines.baseline import BaselineEngine
from tenfold.engines.choose import choose_engine, refit_engine
from tenfold.engines.engine import Engine
from tenfold.engines.refit import Job
from tenfold.engines.site import Site
from tenfold.engines.table import Declined
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method
from tenfold.metrics.builtin import CALIBRATION
from tenfold.metrics.scorers import offered_by
from tenfold.metrics.scoring import Scoring
from tenfold.tasks.nested_search import SearchEngine, is_search
from tenfold.tasks.run import Run, Team

Progress = Callable[[str, int, int | None], None]


@dataclass(frozen=True)
class Setup:
    """What the runs of one call share."""

    method: Method
    scorers: Mapping[str, Any]
    positive: int
    threshold: float | None
    engine: str
    site: Site
    is_search: bool

    def run(self, name: str, model: Model, selects: bool = False) -> Run:
        plan, estimator = self.method.plan, model.estimator
        data, offered = plan.data, set(offered_by(estimator))
        if plan.leaves_one_out and data.n_classes > 2:
            # These have a column for each class that a fit saw, so they cannot be pooled.
            offered.discard("decision_function")
        scorers = dict(self.scorers)
        if data.n_classes == 2 and "predict_proba" in offered and not self.is_search:
            scorers = {**{metric: metric for metric in CALIBRATION}, **scorers}
        scoring = Scoring(scorers, offered, data, self.positive)
        request = self.method.widen(self._request(name, scoring, offered))
        job = Job(model, data, replace(request, kept_features=selects), guards_inner_splits=True)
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
        return Run(name, estimator, job, ledger, self.threshold)

    def team(self, name: str, runs: Sequence[Run]) -> Team:
        if not (jobs := [run.job for run in runs if run.job]):
            return Team(name, runs, partial(BaselineEngine, self.method.plan.data))
        return Team(name, runs, self.site.host(partial(start_engine, jobs, engine=self.engine)))

    def baseline(self) -> Run | None:
        plan = self.method.plan
        if (data := plan.data).target is None:
            return None
        offered = ["predict"] if data.classes is None else ["predict", "predict_proba"]
        tried = Scoring(self.scorers, offered, data, self.positive)
        usable = list(filter(tried.is_better_higher, tried.reads))
        scoring = Scoring({n: self.scorers[n] for n in usable}, offered, data, self.positive)
        name = "mean" if data.classes is None else "majority class"
        name = name if self.threshold is None else "class shares"
        ledger = Ledger(scoring, plan, usable)
        return Run(name, None, None, ledger, self.threshold)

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


def start_engine(jobs: Sequence[Job], n_jobs: int | None, engine: str) -> Engine:
    if engine == "refit":
        return refit_engine(jobs, n_jobs)
    if len(jobs) == 1 and is_search(jobs[0].model.estimator):
        try:
            return SearchEngine(jobs[0], n_jobs)
        except Declined as reason:
            return refit_engine(jobs, n_jobs, str(reason))
    return choose_engine(jobs, n_jobs)
