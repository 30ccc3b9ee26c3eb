"""Resamples of a linear model's coefficients."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.dataset import Dataset
from tenfold.core.errands import Stopped
from tenfold.core.errors import InputError
from tenfold.inference.basis import Basis, Gaps
from tenfold.inference.harvest import Harvest
from tenfold.inference.influence import Jackknife
from tenfold.inference.replicates import Replicates
from tenfold.models import linear
from tenfold.resampling.drawing import Drawing
from tenfold.tasks.probes import Probes

_ROWS_PER_BATCH, _LEAST_PER_BATCH, _MOST_PER_BATCH = 4_000_000, 4, 256
_JACKKNIFE_SETS = 200
# In log-odds, for a step of a yes-or-no column or a standard deviation of any other.
_SEPARATED = 10


def by_pairs(
    probes: Probes,
    whole: Floats,
    drawing: Drawing,
    harvest: Harvest,
    basis: Basis | None,
    has_skew: bool,
) -> list[Replicates]:
    """With no penalty, and so a `basis`, a coefficient that a resample leaves open is NaN.

    After a stop, there may be no `moments` despite `has_skew`.
    """
    size = int(np.clip(_ROWS_PER_BATCH // drawing.n_rows, _LEAST_PER_BATCH, _MOST_PER_BATCH))
    gaps = None if basis is None else Gaps(basis, drawing)

    def fit(batches: Iterable[Sequence[Ints]], into: Harvest) -> None:
        def take(first: int, training_sets: Sequence[Ints], place: int, found: Floats) -> None:
            if gaps is not None:
                found[:, gaps.left_open(training_sets[place])] = np.nan
            into.put(first + place, found.reshape(1, -1))

        for number, training_sets in enumerate(batches):
            probes.fit(training_sets, partial(take, number * size, training_sets))

    shares = drawing.shares(harvest.n_resamples, size * drawing.n_rows)
    drawn = (drawing.rows(drawing.drawn(share)) for share in shares)
    found = around(whole, harvest.gather(partial(fit, drawn, harvest), whole.size), drawing)
    if not has_skew:
        return found
    jackknife = Jackknife(drawing, np.arange(drawing.units.count), _JACKKNIFE_SETS)
    rows, further = jackknife.rows(), Harvest(jackknife.count, None)
    batches = (list(islice(rows, size)) for _ in range(0, jackknife.count, size))
    without = np.empty((0, whole.size))
    with suppress(Stopped):
        without = further.gather(partial(fit, batches, further), whole.size)
    if len(without) < jackknife.count:
        return found
    with np.errstate(all="ignore"):
        moments = list(map(jackknife.moments, without.T))
    return [replace(one, moments=own) for one, own in zip(found, moments, strict=True)]


def around(whole: Floats, values: Floats, drawing: Drawing) -> list[Replicates]:
    pairs = zip(whole.ravel().tolist(), values.T, strict=True)
    return [Replicates(value, own, drawing) for value, own in pairs]


def separating(data: Dataset, whole: Floats) -> Mask:
    """The slopes that would be infinite but for a penalty, as where a level has no events."""
    matrix, target = data.X, np.asarray(data.target)
    is_top = matrix == matrix.max(axis=0)
    has_two_values = (is_top | (matrix == matrix.min(axis=0))).all(axis=0)
    steps = np.where(has_two_values, np.ptp(matrix, axis=0), matrix.std(axis=0))
    found = (np.abs(whole[:, 1:]) * steps > _SEPARATED).any(axis=0)
    for column in np.flatnonzero(has_two_values):
        cells = np.bincount(2 * target + is_top[:, column], minlength=2 * data.n_classes)
        found[column] |= not cells.all()
    return np.append(False, found)


def check_fixed(draw: str, estimator: Any, drawing: Drawing, method: str) -> None:
    if not (linear.is_least_squares(estimator) and linear.has_intercept(estimator)):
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
