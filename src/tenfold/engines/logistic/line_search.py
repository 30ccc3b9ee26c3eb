"""Moré and Thuente's line search, with the constants that L-BFGS-B gives it.

A default fit stops well short of the optimum, so the same steps are needed for the same model.
"""

import math
from typing import NamedTuple

from tenfold.core.arrays import Floats
from tenfold.engines.jit import exact, vectorized
from tenfold.engines.logistic.objective import Problem, evaluate

_SUFFICIENT_DECREASE = 1e-3
_CURVATURE = 0.9
_NARROWEST_BRACKET = 0.1
_SHRINK = 0.66
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 4.0
LONGEST_STEP = 1e10
_MOST_TRIALS = 50


class _Trial(NamedTuple):
    step: float
    value: float
    slope: float


@vectorized
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@exact
def search(
    problem: Problem,
    start: Floats,
    value: float,
    slope: float,
    direction: Floats,
    step: float,
    point: Floats,
    gradient: Floats,
) -> float:
    """Move `point` and `gradient` to an acceptable step. Returns the value there, or NaN."""
    best = far_end = _Trial(0.0, value, slope)
    required_slope = _SUFFICIENT_DECREASE * slope
    bracketed, has_decreased = False, False
    low, high = 0.0, step * (1 + _MOST_GROWTH)
    width, earlier_width = LONGEST_STEP, 2 * LONGEST_STEP

    for _ in range(_MOST_TRIALS):
        for index in range(len(point)):
            point[index] = start[index] + step * direction[index]
        trial = _Trial(step, evaluate(problem, point, gradient), dot(gradient, direction))
        is_low_enough = trial.value <= value + step * required_slope
        if is_low_enough and abs(trial.slope) <= _CURVATURE * -slope:
            return trial.value
        if bracketed and _is_exhausted(step, low, high):
            return trial.value

        # Until a step is low enough and rising, work on the height above the line it must reach.
        has_decreased |= is_low_enough and trial.slope >= 0
        tilt = 0.0
        if not has_decreased and not is_low_enough and trial.value <= best.value:
            tilt = required_slope
        level_best, level_trial = _tilted(best, tilt), _tilted(trial, tilt)
        step = _next_step(level_best, _tilted(far_end, tilt), level_trial, bracketed, low, high)
        if level_trial.value > level_best.value:
            far_end, bracketed = trial, True
        else:
            if level_trial.slope * level_best.slope < 0:
                far_end, bracketed = best, True
            best = trial

        if bracketed:
            if abs(far_end.step - best.step) >= _SHRINK * earlier_width:
                step = (best.step + far_end.step) / 2
            earlier_width, width = width, abs(far_end.step - best.step)
            low, high = min(best.step, far_end.step), max(best.step, far_end.step)
            if _is_exhausted(step, low, high):
                step = best.step
        else:
            low = step + _LEAST_GROWTH * (step - best.step)
            high = step + _MOST_GROWTH * (step - best.step)
        if not 0 <= step < LONGEST_STEP:
            break
    return math.nan


@exact
def _is_exhausted(step: float, low: float, high: float) -> bool:
    return step <= low or step >= high or high - low <= _NARROWEST_BRACKET * high


@exact
def _tilted(trial: _Trial, tilt: float) -> _Trial:
    return _Trial(trial.step, trial.value - trial.step * tilt, trial.slope - tilt)


@exact
def _next_step(
    best: _Trial, far_end: _Trial, trial: _Trial, bracketed: bool, low: float, high: float
) -> float:
    """The paper's four cases: higher; lower and turned; lower and flatter; lower and steeper."""
    span = trial.step - best.step
    if trial.value > best.value:
        cubic = best.step + _cubic_minimum(best, trial) * span
        mean_slope = (trial.value - best.value) / span
        quadratic = best.step + best.slope / (best.slope - mean_slope) / 2 * span
        if abs(cubic - best.step) < abs(quadratic - best.step):
            return cubic
        return (cubic + quadratic) / 2

    share = _cubic_minimum(trial, best)
    cubic = trial.step - share * span
    secant = trial.step - trial.slope / (trial.slope - best.slope) * span
    if trial.slope * best.slope < 0:
        return cubic if abs(cubic - trial.step) > abs(secant - trial.step) else secant

    furthest = high if span > 0 else low
    to_far_end = far_end.step - trial.step
    if abs(trial.slope) >= abs(best.slope):
        return trial.step + _cubic_minimum(trial, far_end) * to_far_end if bracketed else furthest

    cubic = cubic if share < 0 else furthest
    if not bracketed:
        further = cubic if abs(cubic - trial.step) > abs(secant - trial.step) else secant
        return max(low, min(high, further))
    nearer = cubic if abs(cubic - trial.step) < abs(secant - trial.step) else secant
    limit = trial.step + _SHRINK * to_far_end
    return min(limit, nearer) if span > 0 else max(limit, nearer)


@exact
def _cubic_minimum(near: _Trial, far: _Trial) -> float:
    """Where the cubic through both trials is lowest, as a share of the way; NaN if nowhere."""
    theta = 3 * (near.value - far.value) / (far.step - near.step) + near.slope + far.slope
    discriminant = theta * theta - near.slope * far.slope
    if not discriminant > 0:
        return math.nan
    root = math.copysign(math.sqrt(discriminant), far.step - near.step)
    return (root - near.slope + theta) / (2 * root - near.slope + far.slope)
