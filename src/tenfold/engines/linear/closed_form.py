"""Leave-one-out for ridge and least squares, from the fit on all rows.

Without its row, a residual grows by one over one less the row's leverage. So does its rounding
error, and the digits that this may cost are kept back from the pivots.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.linear.cholesky import LEAST_PIVOT
from tenfold.engines.linear.products import predict_together
from tenfold.engines.linear.spectrum import Spectrum

if TYPE_CHECKING:
    from tenfold.engines.linear.ridge import RidgeSolver

_LEAST_RESTS = 1e-5, 1e-2
_LEAST_PENALTIES_DECOMPOSED = 4
_NUMBERS_KEPT, _ROWS_AT_ONCE = 4_000_000, 2048

_Rows = Ints | slice


class _System(NamedTuple):
    """`probe` gives two vectors for each row. The first times the solution is its fitted value
    less `levels`; times the inverse and the second, its leverage less that of the mean."""

    square: Floats
    sides: Floats
    levels: Floats
    probe: Callable[[_Rows], tuple[Floats, Floats]]


class ClosedForm:
    def __init__(self, solver: "RidgeSolver") -> None:
        self._solver, weights = solver, solver.whole_weights
        self._system = _wide_system(solver) if solver.has_few_rows else _tall_system(solver)
        self._mean_leverages = weights * (solver.has_intercept / weights.sum())
        size, n_sides = len(self._system.square), len(self._system.sides)
        self._solved = lru_cache(1 + _NUMBERS_KEPT // (size * (size + n_sides)))(self._solve)

    def predict(self, rows: Ints, alphas: Floats) -> tuple[Floats, Mask, Mask]:
        """Values by alpha, row and target; which are solved; and which alphas have this form."""
        if not np.array_equal(alphas, self._solver.own_penalties[0]):
            return self._predict(rows, alphas)
        values, is_solved, has_form = self._of_own_alpha
        return values.take(rows, axis=1), is_solved.take(rows, axis=1), has_form

    @cached_property
    def _of_own_alpha(self) -> tuple[Floats, Mask, Mask]:
        """A lone model has the memory to do all rows ahead, in fewer calls."""
        n_rows, alphas = self._solver.n_rows, self._solver.own_penalties[0]
        blocks = [slice(first, first + _ROWS_AT_ONCE) for first in range(0, n_rows, _ROWS_AT_ONCE)]
        values, is_solved, has_form = zip(*(self._predict(b, alphas) for b in blocks), strict=True)
        return np.hstack(values), np.hstack(is_solved), has_form[0]

    def _predict(self, rows: _Rows, alphas: Floats) -> tuple[Floats, Mask, Mask]:
        system, size = self._system, len(self._system.square)
        points, partners = system.probe(rows)
        solutions = np.zeros((len(alphas), *system.sides.shape))
        leverages, rests = np.zeros((len(alphas), len(points))), np.ones(len(alphas))
        if len(alphas) >= _LEAST_PENALTIES_DECOMPOSED and self._solver.varied:
            suits = self._spectrum.suits(alphas, self._pivot(_LEAST_RESTS[0]))
            if suits.any():
                solutions[suits] = self._spectrum.solve(system.sides[None], alphas[suits])[0]
                leverages[suits] = self._spectrum.through_inverse(points, partners, alphas[suits])
                rests[suits] = _LEAST_RESTS[0]
        for at in np.flatnonzero(rests == 1):
            if (found := self._solved(alphas[at])) is not None:
                solved, rests[at] = found
                solutions[at] = solved[size:]
                leverages[at] = np.einsum("ij,ij->i", points @ solved[:size], partners)
        leverages += self._mean_leverages[rows]
        targets = self._solver.targets[rows]
        residuals = targets - predict_together(points, solutions, system.levels)
        is_solved = leverages < np.minimum(self._solver.most_leverage, 1 - rests)[:, None]
        return targets - residuals / (1 - leverages[:, :, None]), is_solved, rests < 1

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._system.square[None])

    def _pivot(self, least_rest: float) -> float:
        return max(self._solver.least_pivot, LEAST_PIVOT / least_rest)

    def _solve(self, alpha: float) -> tuple[Floats, float] | None:
        """The inverse above the solutions, and how near to one a leverage may come."""
        square = self._system.square
        sides = np.vstack([np.eye(len(square)), self._system.sides])
        for least_rest in _LEAST_RESTS:
            is_sound, pivot = np.ones((1, 1), dtype=bool), self._pivot(least_rest)
            solved = self._solver.solve_one(square, sides, np.array([alpha]), pivot, is_sound)
            if is_sound[0, 0]:
                return solved[0], least_rest
        return None


def _tall_system(solver: "RidgeSolver") -> _System:
    matrix, weights, size = solver.table.matrix, solver.whole_weights, solver.n_columns
    normal = solver.tall.of_fold(solver.whole, weights, False)

    def probe(rows: _Rows) -> tuple[Floats, Floats]:
        gaps = matrix[rows] - normal.centres
        return gaps, gaps * weights[rows, None]

    square, sides = np.vsplit(normal.squares[0, :, :size], [size])
    return _System(square, sides, normal.levels[0], probe)


def _wide_system(solver: "RidgeSolver") -> _System:
    sample = solver.wide.sample(solver.whole_weights)
    square, with_rows = solver.wide.products(sample, None, every_row := np.arange(solver.n_rows))
    # Centring leaves a null direction, in which rounding would be divided by alpha. No solution
    # has a part in it, so it may be filled.
    null = np.sqrt(sample.shares)
    square += (square.trace() / len(square) * null)[:, None] * null

    def probe(rows: _Rows) -> tuple[Floats, Floats]:
        return with_rows[rows], (every_row[rows, None] == sample.rows) * sample.roots

    return _System(square, sample.targets, sample.levels, probe)
