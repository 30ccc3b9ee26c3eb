"""A study's trials, run a round of all schemes at a time."""

from collections.abc import Sequence

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.errors import FitError
from tenfold.core.study import Sampling
from tenfold.resampling.rivals import LEAVE_ONE_OUT, TEN_FOLD
from tenfold.resampling.schemes import choose_splitter
from tenfold.tasks.feeding import Progress
from tenfold.tasks.study_samples import sampler
from tenfold.tasks.study_trials import NoTrial, Subject, TooSlow, Trial

_MINUTE = 60.0


class Rounds:
    """For each scheme, `on_table` has a trial for each seed and `on_samples` one by each sample.

    `failures` has the first reason why a scheme lacks a trial, and `truths` a row for each sample.
    """

    def __init__(
        self, subject: Subject, names: Sequence[str], progress: Progress | None, is_patient: bool
    ) -> None:
        self.subject = subject
        self.schemes = {n: s for n, s in subject.schemes.items() if n in names}
        self.on_table: dict[str, list[Trial]] = {name: [] for name in names}
        self.on_samples: dict[str, dict[int, Trial]] = {}
        self.failures: dict[str, str] = {}
        self.sampling: Sampling | None = None
        self.truths: Floats = np.empty((0, len(subject.models)))
        self.why_no_truth: str | None = None
        self._seed = subject.options.random_state or 0
        self._progress = progress or (lambda *_: None)
        self._is_patient = is_patient

    def run_on_table(self, n_seeds: int) -> None:
        trials = self.on_table
        # Leave-one-out draws nothing, so other seeds would only repeat it.
        turns = [(at, n) for at in range(n_seeds) for n in trials if not at or n != LEAVE_ONE_OUT]
        for done, (at, name) in enumerate(turns):
            self._progress("whole table", done, len(turns))
            try:
                if name in trials:
                    trials[name].append(self._trial(self.subject, name, at, 1))
            except NoTrial as reason:
                if name == TEN_FOLD:
                    raise FitError(f"10-fold gave no estimate, because {reason}.") from reason
                self.failures[name] = str(reason)
                del trials[name]
        self._progress("whole table", len(turns), len(turns))

    def run_on_samples(self, metric: str, n_samples: int, size: int | None) -> None:
        data = self.subject.data
        try:
            splitter, _ = choose_splitter(sampler(data, metric, n_samples, size), data, self._seed)
            pairs = list(splitter.split(data.X, data.y, data.groups))
            self._progress("samples", 0, len(pairs))
            self.truths = self.subject.trial(pairs, self._seed).scores.T
        except NoTrial as reason:
            self.why_no_truth = str(reason)
            return
        sizes = (round(np.mean([len(pair[side]) for pair in pairs])) for side in (0, 1))
        self.sampling = Sampling(len(pairs), *sizes)
        trials = self.on_samples = {name: {} for name in self.on_table}
        for at, (rows, _) in enumerate(pairs):
            sample = self.subject.sample(rows)
            for name in list(trials):
                try:
                    trials[name][at] = self._trial(sample, name, at, len(pairs))
                except NoTrial as reason:
                    self.failures.setdefault(name, str(reason))
                    if isinstance(reason, TooSlow):
                        del trials[name]
            self._progress("samples", at + 1, len(pairs))

    def _trial(self, subject: Subject, name: str, at: int, n_runs: int) -> Trial:
        """The first of `n_runs` shows whether there is time for them all."""
        is_watched = name == LEAVE_ONE_OUT and not (at or self._is_patient)
        scheme, seed = subject.schemes[name], (self._seed + at) % 2**32
        return subject.trial(scheme, seed, _MINUTE / n_runs if is_watched else None)
