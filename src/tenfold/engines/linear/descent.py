"""Cyclic coordinate descent for the elastic net, from zero and with scikit-learn's stopping rule.

A default fit stops short of the optimum, so the same sweeps are needed for the same model. They
run on cross-products where the table is tall, and on its columns where it is wide.

On a wide table nearly all slopes stay zero, and a product for each would be nearly all the work.
A column's pull differs from that of the last sweep by at most its length times the `drift`: the
residual less what it was at the same point of that sweep. So each zero slope has some `room`, which
the drifts use up, and is passed over until they have. The drift is far smaller than the residual's
movement within a sweep, most of which repeats.
"""

import math

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.core.jit import vectorized, vectorized_inline
from tenfold.engines import lanes

# A wide problem's rows are padded with zeros to a multiple of this.
WIDTH = 16
_SOURCE = lanes.Source(WIDTH)
_load, _store, _zeros_like = _SOURCE.load, _SOURCE.store, _SOURCE.zeros_like
_EPSILON = float(np.finfo(np.float64).eps)


@vectorized
def descend(
    problems: Floats,
    is_wide: bool,
    lasso: Floats,
    ridge: Floats,
    tol: float,
    most_sweeps: int,
    is_positive: bool,
    is_sound: Mask,
) -> Floats:
    """Minimise half the squared error + lasso × L1 + half of ridge × L2², by problem and setting.

    A problem has a row for each column and a last for the target: their values if `is_wide`, else
    their cross-products. `residual` starts as that last row, and keeps its form.
    """
    n_columns = problems.shape[1] - 1
    solutions = np.zeros((len(problems), lasso.shape[1], 1, n_columns))
    norms, with_target, pulls = np.empty(n_columns), np.empty(n_columns), np.empty(n_columns)
    residual, drift = np.empty(problems.shape[2]), np.empty(problems.shape[2])
    lengths, rooms, steps = np.empty(n_columns), np.empty(n_columns), np.empty(n_columns)
    active = np.empty(n_columns, dtype=np.uintp)
    for task in range(lasso.size):
        fit, setting = divmod(task, lasso.shape[1])
        problem, slopes = problems[fit], solutions[fit, setting, 0]
        l1, l2 = lasso[fit, setting], ridge[fit, setting]
        for place in range(len(residual)):
            residual[place] = problem[n_columns, place]
        total = _product(problem, np.uintp(n_columns), residual, is_wide)
        for place in range(n_columns):
            column = active[place] = np.uintp(place)
            if setting == 0:
                norms[column] = _product(problem, column, problem[column], is_wide)
                lengths[column] = math.sqrt(norms[column])
                with_target[column] = _product(problem, column, residual, is_wide)
        n_active, distance, limit = n_columns, 0.0, l1 * (1 - 1e-9)
        is_due, has_converged = True, False
        for sweep in range(most_sweeps + 1):
            if is_due:
                for place in range(n_columns):
                    pulls[place] = _product(problem, np.uintp(place), residual, is_wide)
                gap, dual_norm = _gap(slopes, pulls, with_target, total, l1, l2, is_positive)
                has_converged = gap <= tol * total
                if has_converged or sweep == most_sweeps:
                    break
                reach = math.sqrt(2 * (abs(gap) + 4 * _EPSILON * total)) / l1
                n_kept, is_still = 0, True
                for place in range(n_active):
                    column = active[place]
                    margin = 1 - abs(pulls[column] - l2 * slopes[column]) / max(l1, dual_norm)
                    if norms[column] > 0 and margin <= reach * math.sqrt(norms[column] + l2):
                        active[n_kept] = column
                        n_kept += 1
                    elif slopes[column]:
                        # The gap proves that this slope is zero at the optimum.
                        _add(residual, slopes[column], problem, column)
                        slopes[column], is_still = 0.0, False
                n_active = n_kept
                # These pulls stand for a sweep in which nothing moved.
                distance = 0.0
                for place in range(len(drift) * is_wide):
                    drift[place] = 0.0
                for place in range(n_active * is_wide):
                    column = active[place]
                    room = (limit - abs(pulls[column])) / lengths[column]
                    rooms[place], steps[column] = room * (is_still & (slopes[column] == 0)), 0.0

            largest = largest_change = 0.0
            for place in range(n_active):
                if is_wide:
                    rooms[place] -= distance
                    if rooms[place] > 0:
                        continue
                column = active[place]
                old = slopes[column]
                pull = _product(problem, column, residual, is_wide)
                free = pull + old * norms[column]
                size = max((free if is_positive else abs(free)) - l1, 0.0)
                new = slopes[column] = math.copysign(size, free) / (norms[column] + l2)
                change = new - old
                if not is_wide:
                    if change != 0:
                        _add(residual, -change, problem, column)
                elif (old == 0) & (new == 0) & (steps[column] == 0):
                    rooms[place] = (limit - abs(pull)) / lengths[column]
                else:
                    distance = _move(residual, drift, problem, column, change, steps[column])
                    steps[column] = change
                largest, largest_change = max(largest, abs(new)), max(largest_change, abs(change))
            is_due = (largest == 0) | (largest_change <= tol * largest) | (sweep == most_sweeps - 1)
        is_sound[fit, setting] &= has_converged
    return solutions


@vectorized_inline
def _product(problem: Floats, column: np.uintp, values: Floats, is_wide: bool) -> float:
    if not is_wide:
        return values[column]
    sums, start = _zeros_like(values), np.intp(column) * len(values)
    for row in range(0, len(values), WIDTH):
        sums += _load(problem, start + row) * _load(values, row)
    return lanes.total(sums)


@vectorized_inline
def _add(target: Floats, multiple: float, problem: Floats, column: np.uintp) -> None:
    for index in range(len(target)):
        target[index] += multiple * problem[column, index]


@vectorized_inline
def _move(
    residual: Floats, drift: Floats, problem: Floats, column: np.uintp, step: float, last: float
) -> float:
    """Take a step along a column, where the last sweep took `last`. Returns the drift's length."""
    squares, start = _zeros_like(drift), np.intp(column) * len(drift)
    for row in range(0, len(drift), WIDTH):
        values = _load(problem, start + row)
        _store(residual, row, _load(residual, row) - values * step)
        moved = _load(drift, row) - values * (step - last)
        _store(drift, row, moved)
        squares += moved * moved
    return math.sqrt(lanes.total(squares))


@vectorized
def _gap(
    slopes: Floats,
    pulls: Floats,
    with_target: Floats,
    total: float,
    l1: float,
    l2: float,
    is_positive: bool,
) -> tuple[float, float]:
    """The duality gap, with the residual shrunk into the dual's bounds; and its dual norm."""
    dual_norm = explained = size = penalised_rest = 0.0
    for column in range(len(slopes)):
        pull = pulls[column] - l2 * slopes[column]
        dual_norm = max(dual_norm, pull if is_positive else abs(pull))
        explained += slopes[column] * with_target[column]
        penalised_rest += slopes[column] * pull
        size += abs(slopes[column])
    along_target = total - explained
    squares = along_target - penalised_rest
    shrink = l1 / max(l1, dual_norm)
    return (1 + shrink * shrink) * squares / 2 + l1 * size - shrink * along_target, dual_norm
