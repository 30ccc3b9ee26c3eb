"""One pair's fit without one row: its sign by proof, or its value in few steps from the anchor.

Let f be the anchor's decision function and a its coefficients. Take any change d that sums to
zero, keeps the other rows within their bounds, and leaves the row with a coefficient of -s. Then
weak duality, with the strong convexity of the primal, shows that the fit without the row has at
least the value

    f(row) - (slack + (drift + |d|)² / 4) / s

and likewise with the signs reversed. `slack` is the duality gap between f and a + d on the other
rows, |d| is the kernel's norm, and `drift` is how far the expansion of a is from f in the kernel
of that fit, whose gamma and scaler have not seen the row.
"""

import math
from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.pair import DOUBT, Anchor, Decisions, finish, has_clear_order
from tenfold.engines.svm.smo import Dual
from tenfold.engines.svm.workspace import Workspace

_FEWEST_NEAR, _MOST_NEAR = 255, 2047
_PROOF_STEPS, _PROOF_GAP, _PROOF_REACH = 300, 0.2, 16
# Slopes are measured over a stretch of this length.
_STRIDE = 0.01


class Facts(NamedTuple):
    """What bounds need of an anchor: numbers for one pair, or a column of them for all.

    A value within `doubt` of zero may owe its sign to the anchor's own error. Free rows share out
    a lost coefficient of up to `room`; all but one of them have at least the share `others`, and
    `square` is the squared norm of the shares.
    """

    intercept: Any
    doubt: Any
    widened_norm: Any
    slack: Any
    gap: Any
    room: Any
    others: Any
    square: Any


def widening(n_columns: int) -> float:
    """A factor for gamma. That kernel's spectrum bounds the effect of any small stretch."""
    return 1 + min(0.5, 3 / n_columns)


def drift_factors(logs: Floats) -> tuple[Floats, Floats]:
    """For each row of stretches: drift over the widened norm, and the most a kernel value moves.

    With spectral densities p before and q after, drift² weighs the spectrum of a by (p - q)² / q.
    That is at most p x² exp(x), where x = |log(q / p)| grows linearly in the squared frequency.
    The factor's square is the largest ratio of this to the widened density.
    """
    n_columns, sizes = logs.shape[1], np.abs(logs)
    wider, largest = widening(n_columns), np.expm1(np.minimum(sizes.max(axis=1), 1))
    decay = (1 - 1 / wider) / 2
    n_moved = np.minimum(sizes.sum(axis=1) / np.maximum(largest, 1e-300), n_columns)
    peak = np.exp(decay * n_moved / 2 - 1) * wider ** (n_columns / 4)
    factors = largest / np.maximum(decay - largest / 2, decay / 2) * peak
    return np.where(largest < decay, factors, np.nan), largest


