"""Each column's likeliest Yeo-Johnson exponent, and how far from it SciPy's search could stop.

The loss is convex, but far from its minimum the transform can round a column to a single value,
which may lead SciPy astray. So the search here is Brent's too, from the same bounds, and meets the
same traps. It stops early, and one parabola then gives both the minimum and its sharpness.

A `log` is log(1 + |value|) with the value's sign.
"""

import math

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.jit import borrowing, exact, exact_inline

_EPSILON = float(np.finfo(np.float64).eps)
# SciPy keeps exponent × log between these, for values up to `_HEADROOM` times the largest.
_LOWEST = math.log(np.finfo(np.float64).tiny / _EPSILON) / 2
_HIGHEST = math.log(np.finfo(np.float64).max * _EPSILON) / 2
_HEADROOM = 20
_SCIPY_TOLERANCE = 1.5e-8
_GOLDEN = (3 - math.sqrt(5)) / 2
# The parabola's half width, as a share of the distance over which the loss changes its shape.
_REACH = 1e-4
_MOST_STEPS = 100


@exact
def bend_columns(
    by_column: Floats,
    order: Array,
    logs: Floats,
    counts: Ints,
    standardizes: bool,
    bent: Floats,
    slack: Floats,
) -> None:
    """Fill `bent`, not yet standardized, and `slack`. Where that is infinite, `bent` is no use."""
    n_rows = len(counts)
    distinct, weights, spare = np.empty(n_rows), np.empty(n_rows), np.empty((2, n_rows))
    for column in range(len(by_column)):
        values, rows, own = by_column[column], order[column], logs[column]
        size, least, most = 0, np.nan, np.nan
        for row in rows:
            if counts[row]:
                if values[row] != most:
                    most = values[row]
                    least = least if size else most
                    distinct[size], weights[size] = own[row], 0.0
                    size += 1
                weights[size - 1] += counts[row]
        if size == 1:
            slack[column] = 0.0
            for row in range(n_rows):
                bent[column, row] = values[row]
            continue

        widest = math.log1p(_HEADROOM * max(most, -least))
        low, high = _LOWEST / widest, _HIGHEST / widest
        if most < 0:
            low, high = 2 - high, 2 - low
        elif least < 0:
            low, high = max(low, 2 - high), min(high, 2 - low)
        exponent, slack[column] = _fit(distinct[:size], weights, low, high, standardizes, spare)
        previous, result = np.nan, 0.0
        for row in rows:
            if own[row] != previous:
                previous, result = own[row], _bend(own[row], exponent)
            bent[column, row] = result


@exact_inline
def _bend(log: float, exponent: float) -> float:
    rate = exponent if log >= 0 else exponent - 2
    return math.expm1(rate * log) / rate if rate else log


@borrowing
def _loss(
    logs: Floats, weights: Floats, exponent: float, bent: Floats
) -> tuple[float, float, float, float]:
    """Minus the log-likelihood of a row, and SciPy's rounding of it; `bent`'s mean and deviation.

    Where rounding rules, this is the least loss that SciPy could find.
    """
    total = mean = mean_log = repeats = 0.0
    for at in range(len(logs)):
        bent[at] = _bend(logs[at], exponent)
        total += weights[at]
        repeats += weights[at] * weights[at]
        mean += weights[at] * (bent[at] - bent[0])
        mean_log += weights[at] * logs[at]
    offset, mean_log, squares = mean / total, mean_log / total, 0.0
    for at in range(len(logs)):
        gap = bent[at] - bent[0] - offset
        squares += weights[at] * gap * gap
    mean = bent[0] + offset
    deviation = math.sqrt(squares / total) if squares else _EPSILON * abs(mean) / 4
    spread, stretch = math.log(deviation), (exponent - 1) * mean_log

    grain = abs(mean)
    if logs[0] >= 0 or logs[len(logs) - 1] < 0:
        # From 1.18 on, SciPy takes the variance of the bare powers if they have one sign.
        rate = exponent if logs[0] >= 0 else exponent - 2
        grain = max(grain, abs(mean + 1 / rate) * (1 + abs(rate * mean_log)))
    noise = 2 + abs(spread) + abs(stretch) + grain / deviation * math.sqrt(repeats) / total
    # The second part is what a rounded mean adds to the variance.
    noise = (_EPSILON * noise + math.log1p((2 * _EPSILON * mean / deviation) ** 2)) / 2
    return spread - stretch, noise, mean, deviation


