"""Resamples of a linear model's coefficients."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.inference.influence import Jackknife
from tenfold.inference.replicates import Replicates
from tenfold.models import linear
from tenfold.resampling.drawing import Drawing
from tenfold.tasks.probes import Probes

_ROWS_PER_BATCH, _LEAST_PER_BATCH, _MOST_PER_BATCH = 4_000_000, 4, 256
_JACKKNIFE_SETS = 200
# A column that differs from its usual value in more rows than this is in every resample.
_RARE = 30


def by_pairs(
    probes: Probes,
    whole: Floats,
    drawing: Drawing,
    n_resamples: int,
    matrix: Floats,
    is_sparse: bool,
    method: str,
) -> list[Replicates]:
    """A coefficient is undefined where its column is constant, though a lasso just drops it."""
    size = int(np.clip(_ROWS_PER_BATCH // drawing.n_rows, _LEAST_PER_BATCH, _MOST_PER_BATCH))
    is_unusual = matrix != np.median(matrix, axis=0)
    rare = np.flatnonzero((is_unusual.sum(axis=0) <= _RARE) & (not is_sparse))
    if drawing.groups is not None or drawing.blocks:
        rare = np.flatnonzero((is_unusual.mean(axis=0) < 0.5) & (not is_sparse))

    def fit(training_sets: Sequence[Ints]) -> Floats:
        found = probes.fit(training_sets)
        for own, rows in zip(found, training_sets, strict=True):
            own[:, 1 + rare[_is_constant(narrow[rows])]] = np.nan
        return found.reshape(len(found), -1)

    narrow = np.ascontiguousarray(matrix[:, rare])
    shares = drawing.shares(n_resamples, size * drawing.n_rows)
    values = np.vstack([fit(drawing.rows(drawing.drawn(share))) for share in shares])
    found = [
        Replicates(v, own, drawing) for v, own in zip(whole.ravel().tolist(), values.T, strict=True)
    ]
    if method in ("percentile", "basic") or drawing.blocks or (is_sparse and method == "widened"):
        return found
    jackknife = Jackknife(drawing, np.arange(drawing.units.count), _JACKKNIFE_SETS)
    rows = jackknife.rows()
    without = np.vstack([fit(list(islice(rows, size))) for _ in range(0, jackknife.count, size)])
    with np.errstate(all="ignore"):
        return [
            replace(one, moments=jackknife.moments(w))
            for one, w in zip(found, without.T, strict=True)
        ]


def _is_constant(columns: Floats) -> Mask:
    return (columns == columns[0]).all(axis=0)


def check_fixed(draw: str, estimator: Any, drawing: Drawing, method: str) -> None:
    if not linear.is_least_squares(estimator, with_intercept=True):
        raise InputError(f"draw={draw!r} is for least squares with an intercept; use 'pairs'.")
    if method == "bca":
        raise InputError(f"draw={draw!r} has no 'bca' interval; use 'percentile' or 'basic'.")
    if draw == "wild" and (drawing.blocks or drawing.units.strata is not None):
        raise InputError("draw='wild' takes groups, but no strata or blocks; use 'pairs'.")
    if draw == "residual" and (
        drawing.groups is not None or drawing.blocks or drawing.units.strata is not None
    ):
        raise InputError(
            "draw='residual' takes the errors to be independent and alike; use 'pairs'."
        )


def error_series(data: Dataset, whole: Floats) -> list[Floats]:
    """The errors, alone and times each column, which are what move the coefficients."""
    values, target = data.X @ whole[:, 1:].T + whole[:, 0], np.asarray(data.target)
    if data.n_classes:
        predicted = values[:, 0] > 0 if len(whole) == 1 else values.argmax(axis=1) == 1
        errors = (target == 1) - predicted.astype(np.float64)
    else:
        errors = target - values[:, 0]
    return [errors, *(errors * column for column in (data.X - data.X.mean(axis=0)).T)]