class LeftOutPair:
    """`widened` is the anchor's kernel with gamma × `widening`, if the kernel can drift."""

    def __init__(
        self,
        work: Workspace,
        points: Points,
        widened: Points | None,
        anchor: Anchor,
        tol: float,
        n_threads: int,
    ) -> None:
        self.anchor = anchor
        self._work, self._points, self._tol, self._n_threads = work, points, tol, n_threads
        rows, low, high, coefficients, residuals = anchor.dual
        self._by_row = rows.argsort()
        self._sorted_rows = rows[self._by_row]
        self._pulls = pulls = residuals - anchor.intercept
        widened_norm = 0.0
        if widened is not None:
            support = coefficients != 0
            sums = work.expansion(widened, rows, coefficients, rows[support], True, n_threads)
            widened_norm = math.sqrt(abs((sums * coefficients[support]).sum()))
        rooms = np.minimum(high - coefficients, coefficients - low)
        room, gap = rooms.sum(), max(anchor.gap, 0.0)
        self._shares = rooms / room if room else rooms
        self._shared = work.expansion(points, rows, self._shares, rows, True, n_threads)
        is_firm = anchor.leeway <= 0 and gap < tol and has_clear_order(anchor.dual, gap)
        self.facts = Facts(
            anchor.intercept,
            DOUBT * gap if is_firm else math.inf,
            widened_norm,
            abs((np.maximum(pulls * high, pulls * low) - pulls * coefficients).sum()),
            gap,
            room,
            1 - self._shares.max(),
            abs((self._shares * self._shared).sum()),
        )
        self._slopes: Floats | None = None
        self._lock = Lock()

    def _place(self, row: int) -> int | None:
        at = self._sorted_rows.searchsorted(row)
        is_member = at < len(self._by_row) and self._sorted_rows[at] == row
        return int(self._by_row[at]) if is_member else None

    def keeps_sign(self, row: int, value: float, drift: float, most_moved: float) -> bool:
        """Search the rows near the margin for the best d. Half of it solves an SVM's dual."""
        margin, place = abs(value) - DOUBT * self._tol, self._place(row)
        if not (margin > 0 and math.isfinite(drift)):
            return False
        rows = self._near.rows.copy()
        low, high, halves, pulls = (terms.copy() for terms in self._near[1:])
        coefficient = 0.0 if place is None else self.anchor.dual.coefficients[place]
        if place is not None and place < len(rows) - 1:
            low[place] = high[place] = 0
        rows[-1], pulls[-1] = row, -math.copysign(margin, value)
        dual = Dual(rows, low, high, halves, pulls.copy())
        self._work.optimize(self._points, dual, _PROOF_GAP * margin, _PROOF_STEPS)
        square = abs((halves * (pulls - dual.residuals)).sum())
        norm = 2 * math.sqrt(square + most_moved * np.abs(halves).sum() ** 2)
        slack = self.facts.slack - 2 * (halves[:-1] * pulls[:-1]).sum()
        reach = -(coefficient + 2 * halves[-1]) * math.copysign(1, value)
        return bool(slack + (drift + norm) ** 2 / 4 < reach * margin and reach > 0)

    @cached_property
    def _near(self) -> Dual:
        """Bounds on half of d, with a last place for the row that is left out."""
        size = min(max(_FEWEST_NEAR, 2 * self.anchor.n_free), _MOST_NEAR)
        rows, low, high, coefficients, _ = self.anchor.dual.part(slice(size))
        reach = _PROOF_REACH * (high - low).max()
        return Dual(
            np.append(rows, 0),
            np.append((low - coefficients) / 2, -reach),
            np.append((high - coefficients) / 2, reach),
            np.zeros(len(rows) + 1),
            np.append(self._pulls[:size], 0),
        )

    def correction(
        self, stretch: Floats, unit: float, lost: float, stretched: Callable[[Floats], Points]
    ) -> Floats | None:
        """What a small stretch adds to the anchor's expansion, if the first order is enough.

        One step along any axis of `stretch` has the length `unit`.
        """
        length = unit * math.sqrt(np.square(stretch).sum())
        # By Cauchy-Schwarz in the spectrum, these bound the rest of the series, and the effect
        # of the stretch on the shares.
        error = self._norm * (length + _STRIDE**2) + abs(lost) * math.sqrt(self.facts.square / 2)
        if length > _STRIDE / 2 or error * length > self._tol / 4:
            return None
        rows, _, _, weights, _ = self.anchor.dual
        with self._lock:
            if self._slopes is None:
                self._slopes = np.empty((len(stretch), len(rows)))
                for axis, step in enumerate(np.eye(len(stretch)) * _STRIDE / unit):
                    ahead, behind = (
                        self._work.expansion(points, rows, weights, rows, False, self._n_threads)
                        for points in (stretched(step), stretched(-step))
                    )
                    self._slopes[axis] = (ahead - behind) / (2 * step[axis])
        return np.einsum("a,ar->r", stretch, self._slopes)

    @cached_property
    def _norm(self) -> float:
        dual = self.anchor.dual
        return math.sqrt(abs((dual.coefficients * (self.anchor.signs - dual.residuals)).sum()))

    def without(self, points: Points, row: int, correction: Floats | None) -> Decisions | None:
        """The row stays in the problem with no room to move, so that its residual is kept."""
        rows, low, high, coefficients, residuals = self.anchor.dual
        if (place := self._place(row)) is None:
            return None
        lost, others = coefficients[place], 1 - self._shares[place]
        if not abs(lost) < self.facts.room * others:
            return None
        residuals = residuals.copy() if correction is None else residuals - correction
        low, high, coefficients = low.copy(), high.copy(), coefficients.copy()
        if lost:
            moved = lost / others
            coefficients += moved * self._shares
            residuals -= moved * self._shared
            residuals += self._work.expansion(points, np.array([row]), np.array([moved]), rows)
        low[place] = high[place] = coefficients[place] = 0

        def values(dual: Dual, intercept: float) -> Floats:
            return self.anchor.signs[[place]] - dual.residuals[place] + intercept

        dual = Dual(rows, low, high, coefficients, residuals)
        return finish(self._work, points, dual, self._tol, values)
