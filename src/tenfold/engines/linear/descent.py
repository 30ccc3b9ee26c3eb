"""Cyclic coordinate descent for the elastic net, from zero and with scikit-learn's stopping rule.

A default fit stops short of the optimum, so the same sweeps are needed for the same model. They
run on cross-products where the table is tall, and on its columns where it is wide.
"""

import math

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.engines.jit import vectorized, vectorized_inline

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
    slack, residual = np.empty(n_columns), np.empty(problems.shape[2])
    active = np.empty(n_columns, dtype=np.intp)
    for task in range(lasso.size):
        fit, setting = divmod(task, lasso.shape[1])
        problem, slopes = problems[fit], solutions[fit, setting, 0]
        l1, l2 = lasso[fit, setting], ridge[fit, setting]
        for place in range(len(residual)):
            residual[place] = problem[n_columns, place]
        total = _product(problem, n_columns, residual, is_wide)
        for column in range(n_columns):
            if setting == 0:
                norms[column] = _product(problem, column, problem[column], is_wide)
                with_target[column] = _product(problem, column, residual, is_wide)
            active[column], slack[column] = column, -1.0
        n_active, n_wasted, moved = n_columns, 0, 0.0
        is_due, has_converged = True, False
        for sweep in range(most_sweeps + 1):
            if is_due or n_wasted > n_columns:
                n_wasted, moved = 0, 0.0
                for column in range(n_columns):
                    pulls[column] = _product(problem, column, residual, is_wide)
                    if is_wide:
                        # A zero slope stays so until the residual has moved this far, squared.
                        room = max(l1 * (1 - 1e-9) - abs(pulls[column]), 0.0)
                        slack[column] = room * room / norms[column]
            if is_due:
                gap, dual_norm = _gap(slopes, pulls, with_target, total, l1, l2, is_positive)
                has_converged = gap <= tol * total
                if has_converged:
                    break
                reach = math.sqrt(2 * (abs(gap) + 4 * _EPSILON * total)) / l1
                n_kept = 0
                for place in range(n_active):
                    column = active[place]
                    margin = 1 - abs(pulls[column] - l2 * slopes[column]) / max(l1, dual_norm)
                    if norms[column] > 0 and margin <= reach * math.sqrt(norms[column] + l2):
                        active[n_kept] = column
                        n_kept += 1
                    elif slopes[column]:
                        # The gap proves that this slope is zero at the optimum.
                        _add(residual, slopes[column], problem[column])
                        slopes[column], moved = 0.0, math.inf
                n_active = n_kept

            largest = largest_change = 0.0
            for place in range(n_active):
                column = active[place]
                old = slopes[column]
                if old == 0 and moved < slack[column]:
                    continue
                pull = _product(problem, column, residual, is_wide)
                free = pull + old * norms[column]
                size = max((free if is_positive else abs(free)) - l1, 0.0)
                new = slopes[column] = math.copysign(size, free) / (norms[column] + l2)
                change = new - old
                if change != 0:
                    _add(residual, -change, problem[column])
                    moved += change * (change * norms[column] - 2 * (pull - pulls[column]))
                n_wasted += is_wide & (old == 0) & (new == 0)
                largest, largest_change = max(largest, abs(new)), max(largest_change, abs(change))
            is_due = (largest == 0) | (largest_change <= tol * largest) | (sweep == most_sweeps - 1)
        is_sound[fit, setting] &= has_converged
    return solutions


@vectorized_inline
def _product(problem: Floats, column: int, values: Floats, is_wide: bool) -> float:
    if not is_wide:
        return values[column]
    total = 0.0
    for row in range(len(values)):
        total += problem[column, row] * values[row]
    return total


@vectorized_inline
def _add(target: Floats, multiple: float, values: Floats) -> None:
    for index in range(len(target)):
        target[index] += multiple * values[index]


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
