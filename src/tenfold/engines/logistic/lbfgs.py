"""L-BFGS from zero, with the memory and stopping rules that scikit-learn sets."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.jit import as_index, borrowing, inlined
from tenfold.engines.logistic.expansion import MOST_STRAIN
from tenfold.engines.logistic.line_search import LONGEST_STEP, MOST_TRIALS, advance, begin
from tenfold.engines.logistic.objective import Problem, evaluate
from tenfold.engines.logistic.row_space import Basis, is_flat
from tenfold.engines.logistic.vectors import add, copy, dot, zeros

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
    shares: Floats


@inlined
def minimize(
    problem: Problem,
    basis: Basis,
    penalty: float,
    tol: float,
    most_steps: int,
    point: Floats,
    late_move: Floats,
    trail: Floats,
) -> int:
    """Move `point` until the fit would stop. Returns the steps taken, or -1 if unconverged.

    `point` is padded to whole lanes. `late_move` gains the sum of the last few steps, and `trail`
    the points tried after zero, as far as it has room.
    """
    size, n_outputs = len(point), problem.model.n_outputs
    n_columns = len(problem.model.slots)
    gradient, direction = zeros(size), zeros(size)
    old_point, old_gradient = zeros(size), zeros(size)
    depth = as_index(_MEMORY)
    memory = _Memory(zeros(depth * size), zeros(depth * size), zeros(depth), zeros(depth))
    start = n_steps = n_tried = as_index(0)
    value, _ = evaluate(problem, penalty, n_tried, point, gradient)

    while not is_flat(basis, gradient, n_outputs, n_columns, tol):
        _descend(gradient, memory, n_steps, direction)
        slope = dot(gradient, start, direction, start, size)
        if n_steps == most_steps or not slope < 0:
            return -1
        step = 1.0 if n_steps else 1 / math.sqrt(dot(direction, start, direction, start, size))
        search, old_value = begin(value, slope, min(step, LONGEST_STEP)), value
        copy(point, old_point)
        copy(gradient, old_gradient)
        is_accepted, n_trials = False, 0
        while not is_accepted:
            if n_trials == MOST_TRIALS or not 0 <= search.step <= LONGEST_STEP:
                return -1
            copy(old_point, point)
            add(point, search.step, direction, start)
            for index in range(min(size, len(trail) - n_tried * size)):
                trail[n_tried * size + index] = point[index]
            n_tried += 1
            value, strain = evaluate(problem, penalty, n_tried, point, gradient)
            if strain > MOST_STRAIN:
                return -1
            is_accepted, search = advance(
                search, value, dot(gradient, start, direction, start, size)
            )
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
        add(late_move, 1.0, memory.moves, slot * size)
    return n_steps


@borrowing
def _descend(gradient: Floats, memory: _Memory, n_steps: int, direction: Floats) -> None:
    """The two-loop recursion: `direction` becomes minus the inverse Hessian times the gradient."""
    moves, changes, curvatures, shares = memory
    start = as_index(0)
    size, n_remembered = len(gradient), min(n_steps, as_index(_MEMORY))
    for index in range(size):
        direction[index] = -gradient[index]
    if not n_steps:
        return
    for age in range(n_remembered):
        slot = (n_steps - 1 - age) % _MEMORY
        shares[slot] = dot(direction, start, moves, slot * size, size) / curvatures[slot]
        add(direction, -shares[slot], changes, slot * size)
    newest = (n_steps - 1) % _MEMORY
    scale = curvatures[newest] / dot(changes, newest * size, changes, newest * size, size)
    for index in range(size):
        direction[index] *= scale
    for step in range(n_steps - n_remembered, n_steps):
        slot = step % _MEMORY
        share = shares[slot] - dot(direction, start, changes, slot * size, size) / curvatures[slot]
        add(direction, share, moves, slot * size)
