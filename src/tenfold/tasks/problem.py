"""What the verbs have in common: their options, checked, and a run of models from end to end."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context

from tenfold.core.errors import InputError, unknown
from tenfold.core.summary import Summary
from tenfold.engines.site import site_for
from tenfold.inference.choose import check_method, choose_method, scheme_for
from tenfold.resampling.plan import Plan
from tenfold.resampling.schemes import Scheme, as_scheme
from tenfold.tasks import candidates, criteria, inputs
from tenfold.tasks.feeding import Progress, Setup
from tenfold.tasks.memory import check_memory
from tenfold.tasks.partial import cut_short
from tenfold.tasks.reading import Reader
from tenfold.tasks.run import Team
from tenfold.tasks.times import in_time_order
from tenfold.tasks.turns import Turns


@dataclass(frozen=True, kw_only=True)
class Options:
    """As `compare` describes them."""

    cv: Any
    scoring: Any
    method: str | None
    level: float
    groups: Any
    time: Any
    horizon: Any
    gap: Any
    sample_weight: Any
    positive: Any
    threshold: float | None
    params: Mapping[str, Any] | None
    task: str | None
    random_state: int | None
    n_jobs: int | None
    engine: str
    progress: Progress | None
    time_limit: Any
    client: Any

    def __post_init__(self) -> None:
        inputs.check_level_and_jobs(self.level, self.n_jobs)
        if self.task not in (None, "classification", "regression"):
            raise unknown("task", self.task, ["classification", "regression"])
        params = self.params
        if self.engine not in ("auto", "refit"):
            raise unknown("engine", self.engine, ["auto", "refit"])
        if not (params is None or isinstance(params, Mapping)):
            raise InputError(
                f"params must be a dict of arguments for fit, not {type(params).__name__}."
            )


class Problem:
    """A table and the task that these models have on it."""

    def __init__(self, models: Collection[Any], X: Any, y: Any, options: Options) -> None:
        self.options, task = options, options.task
        self.seed = inputs.checked_seed(options.random_state)
        X = inputs.checked_features(X)
        models_task = candidates.task_of_models(models)
        if task and models_task and task != models_task:
            raise InputError(f"The task is {task}, but the models are for {models_task}.")
        self.task = task or models_task or inputs.infer_task(y)
        data = inputs.checked_dataset(X, y, self.task, options.sample_weight)
        data = replace(data, groups=inputs.checked_groups(options.groups, data.n_rows))
        self.data, self.date_columns = in_time_order(data, options.time)

    def set_up(self, n_candidates: int | None = None) -> Setup:
        """With `n_candidates`, for a search, which scores each on less."""
        options, data, is_search = self.options, self.data, n_candidates is not None
        plan = Plan(self._scheme(), data, self.seed, n_candidates or 1)
        scorers = criteria.choose_scorers(
            options.scoring, self.task, data, plan.leaves_one_out, is_search
        )
        criteria.check_threshold(options.threshold, data)
        positive = criteria.choose_positive(options.positive, data)
        method = choose_method(options.method, plan, scorers.values())
        site = site_for(options.client, options.n_jobs)
        return Setup(method, scorers, positive, options.threshold, options.engine, site, is_search)

    @contextmanager
    def running(self, teams: Sequence[Team], setup: Setup) -> Iterator[tuple[Summary, Reader]]:
        """Fit the teams. Gives the heading of a summary, and a reader of their ledgers.

        After a stop the heading is partial and has a note, and some runs may be `is_left_out`.
        """
        options, data, method = self.options, self.data, setup.method
        plan, baseline, metrics = method.plan, setup.baseline(), list(setup.scorers)
        check_memory(teams, plan, is_local=options.client is None)
        # Weights are routed by name here, which scikit-learn refuses while its own routing is on.
        routing = {} if data.weights is None else {"enable_metadata_routing": False}
        with config_context(**routing), setup.site:
            turns = Turns(teams, baseline, setup, options.progress, options.time_limit)
            is_whole = turns.run()
            if is_whole:
                check_method(options.method, plan, is_final=True)
            has_positive = data.n_classes == 2
            heading = Summary(
                task=self.task,
                n_rows=data.n_rows,
                scheme=plan.description,
                n_resamples=len(plan.n_test),
                level=options.level,
                positive=str(np.asarray(data.classes)[setup.positive]) if has_positive else None,
                metrics=metrics,
                threshold=None if options.threshold is None else float(options.threshold),
            )
            if not is_whole:
                heading, method = cut_short(heading, method, teams)
            runs = [run for team in teams for run in team.runs if not run.is_left_out]
            yield heading, Reader.of(heading, runs, baseline, method)

    def _scheme(self) -> Any:
        options, has_times = self.options, self.data.times is not None
        spans = {"horizon": options.horizon, "gap": options.gap}
        if isinstance(scheme := as_scheme(options.cv), Scheme):
            return scheme_for(options.method, has_times, {**vars(scheme), **spans})
        if options.horizon is not None or options.gap is not None:
            raise InputError("horizon and gap do not apply to a splitter of your own.")
        return scheme
