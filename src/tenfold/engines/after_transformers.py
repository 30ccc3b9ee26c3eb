"""Fast solvers behind transformers that cannot be shared. scikit-learn refits those."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from tenfold.core.arrays import Array, Ints, take_rows
from tenfold.core.dataset import Dataset
from tenfold.core.errors import one_line
from tenfold.core.predictions import Fit, Kept, Model
from tenfold.core.resample import Resample
from tenfold.engines.engine import Engine
from tenfold.engines.feature_names import kept_by, names_out
from tenfold.engines.refit import Job
from tenfold.engines.stage import numeric_matrix
from tenfold.engines.table import Declined


def fit_after_transformers(
    start: Callable[[Sequence[Job]], Engine], n_steps: int, jobs: Sequence[Job], resample: Resample
) -> list[Fit]:
    """Fit the `n_steps` that these pipelines have in common once, and `start` on the rest."""
    first, train = jobs[0], resample.train
    head, transformed = first.fit_head(n_steps, train)
    row_sets = [resample.test, train] if first.request.on_train else [resample.test]
    queries = [head.transform(first.features(rows, train)) for rows in row_sets]
    # In table order, so that a tie between rows is settled as it is without transformers.
    order = np.argsort(train, kind="stable")
    rows = np.concatenate([train[order], *row_sets])
    try:
        matrix = _stacked([transformed, *queries], [train, *row_sets], order)
    except Declined as reason:
        fits = [
            _refit_tail(job, n_steps, train, transformed, row_sets, queries, str(reason))
            for job in jobs
        ]
    else:
        data, request = first.data, replace(first.request, on_train=False, joins_left_out=False)
        target = np.asarray(data.target)[rows]
        stacked = Dataset(matrix, take_rows(data.y, rows), target, data.classes)
        tails = [Job(_tail(job, n_steps, rows), stacked, request) for job in jobs]
        # A forest draws rows by their place in the training set, so that keeps its order.
        alone = Resample(len(rows), np.arange(len(train), len(rows)), np.argsort(order))
        fits = [_in_table(fit, rows, len(row_sets[0])) for (fit,) in start(tails).run([alone])]
    if not first.request.kept_features:
        return fits
    names, by_head = names_out(head, np.shape(transformed)[1]), kept_by(head)
    return [
        replace(fit, kept=Kept(names, fit.kept.places) if fit.kept else by_head) for fit in fits
    ]


def _stacked(blocks: Sequence[Any], row_sets: Sequence[Ints], order: Ints) -> Array:
    """One table of the training rows, in this order, and then the rows to predict."""
    matrices, dtypes = zip(*map(numeric_matrix, blocks), strict=True)
    shapes = [(len(rows), matrices[0].shape[1]) for rows in row_sets]
    if len(set(dtypes)) > 1 or [matrix.shape for matrix in matrices] != shapes:
        raise Declined("the transformers change the shape of the table")
    return np.vstack([matrices[0][order], *matrices[1:]], dtype=dtypes[0], casting="unsafe")


def _tail(job: Job, n_steps: int, rows: Ints) -> Model:
    tail = job.model.estimator[n_steps:]
    params = job.params(rows).items()
    return Model(tail, {k: v for k, v in params if k.partition("__")[0] in tail.named_steps})


def _in_table(fit: Fit, rows: Ints, n_test: int) -> Fit:
    if fit.test is None:
        return fit
    solved = replace(fit.test, rows=rows[fit.test.rows])
    on_train = solved.part(slice(n_test, None)) if len(solved.rows) > n_test else None
    return replace(fit, test=solved.part(slice(n_test)), train=on_train)


def _refit_tail(
    job: Job,
    n_steps: int,
    train: Ints,
    transformed: Any,
    row_sets: Sequence[Ints],
    queries: Sequence[Any],
    why: str,
) -> Fit:
    tail = _tail(job, n_steps, train)
    try:
        y = take_rows(job.data.y, train)
        fitted = clone(tail.estimator).fit(transformed, y, **tail.fit_params)
        test, *others = (job.predict(fitted, *pair) for pair in zip(queries, row_sets, strict=True))
    except Exception as error:
        return Fit("refit", 0.0, error=one_line(error), why_refit=why)
    return Fit("refit", 0.0, test, next(iter(others), None), why_refit=why, kept=kept_by(fitted))
