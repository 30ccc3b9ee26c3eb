"""scikit-learn's descent on any weights and scaling of one table, where it can be followed."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.logistic.descent import descend
from tenfold.engines.logistic.design import whole_lanes
from tenfold.engines.logistic.expansion import NO_EXPANSION, Expansion
from tenfold.engines.logistic.lanes import LANES
from tenfold.engines.logistic.objective import Model, width_of
from tenfold.engines.logistic.views import Scaling, View, Views
from tenfold.engines.table import Declined

# Rounding shifts the count of steps a little, so a fit that nears max_iter might have hit it.
_SAFE_SHARE_OF_MAX_ITER = 0.9
# SciPy's cap on evaluations of the loss is 15,000.
_MOST_STEPS = 10_000
# Two descents that round differently drift apart after about this many steps. Both still end within
# `tol`, which is close enough unless that is tight, or the rounding is single precision's.
STEPS_RETRACED = 100
_TIGHT_TOL, _MOST_LATE_MOVEMENT = 1e-6, 2e-4
_SINGLE_TOL, _LARGEST_IF_SINGLE = 1e-4, 20
# Turning rounds the rows' products, and a weak penalty lets that through to the decision values.
_LONGEST_ROW_OVER_PENALTY = 1e7
_NO_TRAIL = np.empty((0, 0))


class Descent(NamedTuple):
    """`values` has a row for each tested row, and `point` one for each output.

    `trail` has the first points tried after zero, flat and padded, and then rows of NaN.
    """

    values: Floats
    point: Floats
    n_steps: int
    trail: Floats


class Retracer:
    """`setting` is its one row of `descend`'s settings."""

    def __init__(self, estimator: Any, views: Views) -> None:
        self.tol, self.fit_intercept = float(estimator.tol), bool(estimator.fit_intercept)
        self.is_tight = self.tol < _TIGHT_TOL
        # scikit-learn 1.10 replaces C by its inverse, alpha.
        self.penalty = float(estimator.alpha if estimator.C == "deprecated" else 1 / estimator.C)
        self.most_steps = min(int(_SAFE_SHARE_OF_MAX_ITER * estimator.max_iter), _MOST_STEPS)
        if views.table.single:
            self.most_steps = min(self.most_steps, STEPS_RETRACED)
            if self.tol < _SINGLE_TOL or views.largest_column > _LARGEST_IF_SINGLE:
                raise Declined("in float32, the fit depends on rounding at this scale or tol")
        self.setting = np.array([[self.penalty, self.tol, self.most_steps]])
        self.longest_turned = _LONGEST_ROW_OVER_PENALTY * self.penalty / views.heaviest
        self._views = views

    def fit(
        self,
        labels: Ints,
        n_classes: int,
        weights: Floats,
        scaling: Scaling,
        tested: Ints,
        expansion: Expansion = NO_EXPANSION,
        n_recorded: int = 0,
    ) -> Descent:
        """The arguments are as `descend` describes them."""
        view = self._views.behind(scaling, self.longest_turned)
        n_outputs = 1 if n_classes == 2 else n_classes
        size = n_outputs * (len(view.factor) + 1)
        trail = np.full((n_recorded, whole_lanes(size)), np.nan) if n_recorded else _NO_TRAIL
        values, (n_steps,), point = self.descend_each(
            self.setting, view, labels, n_classes, weights, tested, expansion, trail
        )
        self.check(n_steps, values[0])
        return Descent(values[0, 0], point[:size].reshape(n_outputs, -1), n_steps, trail)

    def descend_each(
        self,
        settings: Floats,
        view: View,
        labels: Ints,
        n_classes: int,
        weights: Floats,
        tested: Ints,
        expansion: Expansion = NO_EXPANSION,
        trail: Floats = _NO_TRAIL,
    ) -> tuple[Floats, list[int], Floats]:
        """`descend`'s values, steps and point, for settings with this intercept and tightness."""
        design, offset, factor, basis, _ = view
        n_outputs = 1 if n_classes == 2 else n_classes
        model = Model(
            design.slots, offset, factor, self.fit_intercept, n_outputs, width_of(n_outputs)
        )
        values = np.empty((len(settings), 1 + self.is_tight, len(tested), n_outputs))
        steps = np.empty(len(settings), np.intp)
        point = descend(
            design,
            model,
            basis,
            expansion,
            labels,
            weights,
            settings,
            tested,
            values,
            steps,
            trail.ravel(),
        )
        return values, steps.tolist(), point

    def check(self, n_steps: int, values: Floats) -> None:
        """Decline a descent that scikit-learn's might not match. `values` has both layers."""
        if n_steps < 0:
            raise Declined("the fit converges slowly, or not within max_iter")
        # The slower the descent, the more of the way is left for the same late movement.
        slowness = (n_steps / STEPS_RETRACED) ** 2
        if (
            self.is_tight
            and slowness > 1
            and np.abs(values[1]).max() > _MOST_LATE_MOVEMENT / slowness
        ):
            raise Declined("the fit stops while its decision values are still moving")

    def places(self, n_outputs: int) -> Ints:
        """As `Expansion.places`."""
        design = self._views.design
        slots = np.append(design.slots, design.n_dense + LANES + len(design.slots))
        return (slots * width_of(n_outputs) + np.arange(n_outputs)[:, None]).ravel()
