"""Every team meets the same batches, the plan's own and then the method's, until the run stops."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import islice

from tenfold.core.errands import Stopped
from tenfold.core.resample import Resample
from tenfold.core.stopping import as_seconds, current_watch
from tenfold.engines.choose import likely_cost
from tenfold.resampling.batches import batches
from tenfold.tasks.feeding import Progress, Setup
from tenfold.tasks.run import Record, Run, Team

_TURNS_IN_A_LIMIT, _MOST_GROWTH = 20, 8
# Of the leader's resamples. To keep a run with fewer, too much of what had finished would go.
_LEAST_SHARE_FINISHED = 0.25


class Turns:
    """With a time limit, teams take short turns and so share the time. Else each does a batch."""

    def __init__(
        self,
        teams: Sequence[Team],
        baseline: Run | None,
        setup: Setup,
        progress: Progress | None,
        time_limit: object,
    ) -> None:
        self._teams, self._method, self._progress = teams, setup.method, progress
        # A slow model is not to keep the quick ones from finishing.
        self._queue = teams if len(teams) == 1 else sorted(teams, key=_likely_cost)
        self._baseline = setup.team(baseline.name, [baseline]) if baseline else None
        self._n_workers = setup.site.n_workers
        self._seconds_per_turn = as_seconds(time_limit) / _TURNS_IN_A_LIMIT

    def run(self) -> bool:
        """Whether it got to the end. If not, the plan is cut to what the ledgers hold."""
        method, plan = self._method, self._method.plan
        for batch in plan.batches(self._n_workers):
            to_fit = method.to_fit(batch)
            is_whole = self._fit(to_fit, is_extra=False)
            count = len(batch) if is_whole else self._common_count(len(plan.n_test) - len(batch))
            plan.withdraw(batch[count:])
            self._settle(to_fit[:count], partial(method.record, batch[:count]), is_extra=False)
            if not is_whole:
                return False
        for batch in batches(method.extras(), plan.data, self._n_workers, False, plan.n_candidates):
            if not self._fit(batch, is_extra=True):
                return False
            self._settle(batch, method.record_extras, is_extra=True)
        return True

    def _fit(self, batch: Sequence[Resample], is_extra: bool) -> bool:
        for team in self._teams:
            team.expect(len(batch), is_extra)
            if not team.n_fits:
                self._report(team)
        try:
            current_watch().call(partial(self._take_turns, batch))
        except Stopped:
            return all(count == len(batch) for count in self._counts().values())
        return True

    def _take_turns(self, batch: Sequence[Resample]) -> None:
        while waiting := [team for team in self._queue if team.n_given < len(batch)]:
            team = min(waiting, key=lambda team: team.seconds // self._seconds_per_turn)
            self._report(team)
            part = batch[team.n_given : team.n_given + self._size_of_turn(team, len(batch))]
            team.fit(part, partial(self._report, team))

    def _size_of_turn(self, team: Team, most: int) -> int:
        if math.isinf(self._seconds_per_turn):
            return most
        growth = min(_MOST_GROWTH, self._seconds_per_turn / (team.seconds or math.inf))
        return max(1, int(growth * team.n_given / self._n_workers)) * self._n_workers

    def _counts(self) -> dict[Run, int]:
        return {run: len(fits) for team in self._teams for run, fits in team.finished().items()}

    def _common_count(self, n_before: int) -> int:
        """How much of the batch in hand to keep. Runs that are far behind are left out."""
        found = {run: fits for team in self._teams for run, fits in team.finished().items()}
        # A run that only fails does so quickly, and sets no pace.
        working = {
            run: len(fits)
            for run, fits in found.items()
            if run.ledger.fitted.any() or any(fit.error is None for fit in fits)
        }
        least = _LEAST_SHARE_FINISHED * (n_before + max(working.values(), default=0))
        count = min((n for n in working.values() if n_before + n >= least), default=0)
        if not n_before + count:
            errors = (f"{run.name} failed: {fits[0].error}" for run, fits in found.items() if fits)
            raise Stopped("; ".join(["anything had finished", *islice(errors, 1)]))
        for run, fits in found.items():
            run.is_left_out = len(fits) < count
        return count

    def _settle(self, fitted: Sequence[Resample], record: Record, is_extra: bool) -> None:
        if not fitted:
            return
        if baseline := self._baseline:
            baseline.expect(len(fitted), is_extra)
            baseline.fit(fitted, lambda: None)
        for team in filter(None, [*self._teams, baseline]):
            found = team.finished().items()
            kept = {run: fits[: len(fitted)] for run, fits in found if not run.is_left_out}
            team.settle(kept, record, is_extra)

    def _report(self, team: Team) -> None:
        if self._progress is not None:
            count = self._method.plan.expected_count
            total = count and (count + self._method.n_extras) * len(team.runs)
            self._progress(team.name, team.n_fits, total)


def _likely_cost(team: Team) -> int:
    return max(likely_cost(run.job.model.estimator) for run in team.runs if run.job)
