"""One resample's fits from start to finish, in one call that is free of the GIL."""

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import as_index, exact
from tenfold.engines.logistic.design import TILE_ROWS, Design, select
from tenfold.engines.logistic.expansion import Expansion
from tenfold.engines.logistic.lanes import LANES
from tenfold.engines.logistic.lbfgs import minimize
from tenfold.engines.logistic.objective import OPENING_TRIALS, Model, Problem, slopes_at
from tenfold.engines.logistic.products import decide
from tenfold.engines.logistic.row_space import Basis
from tenfold.engines.logistic.vectors import zeros


@exact
def descend(
    design: Design,
    model: Model,
    basis: Basis,
    expansion: Expansion,
    labels: Ints,
    weights: Floats,
    settings: Floats,
    tested: Ints,
    values: Floats,
    steps: Ints,
    trail: Floats,
) -> Floats:
    """A fit for each penalty, tol and limit of steps in `settings`. Returns the last one's point.

    `steps[fit]` gets what `minimize` counts, `values[fit, 0]` the decision values of the `tested`
    rows, and `values[fit, 1]`, if there is one, their late movement. `labels` and `weights` follow
    the table's rows; with an `expansion`, they follow the tested rows, which are the ones left out.
    """
    is_expanded, room = len(expansion.losses) > 0, len(weights) + LANES
    rows, kept_labels = np.empty(room, np.intp), np.empty(room, np.intp)
    shares = np.empty(room, np.float64)
    n_rows, total = np.uintp(0), 0.0
    for row in range(len(weights)):
        # Written whether kept or not, since a branch here would be guessed wrongly.
        rows[n_rows], kept_labels[n_rows], shares[n_rows] = row, labels[row], weights[row]
        n_rows += np.uintp(weights[row] > 0)
        total += weights[row]
    n_kept = as_index(n_rows)
    scale = 1 / (expansion.total_weight - total if is_expanded else total)
    even_share = shares[0] * scale
    for place in range(n_kept):
        if shares[place] * scale != even_share:
            even_share = 0.0
        if is_expanded:
            rows[place] = tested[rows[place]]
        shares[place] *= -scale if model.width == 1 and kept_labels[place] else scale
    for place in range(n_kept, n_kept + LANES):
        kept_labels[place], shares[place] = 0, 0.0
    training, testing = select(design, rows, n_kept), select(design, tested, len(tested))
    n_sums = (design.n_dense + LANES + len(model.slots) + 1) * model.width
    opening, tile_values = zeros(OPENING_TRIALS * (n_sums + 1)), zeros(TILE_ROWS * model.width)
    size = -(-model.n_outputs * (len(model.slots) + 1) // LANES) * LANES
    problem = Problem(model, training, kept_labels, shares, even_share, scale, expansion, opening)

    for fit in range(len(settings)):
        penalty, tol = settings[fit, 0] * scale, settings[fit, 1]
        most_steps = as_index(settings[fit, 2])
        point, late_move = zeros(size), zeros(size)
        steps[fit] = minimize(problem, basis, penalty, tol, most_steps, point, late_move, trail)
        for layer in range(values.shape[1]):
            slopes = slopes_at(model, design.n_dense, late_move if layer else point)
            for place in range(len(tested)):
                if not place % TILE_ROWS:
                    decide(testing, place // TILE_ROWS, slopes, model.width, tile_values)
                first = place % TILE_ROWS * model.width
                for output in range(model.n_outputs):
                    values[fit, layer, place, output] = tile_values[first + output]
    return point
