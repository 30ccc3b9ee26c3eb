"""A left-out row's label, from the fit on all rows and one Newton step that takes the row out.

Lengths here are in the norm of the Hessian without that row. A move of length d changes the margin
between two classes by at most d times the margin's `reach`. So a label stands if its margins are
wider than the step's own error, and than the play in where L-BFGS stops.
"""

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.logistic.curvature import Surface, with_every_class
from tenfold.engines.logistic.retrace import Descent
from tenfold.engines.table import Declined, LeftOut

# A step is wrong by about its own square. This share of it is allowed besides.
_STEP_ERROR = 0.25
# Where a fit stops, in lengths of the all-rows fit's distance from its optimum. Among many
# coefficients, little of that length lies along any one margin.
_MOST_PLAY, _PLAY_OVER_ALL_COEFFICIENTS = 3.0, 8.0
# Of the root mean square change in decision values from there to the optimum.
_LARGEST_GAP = 0.1
_LARGEST_RESCALING = 0.25
# An error under this share of the play is lost in it.
_LOST_IN_PLAY = 0.05
# A row that holds up its own fit, where the curvature changes along the way, is beyond one step.
_MOST_LEVERAGE, _LONGEST_MOVE = 0.1, 0.5
# Past this, rounding could spoil the inverse.
_WORST_CONDITION = 1e11


class Margins:
    """`balanced_from` has the sample weights, where class weights are learned from them.

    With `allows_play`, a label need only be that of some point where the fit might have stopped.
    """

    def __init__(
        self,
        surface: Surface,
        fit: Descent,
        penalty: float,
        tol: float,
        balanced_from: Floats | None,
    ) -> None:
        self._surface, self._point, self._penalty = surface, fit.point, penalty
        gradients, hessian = surface.derivatives(fit.point)
        is_intercept = np.arange(1, fit.point.size + 1) % fit.point.shape[1] == 0
        gradient = gradients.sum(axis=0) + penalty * fit.point.ravel() * ~is_intercept
        hessian += np.diag(np.where(is_intercept, not surface.fit_intercept, penalty))
        # Under a strong penalty, a fit can stop before its intercept has moved at all.
        slack = tol * surface.weights.sum() * surface.fit_intercept
        flattest = hessian.diagonal()[is_intercept].min()
        if len(fit.point) > 1:
            # Raising every intercept changes no margin, so any curvature will do for that.
            hessian += np.outer(is_intercept, is_intercept) * hessian[-1, -1]
        self._inverse = _inverse(hessian)

        # A fit may stop anywhere within `tol`, and this one may have gone further by luck.
        steepest = np.abs(gradient).max() / surface.weights.sum()
        luck = max(1.0, tol / steepest) if steepest else np.nan
        share = min(_MOST_PLAY, _PLAY_OVER_ALL_COEFFICIENTS / np.sqrt(fit.point.size))
        distance = luck * float(self._length(gradient))
        shares, _ = surface.residuals(np.arange(len(fit.values)), fit.values)
        curvature = surface.weights @ (shares * (1 - shares)).sum(axis=1)
        if not distance <= _LARGEST_GAP * np.sqrt(curvature):
            raise Declined("the fit stops too far from its optimum for one Hessian to serve")
        self._play = max(share * distance, slack / np.sqrt(flattest))
        self.allows_play = False
        self._class_pulls = self._length(gradients)
        self._shares_of_all = None if balanced_from is None else balanced_from / balanced_from.sum()

    def labels(self, left_out: LeftOut) -> tuple[Ints, Mask]:
        values, doubts = self.values(left_out)
        winners = values.argmax(axis=1)
        margins = values.max(axis=1, keepdims=True) - values
        margins[np.arange(len(winners)), winners] = np.inf
        return winners, (margins > doubts).all(axis=1)

    def values(self, left_out: LeftOut) -> tuple[Floats, Floats]:
        """Each class's decision value, and how far its margin from the highest may be off."""
        rows, surface = left_out.rows, self._surface
        n_outputs, n_features = self._point.shape
        features = surface.features(rows)
        values = features @ self._point.T
        shares, residuals = surface.residuals(rows, values)
        by_feature = self._inverse.reshape(-1, n_features) @ features.T
        by_feature = by_feature.reshape(n_outputs, n_features, n_outputs, len(rows))
        leverage = np.einsum("afbr,rf->rab", by_feature, features)
        identity = np.eye(n_outputs)
        own = (surface.weights[rows, None] * shares)[:, :, None] * (identity - shares[:, None])
        # Woodbury's identity takes the row's own curvature out of the Hessian.
        leverage = np.linalg.solve(identity - leverage @ own, leverage)
        moves = np.einsum("rab,rb->ra", leverage, residuals)
        step = np.sqrt(np.abs(np.einsum("ra,ra->r", moves, residuals)))[:, None]
        values = with_every_class(values + moves)

        if n_outputs == 1:
            reach = np.sqrt(np.abs(leverage[:, 0]))
        else:
            places, winners = np.arange(len(rows)), values.argmax(axis=1)
            alone, with_winner = np.einsum("raa->ra", leverage), leverage[places, winners]
            reach = np.sqrt(np.abs(alone + alone[places, winners, None] - 2 * with_winner))
        error = step * (_STEP_ERROR + reach * step)
        error += self._rescaling(left_out) + self._rebalancing(rows)
        is_swayed = np.einsum("rab,rba->r", leverage, own) > _MOST_LEVERAGE
        error[is_swayed & ((reach * (step + self._play)).max(axis=1) > _LONGEST_MOVE)] = np.nan
        if self.allows_play:
            return values, np.where(error <= _LOST_IN_PLAY * self._play, 0, reach * error)
        return values, reach * (error + self._play)

    def _rescaling(self, left_out: LeftOut) -> Floats | float:
        """How far a row's own scaler can move the fit: it only changes each column's penalty."""
        if left_out.columns is None:
            return 0.0
        changes = (self._surface.factor / left_out.columns.factor) ** 2 - 1
        lengths = np.sqrt(self._penalty * changes**2 @ (self._point[:, :-1] ** 2).sum(axis=0))
        is_slight = np.abs(changes).max(axis=1) <= _LARGEST_RESCALING
        return np.where(is_slight, 2 * lengths, np.nan)[:, None]

    def _rebalancing(self, rows: Ints) -> Floats | float:
        """How far the fit can move when the classes are evened out without the row."""
        if self._shares_of_all is None:
            return 0.0
        weights, n_classes = self._surface.weights, len(self._class_pulls)
        in_class = weights[rows] * n_classes / weights.sum()
        in_all = self._shares_of_all[rows]
        own_pull = self._class_pulls[self._surface.table.target[rows]]
        lengths = own_pull * in_class + self._class_pulls.sum() * in_all
        return np.where(in_class + in_all <= _LARGEST_RESCALING, 2 * lengths, np.nan)[:, None]

    def _length(self, gradients: Floats) -> Floats:
        """Of the Newton step that each gradient calls for."""
        return np.sqrt(np.abs((gradients @ self._inverse * gradients).sum(axis=-1)))


def _inverse(hessian: Floats) -> Floats:
    try:
        inverse = np.linalg.inv(hessian).astype(np.float64, copy=False)
    except np.linalg.LinAlgError as error:
        raise Declined("the loss is flat in some direction") from error
    inflation = inverse.diagonal() * hessian.diagonal()
    if not (inflation.min() > 0 and inflation.max() < _WORST_CONDITION):
        raise Declined("the loss is flat in some direction")
    return inverse
