"""Positive definite systems, many at a time, with a measure of how well each is determined."""

import math

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.core.jit import vectorized, vectorized_inline
from tenfold.engines.linear.spectrum import Spectrum, repays

# A smaller pivot leaves the fit, ours or scikit-learn's, under seven good digits.
LEAST_PIVOT = 1e-9
# From this ratio of a system's largest entry to its smallest pivot, SciPy may warn.
WIDEST_RANGE = 1e14


def solve_ridge(
    systems: Floats,
    size: int,
    penalties: Floats,
    is_sound: Mask,
    least_pivot: float = LEAST_PIVOT,
    widest: float = WIDEST_RANGE,
) -> Floats:
    """As `solve_positive` for each penalty, which is the second axis here and in `is_sound`."""
    if len(penalties) == 1:
        found = solve_positive(systems, size, penalties[0], least_pivot, widest, is_sound[:, 0])
        return found[:, None]
    if not repays(size, len(penalties)):
        return _solve_each(systems, size, penalties, least_pivot, widest, is_sound)
    systems[~is_sound.any(axis=1)] = np.eye(*systems.shape[1:])
    spectrum = Spectrum(systems[:, :size, :size])
    with np.errstate(all="ignore"):
        solutions = spectrum.solve(systems[:, size:, :size], penalties)
    if (rest := ~spectrum.suits(penalties, least_pivot)).any():
        is_good = np.ascontiguousarray(is_sound[:, rest])
        found = _solve_each(systems, size, penalties[rest], least_pivot, widest, is_good)
        solutions[:, rest], is_sound[:, rest] = found, is_good
    return solutions


@vectorized
def _solve_each(
    systems: Floats, size: int, penalties: Floats, least_pivot: float, widest: float, is_sound: Mask
) -> Floats:
    solutions = np.empty((len(systems), len(penalties), systems.shape[1] - size, size))
    for fit in range(len(systems)):
        for at in range(len(penalties)):
            system, verdict = systems[fit : fit + 1].copy(), is_sound[fit, at : at + 1]
            found = solve_positive(system, size, penalties[at], least_pivot, widest, verdict)
            for side, unknown in np.ndindex(found.shape[1:]):
                solutions[fit, at, side, unknown] = found[0, side, unknown]
    return solutions


@vectorized
def solve_positive(
    systems: Floats, size: int, penalty: float, least_pivot: float, widest: float, is_sound: Mask
) -> Floats:
    """Solve each leading block, with `penalty` on its diagonal, for each of the rows below it.

    The blocks are overwritten. A system is unsound if a pivot is under `least_pivot` of its entry,
    or if the largest entry is `widest` times the smallest pivot.
    """
    solutions = np.zeros((len(systems), systems.shape[1] - size, size))
    for fit in range(len(systems)):
        system = systems[fit]
        is_sound[fit] &= _eliminate(system, size, penalty, least_pivot) < widest
        for target in range(solutions.shape[1] if is_sound[fit] else 0):
            rest = system[size + target]
            for column in range(size - 1, -1, -1):
                value = solutions[fit, target, column] = rest[column] / system[column, column]
                for earlier in range(column):
                    rest[earlier] -= value * system[column, earlier]
    return solutions


@vectorized_inline
def _eliminate(system: Floats, size: int, penalty: float, least_pivot: float) -> float:
    """Cholesky's factor, four rows at a time. For the rows below it, that is the forward solve.

    Returns the largest entry over the smallest pivot, or infinity if a pivot is too small.
    """
    last, smallest, largest = len(system) - 1, math.inf, 0.0
    for first in range(0, last + 1, 4):
        a, b = system[first], system[min(first + 1, last)]
        c, d = system[min(first + 2, last)], system[min(first + 3, last)]
        for column in range(min(first + 4, size)):
            done = system[column]
            left_a, left_b, left_c, left_d = a[column], b[column], c[column], d[column]
            for earlier in range(column):
                left_a -= a[earlier] * done[earlier]
                left_b -= b[earlier] * done[earlier]
                left_c -= c[earlier] * done[earlier]
                left_d -= d[earlier] * done[earlier]
            root = done[column]
            if column >= first:
                pivot = (left_a, left_b, left_c, left_d)[column - first] + penalty
                if not pivot > least_pivot * (root + penalty):
                    return math.inf
                smallest, largest = min(smallest, pivot), max(largest, root + penalty)
                root = math.sqrt(pivot)
            share = 1 / root
            a[column], b[column] = left_a * share, left_b * share
            c[column], d[column] = left_c * share, left_d * share
            done[column] = root
    return largest / smallest
