"""A trial: some models under one scheme and seed, on a table or a sample of it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import get_tags

from tenfold.core.arrays import Floats, Ints, take_rows
from tenfold.core.compiling import working_time
from tenfold.core.dataset import Dataset
from tenfold.core.errands import Stopped
from tenfold.core.errors import InputError
from tenfold.core.summary import Estimate
from tenfold.resampling.rivals import rival_schemes
from tenfold.resampling.schemes import Scheme
from tenfold.tasks import candidates
from tenfold.tasks.feeding import Progress, Setup
from tenfold.tasks.problem import Options, Problem
from tenfold.tasks.run import Run, Team

# A pace is judged once it has been seen for this share of the time allowed.
_SHARE_WATCHED = 0.05


class Trial(NamedTuple):
    """Each array has a place for each model; `scores` has its score on each resample."""

    estimates: list[Estimate]
    seconds: Floats
    engines: list[str]
    scores: Floats
    distinct_rows: float


class NoTrial(Exception):
    """Its message can follow "because"."""


class TooSlow(NoTrial):
    pass


@dataclass(frozen=True)
class Subject:
    """Models that are ready to fit, a table, and the options that name their one metric.

    A sample's trials are not timed, so they share the engines in `teams`.
    """

    models: Mapping[str, Any]
    data: Dataset
    options: Options
    teams: dict[Hashable, Team] | None = None

    @cached_property
    def schemes(self) -> dict[str, Scheme]:
        return rival_schemes(self.data)

    def sample(self, rows: Ints) -> "Subject":
        data = self.data
        X = take_rows(data.X, rows)
        y, weights, groups = (
            None if values is None else take_rows(values, rows)
            for values in (data.y, data.weights, data.groups)
        )
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        if any(get_tags(model).input_tags.pairwise for model in self.models.values()):
            X = X[:, rows]
        # A cluster forgets an engine when its run ends.
        teams: dict[Hashable, Team] | None = None if self.options.client else {}
        return replace(self, data=Dataset(X, y, None, None, weights, groups), teams=teams)

    def trial(self, cv: Any, seed: int, most_seconds: float | None = None) -> Trial:
        """Raises `NoTrial` if a model gets no score, or the fits would take too long."""
        try:
            return self._trial(cv, seed, None if most_seconds is None else _watch(most_seconds))
        except TooSlow:
            # Their engines were stopped in the middle of a batch.
            (self.teams or {}).clear()
            raise
        except InputError as error:
            raise NoTrial(f"{str(error)[:1].lower()}{str(error)[1:]}".removesuffix(".")) from error

    def _trial(self, cv: Any, seed: int, progress: Progress | None) -> Trial:
        data = self.data
        options = replace(
            self.options,
            cv=cv,
            random_state=seed,
            groups=data.groups,
            sample_weight=data.weights,
            progress=progress,
        )
        problem = Problem(self.models.values(), data.X, data.y, options)
        # As for a search, nothing is worked out but the metric.
        setup = problem.set_up(n_candidates=1)
        runs = [
            setup.run(name, candidates.as_model(model, problem.data, None))
            for name, model in self.models.items()
        ]
        teams = [self._team(setup, run) for run in runs]
        with problem.running(teams, setup) as (heading, reader):
            if heading.is_partial:
                raise Stopped
            (metric,), estimates = reader.shown, []
            for run in runs:
                # An estimate from the resamples that happened to work is not the scheme's.
                if run.errors:
                    raise NoTrial(f"{run.name} failed: {next(iter(run.errors)).removesuffix('.')}")
                if not (found := reader.read(run, run.ledger.fitted)):
                    raise NoTrial(f"{run.name} had no {metric} score")
                estimates.append(found[metric][1])
        return Trial(
            estimates,
            np.array([run.seconds for run in runs]),
            [run.engine for run in runs],
            np.array([run.ledger.held_out.scores(metric) for run in runs]),
            float(np.mean(setup.method.plan.n_distinct)),
        )

    def _team(self, setup: Setup, run: Run) -> Team:
        team = setup.team(run.name, [run])
        if self.teams is not None and run.job is not None:
            request = run.job.request
            key = run.name, request.responses, frozenset(request.scorers)
            team.use_engine_of(self.teams.setdefault(key, team))
        return team


def _watch(most_seconds: float) -> Progress:
    """Gives up as soon as a model's pace shows that it would not finish in time."""
    spent: dict[str, float] = {}
    first_done: dict[str, int] = {}
    last = working_time()

    def watch(name: str, done: int, total: int | None) -> None:
        nonlocal last
        now = working_time()
        # Before the first fit comes the work that all fits share, which says nothing of the pace.
        if name in spent:
            spent[name] += now - last
        elif done:
            spent[name], first_done[name] = 0.0, done
        last = now
        if total and spent.get(name, 0) > _SHARE_WATCHED * most_seconds and done > first_done[name]:
            needed = spent[name] * total / (done - first_done[name])
            if needed > most_seconds and done < total / 2:
                raise TooSlow(f"{name} would take over a minute; name it in schemes to wait")

    return watch
