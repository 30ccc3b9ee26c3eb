"""A fast solver behind transformers that cannot be shared. scikit-learn refits those."""

from dataclasses import replace
from typing import Any

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.predictions import Fit, Predictions
from tenfold.core.resample import Resample
from tenfold.engines.refit import Job
from tenfold.engines.shared_work import SharedWork
from tenfold.engines.solver import Solver
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined, Table, target_and_classes


def fit_after_transformers(family: type[Solver], job: Job, resample: Resample) -> Fit:
    """Refit a pipeline's transformers with scikit-learn, and give the result to a fast solver."""
    train = resample.train
    pipeline = job.unfitted(train)
    head, (final_name, final) = pipeline[:-1], pipeline.steps[-1]
    X, y, params = job.training_set(train)
    weights = params.pop(f"{final_name}__sample_weight", None)
    transformed = head.fit_transform(X, y, **params)
    row_sets = [resample.test, train] if job.request.on_train else [resample.test]
    queries = [head.transform(job.features(rows, train)) for rows in row_sets]

    why = None
    try:
        found = _solve_alone(family, final, job, train, transformed, weights, row_sets, queries)
    except Declined as reason:
        why = str(reason)
        final.fit(transformed, y, **({} if weights is None else {"sample_weight": weights}))
        found = [job.predict(final, *pair) for pair in zip(queries, row_sets, strict=True)]
    on_train = found[1] if job.request.on_train else None
    return Fit("refit" if why else family.name, 0.0, found[0], on_train, why_refit=why)


def _solve_alone(
    family: type[Solver],
    estimator: Any,
    job: Job,
    train: Ints,
    transformed: Any,
    weights: Any,
    row_sets: list[Ints],
    queries: list[Any],
) -> list[Predictions]:
    """Solve on a table made of this resample's training rows, followed by the rows to predict."""
    blocks = [Stage([], block) for block in (transformed, *queries)]
    if len({(block.matrix.shape[1], block.single) for block in blocks}) > 1 or [
        len(block.matrix) for block in blocks
    ] != [len(rows) for rows in (train, *row_sets)]:
        raise Declined("the transformers change the shape of the table")
    # In table order, so that a tie between rows is settled as it is without transformers.
    order = np.argsort(train, kind="stable")
    matrix = np.vstack([blocks[0].matrix[order], *(block.matrix for block in blocks[1:])])
    rows = np.concatenate([train[order], *row_sets])
    if weights is not None:
        weights = np.pad(np.asarray(weights, dtype=np.float64)[order], (0, len(rows) - len(train)))

    target, classes = target_and_classes(job.data)
    table = Table(matrix, blocks[0].single, target[rows], classes)
    request = replace(job.request, on_train=False)
    work = SharedWork(family, estimator, Stage([], matrix), table, weights, request, n_threads=1)
    # A forest draws rows by their place in the training set, so that keeps its order.
    alone = Resample(len(rows), np.arange(len(train), len(rows)), np.argsort(order))
    solved = work.fit(alone, family.draw_seed(estimator)).test
    assert solved is not None
    solved, n_test = replace(solved, rows=rows[len(train) :]), len(row_sets[0])
    return [solved.part(slice(n_test)), solved.part(slice(n_test, None))]
