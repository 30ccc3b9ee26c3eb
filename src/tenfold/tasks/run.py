"""Fits come in by the batch, and are folded into each model's ledger."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from operator import truth
from typing import Any, cast

from tenfold.core.compiling import working_time
from tenfold.core.errands import stop_if_abandoned
from tenfold.core.errors import first_line, recorded_warnings
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.engine import Engine
from tenfold.engines.refit import Job
from tenfold.engines.work import Done
from tenfold.engines.workers import WORKER_DIED
from tenfold.inference.ledger import Ledger
from tenfold.tasks.kept_features import FeatureTally

Record = Callable[[Ledger, Sequence[Fit]], None]

_LEAST_SECONDS = 1e-9


class Run:
    """One model's ledger, and what befell its fits. `job` is None for the baseline."""

    def __init__(
        self, name: str, estimator: Any, job: Job | None, ledger: Ledger, threshold: float | None
    ) -> None:
        self.name = name
        self.estimator = estimator
        self.job = job
        self.ledger = ledger
        self.scoring = ledger.scoring
        self.seconds = 0.0
        self.engines = Counter[str]()
        self.errors = Counter[str]()
        self.refit_reasons = Counter[str]()
        # For each kind of warning, how many fits gave it, and the first line of the first one.
        self.warning_counts = Counter[type[Warning]]()
        self.warning_texts: dict[type[Warning], str] = {}
        self.features = FeatureTally()
        # The run stopped when it had finished too few resamples to be set beside the others.
        self.is_left_out = False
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
        if WORKER_DIED in self.errors:
            # Its few fits before that would cut the others' comparison down to as few.
            return WORKER_DIED
        return self.errors.most_common(1)[0][0] if self.ledger.is_void else None

    def at_threshold(self, fits: Sequence[Fit]) -> Sequence[Fit]:
        if (threshold := self._threshold) is None:
            return fits
        return [
            replace(fit, test=fit.test and self.scoring.at_threshold(fit.test, threshold))
            for fit in fits
        ]

    def take(self, fits: Sequence[Fit], record: Record, is_extra: bool) -> None:
        for fit in fits:
            self._log(fit)
            if fit.kept is not None and not is_extra:
                self.features.add(fit.kept)
        with self.logging_warnings():
            record(self.ledger, self.at_threshold(fits))

    @contextmanager
    def logging_warnings(self) -> Iterator[None]:
        with recorded_warnings() as caught:
            yield
        self._log_warnings(caught)

    def _log(self, fit: Fit) -> None:
        self.engines[fit.engine] += 1
        if fit.error is not None:
            self.errors[fit.error] += 1
        if fit.why_refit is not None:
            self.refit_reasons[fit.why_refit] += 1
        if fit.warnings:
            self._log_warnings(fit.warnings)

    def _log_warnings(self, raised: Sequence[Warning]) -> None:
        for kind, warning in {type(warning): warning for warning in raised}.items():
            self.warning_counts[kind] += 1
            self.warning_texts.setdefault(kind, first_line(warning))


class Team:
    """Runs that have one engine, and so can share work: a lone model, or a search's candidates.

    The fits on a batch wait in slots until every team has had its turn, or the run stops.
    """

    def __init__(self, name: str, runs: Sequence[Run], start: Callable[[], Engine]) -> None:
        self.name = name
        self.runs = runs
        self.n_fits = 0
        # On the batch in hand: how many resamples it has been given, and the time that they took.
        self.n_given, self.seconds = 0, 0.0
        self._start = start
        self._slots: dict[int, list[Fit | None]] = {}

    def use_engine_of(self, other: "Team") -> None:
        """Its jobs must be the same as ours."""
        if other is not self:
            self._start = lambda: other._engine

    def fits(self, run: Run, batch: Sequence[Resample]) -> Sequence[Fit]:
        """Off the record."""
        return run.at_threshold(self._engine.run(batch, [self.runs.index(run)])[0])

    def expect(self, n_resamples: int, is_extra: bool) -> None:
        """A run that has failed on the plan's resamples is spared the extra ones."""
        which = [at for at, run in enumerate(self.runs) if not (is_extra and run.error)]
        self._slots = {at: [None] * n_resamples for at in which}
        self.n_given, self.seconds = 0, 0.0

    def fit(self, resamples: Sequence[Resample], report: Callable[[], None]) -> None:
        """The next part of the batch. It may be left behind, so it writes to no ledger."""
        slots, first, before, started = self._slots, self.n_given, self.seconds, working_time()

        def tick(done: Done) -> None:
            stop_if_abandoned()
            for at, place, fit in done:
                slots[at][first + place] = fit
            self.n_fits += len(done)
            self.seconds = before + working_time() - started
            report()

        self.n_given += len(resamples)
        found = self._engine.run(resamples, list(slots), tick) if slots else []
        for own, fits in zip(slots.values(), found, strict=True):
            own[first : self.n_given] = fits
        self.seconds = before + working_time() - started

    def finished(self) -> dict[Run, list[Fit]]:
        """Each run's fits up to the first unfinished one, as the quick ones are no fair sample."""
        return {
            self.runs[at]: cast(list[Fit], list(takewhile(truth, own)))
            for at, own in self._slots.items()
        }

    def settle(self, found: Mapping[Run, Sequence[Fit]], record: Record, is_extra: bool) -> None:
        """Fold these of the finished fits into their ledgers, and drop the rest."""
        started, self._slots = working_time(), {}
        for run, fits in found.items():
            run.take(fits, record, is_extra)
        # Fits overlap in time, so each run has its share of the time that passed.
        costs = [sum(fit.seconds for fit in fits) + _LEAST_SECONDS for fits in found.values()]
        rate = (self.seconds + working_time() - started) / (sum(costs) or 1)
        for run, cost in zip(found, costs, strict=True):
            run.seconds += rate * cost

    @cached_property
    def _engine(self) -> Engine:
        return self._start()
