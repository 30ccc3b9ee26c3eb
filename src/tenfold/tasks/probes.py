"""A linear model's coefficients, read from its predictions on rows that are made for the purpose.

So they come from any engine, and are in the columns' own units whatever the model scales.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import FitError, InputError
from tenfold.core.predictions import Fit, Model, Request, Response
from tenfold.core.resample import Resample
from tenfold.engines.choose import choose_engine, refit_engine
from tenfold.engines.refit import Job
from tenfold.engines.site import Site
from tenfold.engines.work import Done, Tick, ignore
from tenfold.engines.workers import WORKER_DIED

# Of the predictions' size: what rounding makes of a zero slope, and how far off a line is on it.
_ZERO, _OFF_THE_LINE = 1e-12, 1e-5
_ROWS_CHECKED = 200


class Probes:
    """The first is at the columns' means, and each other one a step from there along one column."""

    def __init__(self, estimator: Any, data: Dataset, engine: str, site: Site) -> None:
        self._data, matrix, (n_rows, n_columns) = data, data.X, data.X.shape
        self._centre, self._steps = matrix.mean(axis=0), matrix.std(axis=0)
        self._steps[np.ptp(matrix, axis=0) == 0] = 1
        probes = self._centre + np.vstack([np.zeros(n_columns), np.diag(self._steps)])
        self._steps = probes[1:].diagonal() - self._centre
        # A probe is never trained on, so any row's target and group will do for it.
        rows = np.pad(np.arange(n_rows), (0, len(probes)))
        table = replace(
            data,
            X=np.vstack([matrix, probes]),
            y=np.asarray(data.y)[rows],
            target=np.asarray(data.target)[rows],
            groups=None if data.groups is None else data.groups[rows],
        )
        self._rows = np.arange(n_rows, len(rows))
        self._response: Response = "decision_function" if data.n_classes else "predict"
        if not hasattr(estimator, self._response):
            raise InputError("The model is not linear: it has no decision_function.")
        request = Request(frozenset([self._response]))
        job = Job(Model(estimator), table, request, guards_inner_splits=True)
        recipe = refit_engine if engine == "refit" else choose_engine
        self._engine = cache(site.host(partial(recipe, [job])))
        self.n_outputs = data.n_classes if data.n_classes > 2 else 1
        self.engines, self.errors = Counter[str](), Counter[str]()
        self.warnings = Counter[type[Warning]]()

    def on_all_rows(self) -> Floats:
        """As one of `fit`. Raises unless the model fits, and is linear on the table's rows."""
        n_rows = self._data.n_rows
        checked = np.arange(0, n_rows, max(1, n_rows // _ROWS_CHECKED))
        (fit,) = self._run([np.arange(n_rows)], np.concatenate([self._rows, checked]))
        if fit.test is None:
            raise FitError(f"The model failed on all rows: {fit.error}")
        found, values = self._read(fit), fit.test.responses[self._response][len(self._rows) :]
        values = values.reshape(len(checked), -1)
        on_line = self._data.X[checked] @ found[:, 1:].T + found[:, 0]
        slack = _OFF_THE_LINE * np.ptp(values) + _ZERO * len(self._rows) * np.abs(values).max()
        if not np.abs(on_line - values).max() <= slack:
            raise InputError(
                "The model is not linear in the columns of X, so it has no coefficients."
            )
        return found

    def fit(self, training_sets: Iterable[Ints], take: Callable[[int, Floats], None]) -> None:
        """`take` gets each fit's place and, by output, its intercept and slopes, or NaN."""

        def tick(done: Done) -> None:
            for _, place, fit in done:
                take(place, self._read(fit))

        self._run(training_sets, self._rows, tick)

    def _run(self, training_sets: Iterable[Ints], tested: Ints, tick: Tick = ignore) -> list[Fit]:
        batch = [Resample(self._rows[-1] + 1, tested, rows) for rows in training_sets]
        (fits,) = self._engine().run(batch, [0], tick)
        if any(fit.error == WORKER_DIED for fit in fits):
            raise FitError(f"The model failed: {WORKER_DIED}.")
        return fits

    def _read(self, fit: Fit) -> Floats:
        self.engines[fit.engine] += 1
        self.warnings.update({type(warning) for warning in fit.warnings})
        failed = np.full((self.n_outputs, len(self._rows)), np.nan)
        if fit.test is None or (
            fit.test.seen is not None and len(fit.test.seen) < self._data.n_classes
        ):
            self.errors[fit.error or "a class was not drawn"] += 1
            return failed
        values = fit.test.responses[self._response][: len(self._rows)].astype(np.float64)
        if values.size != failed.size:
            raise InputError("The model does not have one linear score for each class.")
        at_centre, *_ = values = values.reshape(len(self._rows), self.n_outputs)
        rises = values[1:] - at_centre
        rises[np.abs(rises) <= _ZERO * np.abs(values).max()] = 0
        slopes = rises.T / self._steps
        return np.column_stack([at_centre - slopes @ self._centre, slopes])
