"""Leave-one-out from the descent on all rows, with no pass over the table for most rows."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import repeat

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.logistic.curvature import Surface, with_every_class
from tenfold.engines.logistic.expansion import Expansion
from tenfold.engines.logistic.margins import Margins
from tenfold.engines.logistic.retrace import STEPS_RETRACED, Descent, Retracer
from tenfold.engines.logistic.views import Scaling
from tenfold.engines.table import Declined, LeftOut

# A descent without a row may be longer than the one with it, and must still end within max_iter.
_SAFE_SHARE_OF_STEPS = 0.8
# These bound the size of a Hessian, and of each row's product with it.
_MOST_COEFFICIENTS, _MOST_NUMBERS_PER_ROW = 1000, 20_000
# An expansion has a Hessian for each point tried.
_MOST_EXPANDED, _MOST_TRIALS = 128, 64
# On fewer rows, every fit must agree with scikit-learn's closely, and not only on average.
_MANY_ROWS = 3000
# An expansion's error in a decision value is up to half the square of the value's move.
_LONGEST_MOVE, _LONGEST_MOVE_IF_TIGHT = 0.03, 0.01
# Some descents magnify any error, so an expansion is first tried against a few real ones.
_N_CHECKS, _LEAST_CHECKS_SOLVED, _LARGEST_ERROR = 16, 6, 5e-5
# Half of what is promised for labels and the mean score.
_N_PROBES, _MOST_LABELS_CHANGED, _MOST_SCORE_CHANGED = 3, 0.0025, 0.0005


class LeftOutLabels:
    """Labels that the fit without the row would give too."""

    def __init__(self, retracer: Retracer, surface: Surface, balanced_from: Floats | None) -> None:
        n_outputs, size = _shape(surface)
        n_rows = len(surface.weights)
        if size > min(_MOST_COEFFICIENTS, n_rows) or size * n_outputs > _MOST_NUMBERS_PER_ROW:
            raise Declined("there are too many coefficients")
        self._has_intercept = surface.fit_intercept
        fit = _fit_all(retracer, surface)
        self._margins = Margins(surface, fit, retracer.penalty, retracer.tol, balanced_from)
        # Rounding decides where so long a descent stops, so retracing it would settle no label.
        is_long = fit.n_steps > STEPS_RETRACED and n_rows >= _MANY_ROWS
        self._margins.allows_play = is_long and _stops_agree(retracer, surface, fit)

    def solve(self, left_out: LeftOut) -> tuple[Ints, Mask]:
        if left_out.columns is not None and not self._has_intercept:
            raise Declined("no intercept takes up the change in the scaler's shift")
        return self._margins.labels(left_out)


class LeftOutValues:
    """Decision values, from descents that are retraced on an `Expansion`."""

    def __init__(self, retracer: Retracer, surface: Surface) -> None:
        (n_outputs, size), table = _shape(surface), surface.table
        if size > _MOST_EXPANDED or len(surface.weights) < _MANY_ROWS:
            raise Declined("there are too many coefficients, or too few rows")
        fit = _fit_all(retracer, surface, _MOST_TRIALS)
        tried = fit.trail[~np.isnan(fit.trail[:, 0]), :size]
        if len(tried) == _MOST_TRIALS:
            raise Declined("the descent is too long")
        points = np.vstack([np.zeros(size), tried]).reshape(len(tried) + 1, n_outputs, -1)
        points[..., :-1] *= surface.factor
        points[..., -1] += points[..., :-1] @ (table.origin - surface.shift)
        unit = np.ones(len(table.origin))
        design = replace(surface, shift=table.origin, factor=unit, fit_intercept=True)
        gradients, hessians = zip(*map(design.derivatives, points), strict=True)
        self._expansion = Expansion(
            retracer.places(n_outputs),
            points.ravel(),
            np.array([design.loss(point) for point in points]),
            np.sum(gradients, axis=1).ravel(),
            np.ravel(hessians),
            float(surface.weights.sum()),
        )
        self._retracer, self._surface, self._values = retracer, surface, fit.values
        self._check()

    def solve(self, left_out: LeftOut) -> tuple[Floats, Mask]:
        rows, columns = left_out.rows, left_out.columns
        scalings = (
            repeat(None) if columns is None else zip(columns.shift, columns.factor, strict=True)
        )
        return self._retrace(rows, scalings)

    def _check(self) -> None:
        surface = self._surface
        rows = _spaced_rows(surface, _N_CHECKS)
        values, is_solved = self._retrace(rows, repeat((surface.shift, surface.factor)))
        if is_solved.sum() < _LEAST_CHECKS_SOLVED:
            raise Declined("single rows sway the descent")
        for row, found in zip(rows[is_solved], values[is_solved], strict=True):
            real = _fit_all(self._retracer, _without(surface, row)).values[row]
            if np.abs(found - real).max() > _LARGEST_ERROR:
                raise Declined("the descent magnifies an expansion's error")

    def _retrace(self, rows: Ints, scalings: Iterable[Scaling]) -> tuple[Floats, Mask]:
        table = self._surface.table
        labels, weights = table.target[rows, None], self._surface.weights[rows, None]
        values, n_classes = np.full(self._values[rows].shape, np.nan), len(table.classes)
        for place, (row, scaling) in enumerate(zip(rows[:, None].copy(), scalings, strict=False)):
            with suppress(Declined):
                values[place] = self._retracer.fit(
                    labels[place], n_classes, weights[place], scaling, row, self._expansion
                ).values
        moves = np.ptp(with_every_class(values - self._values[rows]), axis=1)
        is_solved = moves <= (_LONGEST_MOVE_IF_TIGHT if self._retracer.is_tight else _LONGEST_MOVE)
        return np.nan_to_num(values), is_solved


def _shape(surface: Surface) -> tuple[int, int]:
    """The outputs, and the numbers in a point."""
    n_classes = len(surface.table.classes)
    n_outputs = 1 if n_classes == 2 else n_classes
    return n_outputs, n_outputs * (len(surface.shift) + 1)


def _fit_all(retracer: Retracer, surface: Surface, n_recorded: int = 0) -> Descent:
    table, scaling = surface.table, (surface.shift, surface.factor)
    rows, n_classes = np.arange(len(table.target)), len(table.classes)
    fit = retracer.fit(
        table.target, n_classes, surface.weights, scaling, rows, n_recorded=n_recorded
    )
    if fit.n_steps > _SAFE_SHARE_OF_STEPS * retracer.most_steps:
        raise Declined("the fit on all rows nears max_iter")
    return fit


def _spaced_rows(surface: Surface, count: int) -> Ints:
    weighted = np.flatnonzero(surface.weights)
    return weighted[(2 * np.arange(count) + 1) * len(weighted) // (2 * count)]


def _without(surface: Surface, row: int) -> Surface:
    weights = surface.weights.copy()
    weights[row] = 0
    return replace(surface, weights=weights)


def _stops_agree(retracer: Retracer, surface: Surface, fit: Descent) -> bool:
    """Whether a few descents, each without one row, label the table much as `fit` does."""
    target, labels = surface.table.target, with_every_class(fit.values).argmax(axis=1)
    for row in _spaced_rows(surface, _N_PROBES):
        probe = _fit_all(retracer, _without(surface, row))
        others = with_every_class(probe.values).argmax(axis=1)
        score_change = abs(np.mean(others == target) - np.mean(labels == target))
        if np.mean(others != labels) > _MOST_LABELS_CHANGED or score_change > _MOST_SCORE_CHANGED:
            return False
    return True
