"""L-BFGS from zero, with the memory and stopping rules that scikit-learn sets."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.jit import exact
from tenfold.engines.logistic.lanes import LANES, add_product, load, spread, store, total
from tenfold.engines.logistic.line_search import LONGEST_STEP, MOST_TRIALS, advance, begin
from tenfold.engines.logistic.objective import Problem, evaluate, zeros
from tenfold.engines.logistic.row_space import Basis, is_flat

_MEMORY = 10
_EPSILON = float(np.finfo(np.float64).eps)
_SMALLEST_GAIN = 64 * _EPSILON
# To gain nothing on a steeper slope than this is to be stuck, at a point set by rounding.
_STEEPEST_STOP = 1e-4


class _Memory(NamedTuple):
    """The latest steps, and the gradient's change over each, one vector after another."""

    moves: Floats
    changes: Floats
    curvatures: Floats


@exact
def minimize(
    problem: Problem, basis: Basis, tol: float, most_steps: int, point: Floats, late_move: Floats
) -> int:
    """Move `point` until the fit would stop. Returns the steps taken, or -1 if unconverged.

    `point` is padded to whole lanes. `late_move` gains the sum of the last few steps.
    """
    size, n_outputs = len(point), problem.model.n_outputs
    n_columns = len(problem.model.slots)
    gradient, direction = zeros(size), zeros(size)
    old_point, old_gradient = zeros(size), zeros(size)
    memory = _Memory(zeros(_MEMORY * size), zeros(_MEMORY * size), zeros(np.intp(_MEMORY)))
    start = n_steps = np.intp(0)
    value = evaluate(problem, point, gradient)

    while not is_flat(basis, gradient, n_outputs, n_columns, tol):
        _descend(gradient, memory, n_steps, direction)
        slope = _dot(gradient, direction, start)
        if n_steps == most_steps or not slope < 0:
            return -1
        step = 1.0 if n_steps else 1 / math.sqrt(_dot(direction, direction, start))
        search, old_value = begin(value, slope, min(step, LONGEST_STEP)), value
        _copy(point, old_point)
        _copy(gradient, old_gradient)
        is_accepted, n_trials = False, 0
        while not is_accepted:
            if n_trials == MOST_TRIALS or not 0 <= search.step <= LONGEST_STEP:
                return -1
            _copy(old_point, point)
            _add(point, search.step, direction, start)
            value = evaluate(problem, point, gradient)
            is_accepted, search = advance(search, value, _dot(gradient, direction, start))
            n_trials += 1
        slot = n_steps % _MEMORY
        n_steps += 1
        if not old_value - value > _SMALLEST_GAIN * max(abs(old_value), max(abs(value), 1.0)):
            if is_flat(basis, gradient, n_outputs, n_columns, max(tol, _STEEPEST_STOP)):
                break
            return -1

        curvature = descent = 0.0
        for index in range(size):
            move, change = point[index] - old_point[index], gradient[index] - old_gradient[index]
            memory.moves[slot * size + index], memory.changes[slot * size + index] = move, change
            curvature += move * change
            descent -= move * old_gradient[index]
        memory.curvatures[slot] = curvature
        # The loss is convex, so only rounding can make it look flat along a step.
        if curvature <= _EPSILON * descent:
            return -1
    for slot in range(_MEMORY):
        _add(late_move, 1.0, memory.moves, slot * size)
    return n_steps


@exact
def _descend(gradient: Floats, memory: _Memory, n_steps: int, direction: Floats) -> None:
    """The two-loop recursion: `direction` becomes minus the inverse Hessian times the gradient."""
    moves, changes, curvatures = memory
    size, n_remembered = len(gradient), min(n_steps, np.intp(_MEMORY))
    for index in range(size):
        direction[index] = -gradient[index]
    if not n_steps:
        return
    shares = np.empty(n_remembered, np.float64)
    for age in range(n_remembered):
        slot = (n_steps - 1 - age) % _MEMORY
        shares[slot] = _dot(direction, moves, slot * size) / curvatures[slot]
        _add(direction, -shares[slot], changes, slot * size)
    newest = (n_steps - 1) % _MEMORY
    change = changes[newest * size : (newest + 1) * size]
    scale = curvatures[newest] / _dot(change, changes, newest * size)
    for index in range(size):
        direction[index] *= scale
    for step in range(n_steps - n_remembered, n_steps):
        slot = step % _MEMORY
        share = shares[slot] - _dot(direction, changes, slot * size) / curvatures[slot]
        _add(direction, share, moves, slot * size)


@exact
def _dot(vector: Floats, vectors: Floats, start: int) -> float:
    products = spread(0.0)
    for group in range(len(vector) // LANES):
        at = group * LANES
        products = add_product(products, load(vector, at), load(vectors, start + at))
    return float(total(products))


@exact
def _add(target: Floats, multiple: float, vectors: Floats, start: int) -> None:
    for group in range(len(target) // LANES):
        at = group * LANES
        store(target, at, add_product(load(target, at), spread(multiple), load(vectors, start + at)))


@exact
def _copy(source: Floats, target: Floats) -> None:
    for group in range(len(source) // LANES):
        store(target, group * LANES, load(source, group * LANES))
