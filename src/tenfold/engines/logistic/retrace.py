"""scikit-learn's descent on any weights and scaling of one table, where it can be followed."""

from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.logistic.descent import descend
from tenfold.engines.logistic.design import Design, all_dense, lay_out, whole_lanes
from tenfold.engines.logistic.expansion import NO_EXPANSION, Expansion
from tenfold.engines.logistic.lanes import LANES
from tenfold.engines.logistic.objective import Model, width_of
from tenfold.engines.logistic.row_space import UNTURNED, Basis, turn
from tenfold.engines.table import Declined, Fold, Table

# Rounding shifts the count of steps a little, so a fit that nears max_iter might have hit it.
_SAFE_SHARE_OF_MAX_ITER = 0.9
# SciPy's cap on evaluations of the loss is 15,000.
_MOST_STEPS = 10_000
# Two descents that round differently drift apart after about this many steps. Both still end within
# `tol`, which is close enough unless that is tight, or the rounding is single precision's.
STEPS_RETRACED = 100
_TIGHT_TOL, _MOST_LATE_MOVEMENT = 1e-6, 2e-4
_SINGLE_TOL, _LARGEST_IF_SINGLE = 1e-4, 20
# With more rows, or fewer columns for each, turning a table costs more than it saves.
_MOST_ROWS_TURNED, _LEAST_COLUMNS_PER_ROW = 400, 2
# Turning rounds the rows' products, and a weak penalty lets that through to the decision values.
_LONGEST_ROW_OVER_PENALTY = 1e7
_NO_TRAIL = np.empty((0, 0))

# The shift and factor of each column.
Scaling = tuple[Floats, Floats] | None


class Descent(NamedTuple):
    """`values` has a row for each tested row, and `point` one for each output.

    `trail` has the first points tried after zero, flat and padded, and then rows of NaN.
    """

    values: Floats
    point: Floats
    n_steps: int
    trail: Floats


class _View(NamedTuple):
    design: Design
    offset: Floats
    factor: Floats
    basis: Basis


class Retracer:
    def __init__(self, estimator: Any, table: Table, whole: Fold) -> None:
        self.tol, self.fit_intercept = float(estimator.tol), bool(estimator.fit_intercept)
        self.is_tight = self.tol < _TIGHT_TOL
        # scikit-learn 1.10 replaces C by its inverse, alpha.
        self.penalty = float(estimator.alpha if estimator.C == "deprecated" else 1 / estimator.C)
        self.most_steps = min(int(_SAFE_SHARE_OF_MAX_ITER * estimator.max_iter), _MOST_STEPS)
        if table.single:
            self.most_steps = min(self.most_steps, STEPS_RETRACED)
            if self.tol < _SINGLE_TOL or _largest_column(table, whole) > _LARGEST_IF_SINGLE:
                raise Declined("in float32, the fit depends on rounding at this scale or tol")
        self._origin = table.origin
        self._design = lay_out(table.matrix, table.origin)
        n_rows = len(table.matrix)
        self._by_column = None
        if n_rows <= min(_MOST_ROWS_TURNED, self._design.n_dense / _LEAST_COLUMNS_PER_ROW):
            self._by_column = np.ascontiguousarray(table.matrix.T)
        weights = whole.sample_weights
        heaviest = 1.0 if weights is None else weights.max(initial=1.0)
        self._longest_row = _LONGEST_ROW_OVER_PENALTY * self.penalty / heaviest
        self._unscaled: _View | None = None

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
        design, offset, factor, basis = self._view(scaling)
        n_outputs = 1 if n_classes == 2 else n_classes
        model = Model(
            design.slots, offset, factor, self.fit_intercept, n_outputs, width_of(n_outputs)
        )
        size = n_outputs * (len(factor) + 1)
        values = np.empty((1 + self.is_tight, len(tested), n_outputs))
        trail = np.full((n_recorded, whole_lanes(size)), np.nan) if n_recorded else _NO_TRAIL
        settings = self.penalty, self.tol, self.most_steps
        n_steps, point = descend(
            design,
            model,
            basis,
            expansion,
            labels,
            weights,
            *settings,
            tested,
            values,
            trail.ravel(),
        )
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
        return Descent(values[0], point[:size].reshape(n_outputs, -1), n_steps, trail)

    def places(self, n_outputs: int) -> Ints:
        """As `Expansion.places`."""
        slots = self._design.slots
        slots = np.append(slots, self._design.n_dense + LANES + len(slots))
        return (slots * width_of(n_outputs) + np.arange(n_outputs)[:, None]).ravel()

    def _view(self, scaling: Scaling) -> _View:
        if scaling is None:
            if self._unscaled is None:
                n_columns = len(self._origin)
                self._unscaled = self._view((np.zeros(n_columns), np.ones(n_columns)))
            return self._unscaled
        shift, factor = scaling
        if self._by_column is not None:
            seen = self._by_column - shift[:, None]
            seen *= factor[:, None]
            if found := turn(seen, self._longest_row):
                turned, basis = found
                origin = np.zeros(turned.shape[1])
                return _View(all_dense(turned, origin), origin, origin + 1, basis)
        return _View(self._design, self._origin - shift, factor, UNTURNED)


def _largest_column(table: Table, whole: Fold) -> float:
    """The root mean square of the largest column, as the model sees it."""
    seen = table.as_seen(whole.columns)
    return float(np.sqrt(np.einsum("ij,ij->j", seen, seen).max() / len(seen)))
