"""Nadeau and Bengio's conservative z: how far two halves of the table disagree on the score."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.resample import Resample
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, mean_of_defined
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method
from tenfold.inference.spread import Spread
from tenfold.resampling.plan import Plan
from tenfold.resampling.schemes import Scheme

_HALVINGS = 10
_MOST_TEST_SHARE = 0.35


class ConservativeZ(Method):
    """Each half gets as many random splits as the plan has resamples, of the same test size."""

    kinds = ("splits",)
    builds_on_every_fit = True
    scheme = Scheme("split", resamples=15)

    def __init__(self, name: str | None, plan: Plan) -> None:
        super().__init__(name, plan)
        data = plan.data
        self._units = np.arange(data.n_rows) if data.groups is None else data.groups
        if self._test_share > _MOST_TEST_SHARE or self._units.max() < 3:
            raise InputError(
                "conservative-z splits each half of the table, so it needs four or more rows or "
                "groups, and test sets of at most a third of them."
            )

    @property
    def _test_share(self) -> float:
        return float(np.mean(self.plan.n_test)) / self.plan.data.n_rows

    @property
    def n_extras(self) -> int:
        return 2 * _HALVINGS * (self.plan.expected_count or len(self.plan.n_test))

    def extras(self) -> Iterator[Resample]:
        # Not stratified, so that the halves also differ in their shares of the classes.
        rng = np.random.default_rng([self.plan.seed, _HALVINGS])
        n_units = self._units.max() + 1
        n_half = n_units // 2
        n_tested = np.clip(round(self._test_share * n_units), 1, n_half - 1)
        for _ in range(_HALVINGS):
            for half in rng.permutation(n_units)[: 2 * n_half].reshape(2, n_half):
                for _ in self.plan.n_test:
                    sides = np.zeros(n_units, dtype=np.int8)
                    sides[half] = 1
                    sides[rng.choice(half, n_tested, replace=False)] = 2
                    train, test = (np.flatnonzero(sides[self._units] == side) for side in (1, 2))
                    yield Resample(len(self._units), test, train)

    def complete(self, evidence: Evidence, ledger: Ledger, name: str) -> Evidence:
        tally, form = ledger.series["extra"], ledger.scoring.of_totals(name)
        halves = np.full(2 * _HALVINGS, np.nan)
        if not evidence.is_pooled:
            halves[:] = list(map(mean_of_defined, tally.scores(name).reshape(len(halves), -1)))
        elif form and (totals := tally.totals(name)) is not None:
            sums = np.zeros((len(totals), len(halves), *totals.shape[2:]))
            places = np.flatnonzero(tally.fitted) // len(self.plan.n_test)
            np.add.at(sums.swapaxes(0, 1), places, totals.swapaxes(0, 1))
            halves = ledger.scoring.builtin[name].sign * form.score(sums, ledger.scoring.positive)
        return replace(evidence, extra=halves[::2] - halves[1::2])

    @classmethod
    def spread(cls, evidence: Evidence, design: Design) -> Spread | None:
        variance = mean_of_defined(evidence.extra**2) / 2
        return Spread("conservative-z", evidence.value, variance) if variance > 0 else None

    def words(self) -> str:
        return f"repeated within each of {_HALVINGS} pairs of random halves"
