"""From a resample to the fold that a solver sees, and from its responses to fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Ints
from tenfold.core.predictions import Fit, Predictions
from tenfold.core.resample import Resample
from tenfold.engines.solver import Responses, Unfinished
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined, Fold, Table
from tenfold.engines.work import Finals

_UNFINISHED = "The fit did not converge within max_iter. Raise that, or the penalty."


@dataclass(frozen=True)
class Folds:
    finals: Finals
    stage: Stage
    table: Table

    def behind(self, stage: Stage) -> "Folds":
        """With other columns for the same rows."""
        return Folds(self.finals, stage, replace(self.table, matrix=stage.matrix))

    def whole(self) -> Fold:
        return self.view(Resample(len(self.table.target), np.empty(0, dtype=np.intp)))

    def view(self, resample: Resample, seed: int = 0) -> Fold:
        table, counts = self.table, resample.counts()
        class_counts = table.class_sizes
        if len(table.classes) and resample.drawn is not None:
            class_counts = np.bincount(table.target[resample.drawn], minlength=len(table.classes))
        elif len(table.classes):
            held_out = np.bincount(table.target[resample.test], minlength=len(table.classes))
            class_counts = class_counts - held_out
        rows: Ints = resample.test
        if self.finals.request.on_train:
            rows = np.concatenate([rows, resample.train])
        columns = self.stage.learn(counts)
        return Fold(resample, counts, class_counts, rows, self.finals.weights, columns, seed)

    def fit(
        self,
        resample: Resample,
        n_fits: int,
        solve: Callable[[Fold], Sequence[Responses | Declined]],
        seed: int = 0,
    ) -> Sequence[Fit | Declined]:
        started = perf_counter()
        try:
            answers = solve(fold := self.view(resample, seed))
        except Declined as reason:
            return [reason.with_traceback(None)] * n_fits
        seconds = (perf_counter() - started) / n_fits
        return [a if isinstance(a, Declined) else self._as_fit(fold, a, seconds) for a in answers]

    def _as_fit(self, fold: Fold, responses: Responses, seconds: float) -> Fit:
        request, seen = self.finals.request, fold.seen if len(self.table.classes) else None
        test = Predictions(fold.rows, seen, {name: responses[name] for name in request.responses})
        train = None
        if request.on_train:
            n_test = len(fold.resample.test)
            test, train = test.part(slice(n_test)), test.part(slice(n_test, None))
        raised = (ConvergenceWarning(_UNFINISHED),) if type(responses) is Unfinished else ()
        return Fit(self.finals.family.name, seconds, test, train, warnings=raised)
