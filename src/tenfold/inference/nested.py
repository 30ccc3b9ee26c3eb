"""Bates, Hastie and Tibshirani's nested cross-validation.

Each fold in turn stands for new data, and shows how far off a cross-validation of the rest is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.errors import InputError
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, mean_of_defined
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method
from tenfold.inference.row_variance import plain_variance
from tenfold.inference.spread import Spread
from tenfold.resampling.plan import Plan
from tenfold.resampling.schemes import Scheme

_NEEDS_FOLDS = "nested-cv needs three or more folds that test every row once, perhaps repeated."


class NestedCv(Method):
    """One fit without a pair of folds serves the inner cross-validation of both."""

    kinds = ("splits",)
    builds_on_every_fit = True
    # Stratified folds would agree with each other better than new data does.
    scheme = Scheme("kfold", folds=5, repeats=25, stratify=False)

    def __init__(self, name: str | None, plan: Plan) -> None:
        super().__init__(name, plan)
        self._tests: list[Ints] = []
        self._pairs: list[tuple[int, int]] = []
        self._start_of_pass = 0
        self._is_tested = np.zeros(plan.data.n_rows, dtype=bool)

    def to_fit(self, batch: Sequence[Resample]) -> Sequence[Resample]:
        for resample in batch:
            is_partition = resample.n_train + len(resample.test) == resample.n_rows
            if not is_partition or self._is_tested[resample.test].any():
                raise InputError(_NEEDS_FOLDS)
            self._is_tested[resample.test] = True
            self._tests.append(resample.test)
            if self._is_tested.all():
                folds = range(self._start_of_pass, len(self._tests))
                if len(folds) < 3:
                    raise InputError(_NEEDS_FOLDS)
                self._pairs += combinations(folds, 2)
                self._start_of_pass = folds.stop
                self._is_tested[:] = False
        return batch

    @property
    def n_extras(self) -> int:
        # Until a pass is complete, it is known only that there will be some.
        return len(self._pairs) or 1

    def extras(self) -> Iterator[Resample]:
        if self._is_tested.any():
            raise InputError(_NEEDS_FOLDS)
        for pair in self._pairs:
            left_out = Resample(
                self.plan.data.n_rows, np.concatenate([self._tests[k] for k in pair])
            )
            yield replace(left_out, drawn=left_out.train)

    def record_extras(self, ledger: Ledger, fits: Sequence[Fit]) -> None:
        tally = ledger.series["extra"]
        sizes = (len(self._tests[first]) for first, _ in self._pairs[len(tally.fitted) // 2 :])
        tally.add(
            [
                fit.test and fit.test.part(span)
                for fit, size in zip(fits, sizes, strict=False)
                for span in (slice(size), slice(size, None))
            ]
        )

    def complete(self, evidence: Evidence, ledger: Ledger, name: str) -> Evidence:
        # The score on one fold of a pair belongs to the inner cross-validation of the other.
        outer, scores = np.array(self._pairs)[:, ::-1].ravel(), ledger.series["extra"].scores(name)
        defined = ~np.isnan(scores)
        sums, counts = (
            np.bincount(outer[defined], weights, len(self._tests))
            for weights in (scores[defined], None)
        )
        return replace(evidence, extra=sums / np.where(counts, counts, np.nan) - evidence.scores)

    @classmethod
    def spread(cls, evidence: Evidence, design: Design) -> Spread | None:
        naive = plain_variance(evidence, design)
        if evidence.is_pooled or not naive or np.isnan(evidence.extra).all():
            return None
        folds = design.n_resamples / design.passes
        # A fold is itself a noisy stand-in for new data, with `folds` times the naive variance.
        squared_error = mean_of_defined(evidence.extra**2) - folds * naive
        variance = np.clip((folds - 1) / folds * squared_error, naive, folds * naive)
        # What the score lost with a second fold left out tells what it lost with the first.
        value = evidence.value - (folds - 2) / folds * mean_of_defined(evidence.extra)
        return Spread("nested-cv", value, float(variance))

    def words(self) -> str:
        return "with a cross-validation nested in each"
