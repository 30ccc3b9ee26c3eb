"""Moré and Thuente's line search, with the constants that L-BFGS-B gives it.

A default fit stops well short of the optimum, so the same steps are needed for the same model.
"""

import math
from typing import NamedTuple

from tenfold.core.jit import inner

_SUFFICIENT_DECREASE = 1e-3
_CURVATURE = 0.9
_NARROWEST_BRACKET = 0.1
_SHRINK = 0.66
_LEAST_GROWTH, _MOST_GROWTH = 1.1, 4.0
LONGEST_STEP = 1e10
MOST_TRIALS = 50


class _Trial(NamedTuple):
    step: float
    value: float
    slope: float


class Search(NamedTuple):
    """A search that waits for the value and slope at `step`."""

    step: float
    start: _Trial
    best: _Trial
    far_end: _Trial
    bracketed: bool
    has_decreased: bool
    low: float
    high: float
    width: float
    earlier_width: float


@inner
def begin(value: float, slope: float, step: float) -> Search:
    start, high = _Trial(0.0, value, slope), step * (1 + _MOST_GROWTH)
    return Search(
        step, start, start, start, False, False, 0.0, high, LONGEST_STEP, 2 * LONGEST_STEP
    )


@inner
def advance(search: Search, value: float, slope: float) -> tuple[bool, Search]:
    """Whether the step just tried is accepted, and if not, how the search goes on."""
    step, start, best, far_end, bracketed, has_decreased, low, high, width, earlier_width = search
    trial, required_slope = _Trial(step, value, slope), _SUFFICIENT_DECREASE * start.slope
    is_low_enough = value <= start.value + step * required_slope
    is_accepted = is_low_enough and abs(slope) <= _CURVATURE * -start.slope
    if is_accepted or (bracketed and _is_exhausted(step, low, high)):
        return True, search

    # Until a step is low enough and rising, work on the height above the line it must reach.
    has_decreased |= is_low_enough and slope >= 0
    tilt = 0.0
    if not has_decreased and not is_low_enough and value <= best.value:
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
    return False, Search(
        step, start, best, far_end, bracketed, has_decreased, low, high, width, earlier_width
    )


@inner
def _is_exhausted(step: float, low: float, high: float) -> bool:
    return step <= low or step >= high or high - low <= _NARROWEST_BRACKET * high


@inner
def _tilted(trial: _Trial, tilt: float) -> _Trial:
    return _Trial(trial.step, trial.value - trial.step * tilt, trial.slope - tilt)


@inner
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


@inner
def _cubic_minimum(near: _Trial, far: _Trial) -> float:
    """Where the cubic through both trials is lowest, as a share of the way; NaN if nowhere."""
    theta = 3 * (near.value - far.value) / (far.step - near.step) + near.slope + far.slope
    discriminant = theta * theta - near.slope * far.slope
    if not discriminant > 0:
        return math.nan
    root = math.copysign(math.sqrt(discriminant), far.step - near.step)
    return (root - near.slope + theta) / (2 * root - near.slope + far.slope)
