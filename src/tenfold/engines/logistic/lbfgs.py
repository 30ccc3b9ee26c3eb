"""L-BFGS from zero, with the memory and stopping rules that scikit-learn sets."""

import math

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.jit import exact, vectorized
from tenfold.engines.logistic.line_search import LONGEST_STEP, dot, search
from tenfold.engines.logistic.objective import Problem, evaluate

MEMORY = 10
_EPSILON = float(np.finfo(np.float64).eps)
_SMALLEST_GAIN = 64 * _EPSILON
# To gain nothing on a steeper slope than this is to be stuck, at a point set by rounding.
_STEEPEST_STOP = 1e-4


@exact
def minimize(problem: Problem, point: Floats, moves: Floats, tol: float, most_steps: int) -> int:
    """Move `point` until the fit would stop. Returns the steps taken, or -1 if unconverged.

    `moves` is left with the last `MEMORY` steps.
    """
    size = len(point)
    gradient, direction = np.empty(size), np.empty(size)
    changes = np.empty((MEMORY, size))
    curvatures = np.empty(MEMORY)
    value = evaluate(problem, point, gradient)

    for n_steps in range(most_steps + 1):
        if _largest(gradient) <= tol:
            return n_steps
        _descend(gradient, moves, changes, curvatures, n_steps, direction)
        slope = dot(gradient, direction)
        if n_steps == most_steps or not slope < 0:
            break
        step = 1.0 if n_steps else min(1 / math.sqrt(dot(direction, direction)), LONGEST_STEP)
        old_point, old_gradient, old_value = point.copy(), gradient.copy(), value
        value = search(problem, old_point, value, slope, direction, step, point, gradient)
        if math.isnan(value):
            break
        if old_value - value <= _SMALLEST_GAIN * max(abs(old_value), abs(value), 1.0):
            return n_steps + 1 if _largest(gradient) <= max(tol, _STEEPEST_STOP) else -1

        slot = n_steps % MEMORY
        for index in range(size):
            moves[slot, index] = point[index] - old_point[index]
            changes[slot, index] = gradient[index] - old_gradient[index]
        curvatures[slot] = dot(moves[slot], changes[slot])
        # The loss is convex, so only rounding can make it look flat along a step.
        if curvatures[slot] <= _EPSILON * -dot(moves[slot], old_gradient):
            break
    return -1


@exact
def _largest(values: Floats) -> float:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest


@vectorized
def _descend(
    gradient: Floats,
    moves: Floats,
    changes: Floats,
    curvatures: Floats,
    n_remembered: int,
    direction: Floats,
) -> None:
    """The two-loop recursion: `direction` becomes minus the inverse Hessian times the gradient."""
    for index in range(len(gradient)):
        direction[index] = -gradient[index]
    if not n_remembered:
        return
    oldest = max(0, n_remembered - MEMORY)
    shares = np.empty(MEMORY)
    for age in range(n_remembered - 1, oldest - 1, -1):
        slot = age % MEMORY
        shares[slot] = dot(moves[slot], direction) / curvatures[slot]
        _add(direction, -shares[slot], changes[slot])
    newest = (n_remembered - 1) % MEMORY
    scale = curvatures[newest] / dot(changes[newest], changes[newest])
    for index in range(len(direction)):
        direction[index] *= scale
    for age in range(oldest, n_remembered):
        slot = age % MEMORY
        _add(
            direction, shares[slot] - dot(changes[slot], direction) / curvatures[slot], moves[slot]
        )


@vectorized
def _add(target: Floats, multiple: float, values: Floats) -> None:
    for index in range(len(target)):
        target[index] += multiple * values[index]
