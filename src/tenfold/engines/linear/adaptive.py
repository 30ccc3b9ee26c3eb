"""The adaptive lasso: both stages from one set of products, and one first stage for a path."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.linear.cholesky import solve_ridge
from tenfold.engines.linear.lasso import LassoSolver, Problems, ScaledTargetSolver
from tenfold.engines.linear.wide import ridge_by_column
from tenfold.engines.solver import Responses
from tenfold.engines.table import Fold

# As a share of the slope that would explain the whole target, this much may be rounding alone.
_NOISE = 1e-12
_MOST_STRETCH = 1e100


class AdaptiveLassoSolver(LassoSolver):
    name = "adaptive-lasso"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **LassoSolver.supported,
        "gamma": allow.positive,
        "ridge_alpha": allow.positive,
    }
    varied = ("alpha", "gamma", "ridge_alpha")
    unsound = "the first stage rests on rounding, or the fit does not converge within max_iter"

    def minimise(self, problems: Problems, penalties: Floats, is_sound: Mask) -> Floats:
        alphas, gammas, ridge_alphas = penalties.T
        ridge_alphas, stages = np.unique(ridge_alphas, return_inverse=True)
        is_stage_sound = np.ones((len(is_sound), len(ridge_alphas)), dtype=bool)
        sizes = np.abs(_first_stage(problems, ridge_alphas, is_stage_sound))
        is_sound &= is_stage_sound[:, stages]
        norms, totals = np.hsplit(np.abs(problems.norms()), [-1])
        paths = defaultdict[tuple[int, float], list[int]](list)
        for setting, key in enumerate(zip(stages.tolist(), gammas.tolist(), strict=True)):
            paths[key].append(setting)

        slopes = np.empty((*is_sound.shape, 1, norms.shape[1]))
        for (stage, gamma), path in paths.items():
            lasso = problems.total_weights * problems.units * alphas[path]
            noise = _NOISE * np.sqrt(totals / (norms + ridge_alphas[stage]))
            with np.errstate(all="ignore"):
                stretches = (sizes[:, stage] / problems.units) ** gamma
                # A small gamma can lift a first slope that is mere rounding into the model.
                pulls = (noise / problems.units) ** gamma * np.sqrt(norms * totals)
            is_clear = lasso > (pulls * (sizes[:, stage] < noise)).max(axis=1, keepdims=True)
            is_usable = stretches.max(axis=1, keepdims=True) < _MOST_STRETCH
            stretches = np.where(is_usable, stretches, 0)
            is_good = np.ascontiguousarray(is_sound[:, path] & is_clear & is_usable)
            # A NaN tells a doubtful first stage from a second that is only unfinished.
            marks = np.where(is_good, 1.0, np.nan)[:, :, None, None]
            found = marks * self.descend(
                problems.stretched(stretches), lasso, 0 * lasso, False, is_good
            )
            slopes[:, path], is_sound[:, path] = found * stretches[:, None, None], is_good
        return slopes

    def respond(self, values: Floats, fold: Fold) -> Responses:
        return {"predict": values[:, 0]}


class ScaledTargetAdaptiveSolver(ScaledTargetSolver, AdaptiveLassoSolver):
    """Dividing the target divides the first stage's slopes too."""

    @staticmethod
    def covers(regressor: object) -> bool:
        # It is chosen by the regressor's class.
        return True


def _first_stage(problems: Problems, alphas: Floats, is_sound: Mask) -> Floats:
    """Ridge's slopes, by fit, alpha and column."""
    values, size = problems.values, problems.values.shape[1] - 1
    solve = partial(solve_ridge, penalties=alphas, is_sound=is_sound)
    if problems.is_wide:
        return ridge_by_column(values[0], size, solve)[:, :, 0]
    return solve(values.copy(), size)[:, :, 0]