@exact_inline
def _search(logs: Floats, weights: Floats, low: float, high: float, bent: Floats) -> float:
    """Near the minimum; or NaN, if rounding settled a step on the way."""
    unit = 1 / (logs[len(logs) - 1] - logs[0])
    best = second = third = low + _GOLDEN * (high - low)
    at_best, best_noise, _, _ = _loss(logs, weights, best, bent)
    at_second = at_third = at_best
    step = earlier = 0.0
    for _ in range(_MOST_STEPS):
        close = _REACH / 4 * (unit + abs(best))
        if max(best - low, high - best) <= 2 * close:
            return best
        far = (low if best >= (low + high) / 2 else high) - best
        one, other = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
        to_vertex = ((best - second) * one - (best - third) * other) / (2 * (other - one))
        is_shrinking = abs(earlier) > close and abs(to_vertex) < abs(earlier) / 2
        if is_shrinking and low < best + to_vertex < high:
            earlier, step = step, to_vertex
            if min(best + step - low, high - best - step) < 2 * close:
                step = math.copysign(close, far)
        else:
            earlier, step = far, _GOLDEN * far

        trial = best + math.copysign(max(abs(step), close), step)
        at_trial, noise, _, _ = _loss(logs, weights, trial, bent)
        if not abs(at_trial - at_best) > min(noise, best_noise) and abs(step) > 4 * close:
            break
        if at_trial <= at_best:
            low, high = (best, high) if trial > best else (low, best)
            third, second, best = second, best, trial
            at_third, at_second, at_best, best_noise = at_second, at_best, at_trial, noise
        else:
            low, high = (low, trial) if trial > best else (trial, high)
            if at_trial <= at_second or second == best:
                third, at_third, second, at_second = second, at_second, trial, at_trial
            elif at_trial <= at_third or third == best or third == second:  # noqa: SIM109
                third, at_third = trial, at_trial
    return np.nan


@exact_inline
def _fit(
    logs: Floats, weights: Floats, low: float, high: float, standardizes: bool, spare: Floats
) -> tuple[float, float]:
    """The exponent and the slack, for distinct rising logs."""
    below, above = spare[0], spare[1]
    near = _search(logs, weights, low, high, below)
    reach = _REACH * (1 / (logs[len(logs) - 1] - logs[0]) + abs(near))
    if not low < near - reach < near + reach < high:
        return 1.0, np.inf
    middle, noise, _, _ = _loss(logs, weights, near, below)
    left, _, left_mean, left_deviation = _loss(logs, weights, near - reach, below)
    right, _, right_mean, right_deviation = _loss(logs, weights, near + reach, above)
    curve = left + right - 2 * middle
    if not curve > max(abs(left - right) / 2, 100 * noise):
        return 1.0, np.inf

    # SciPy stops within its tolerance of any point whose loss is the least but for rounding.
    doubt = math.sqrt(2 * noise / curve) + _SCIPY_TOLERANCE * (abs(near) + 1) / reach
    # Rows beyond the training rows move too, even if those have just two values and stay put.
    moved = _REACH
    for at in range(len(logs)):
        change = (above[at] - below[at]) / left_deviation
        if standardizes:
            change = (above[at] - right_mean) / right_deviation
            change -= (below[at] - left_mean) / left_deviation
        moved = max(moved, abs(change) / 2)
    return near + reach * (left - right) / (2 * curve), doubt * moved
