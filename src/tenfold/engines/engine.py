"""Candidates on the same resamples: shared work in threads, and `refit` for what that declines."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.refit import Job, refit
from tenfold.engines.table import Declined
from tenfold.engines.work import Tick, Work, ignore
from tenfold.engines.workers import FitAll, Task, Workers

# Work that declines this many resamples from the start is not asked again.
_DECLINES_TO_GIVE_UP = 2

# For each candidate, an entry for each resample. It stays None where an earlier fit covers that.
_Slots = dict[int, list[Fit | Declined | None]]


class Engine(Protocol):
    def run(
        self, batch: Sequence[Resample], which: Sequence[int] | None = None, tick: Tick = ignore
    ) -> list[list[Fit]]:
        """For each candidate, or each of `which`, a fit for each resample."""


@dataclass
class Group:
    """Candidates that are fitted together, by `work`; and what that leaves, in a worker.

    There they share `fit_all`, or else each is refitted on its own, for the reason `why`.
    """

    candidates: Sequence[int]
    work: Work | None = None
    fit_all: FitAll | None = None
    why: str | None = None
    has_solved: bool = False
    n_declined: int = 0


class GroupedEngine:
    def __init__(self, jobs: Sequence[Job], groups: Sequence[Group], n_jobs: int | None) -> None:
        self.groups = groups
        self._jobs = jobs
        self._workers = Workers(n_jobs)

    def run(
        self, batch: Sequence[Resample], which: Sequence[int] | None = None, tick: Tick = ignore
    ) -> list[list[Fit]]:
        which = range(len(self._jobs)) if which is None else which
        slots: _Slots = {candidate: [None] * len(batch) for candidate in which}
        # The place in the batch, the candidates and the way to fit them, for each worker's task.
        rest: list[tuple[int, list[int], FitAll]] = []
        for group in self.groups:
            if not (asked := [c for c in group.candidates if c in slots]):
                continue
            if group.fit_all is None:
                rest += [(at, [c], refit) for c, at in self._share(group, batch, slots, tick)]
            elif group.work is None:
                rest += [(place, asked, group.fit_all) for place in range(len(batch))]
            else:
                left = defaultdict[int, list[int]](list)
                for candidate, place in self._share(group, batch, slots, tick):
                    left[place].append(candidate)
                    slots[candidate][place] = None
                rest += [(place, some, group.fit_all) for place, some in left.items()]
        rest.sort(key=lambda task: task[0])
        tasks = [Task(how, [self._jobs[c] for c in asked], batch[at]) for at, asked, how in rest]
        with closing(self._workers.run(tasks)) as results:
            for (place, asked, _), fits in zip(rest, results, strict=True):
                for candidate, fit in zip(asked, fits, strict=True):
                    if (why := slots[candidate][place]) is not None:
                        fit = replace(fit, why_refit=str(why))
                    slots[candidate][place] = fit
                    tick([(candidate, place, fit)])
        return [[fit for fit in slots[c] if isinstance(fit, Fit)] for c in which]

    @staticmethod
    def _share(
        group: Group, batch: Sequence[Resample], slots: _Slots, tick: Tick
    ) -> list[tuple[int, int]]:
        """Fill the group's slots. Returns the candidate and place of each that was declined."""
        members, declined = group.candidates, list[tuple[int, int]]()
        own = [member for member, candidate in enumerate(members) if candidate in slots]
        if group.work is not None:
            with closing(group.work.run(batch, own)) as parts:
                for outcomes in parts:
                    solved = []
                    for member, place, outcome in outcomes:
                        slots[members[member]][place] = outcome
                        if isinstance(outcome, Declined):
                            declined.append((members[member], place))
                        else:
                            solved.append((members[member], place, outcome))
                    tick(solved)
                    group.has_solved |= bool(solved)
                    group.n_declined += not solved and len(outcomes) >= len(own)
                    if not group.has_solved and group.n_declined == _DECLINES_TO_GIVE_UP:
                        group.work, group.why = None, str(outcomes[0][2])
                        break
        if group.work is not None:
            return declined
        for member in own:
            slots[members[member]] = [Declined(group.why)] * len(batch)
        return [(members[member], place) for member in own for place in range(len(batch))]
