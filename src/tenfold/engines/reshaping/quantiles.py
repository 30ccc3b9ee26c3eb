"""What QuantileTransformer makes of the table, rounded as it rounds."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.base import clone

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.core.errors import recorded_warnings
from tenfold.core.jit import exact
from tenfold.core.resample import Resample
from tenfold.engines import parameters as allow
from tenfold.engines.reshaping.reshaper import Reshaped, Reshaper, Sorted
from tenfold.engines.scalers import order_statistics
from tenfold.engines.table import Declined

# For a normal output, a value this near an end is at that end, and the tails are cut this far in.
_MARGIN = 1e-7
_TAIL = _MARGIN - np.spacing(1.0)


class _Plan(NamedTuple):
    """The quantile for `levels[i]` lies `beyond[i]` of the way from one order statistic to the
    next. Those are at the two `places` that `pairs[:, i]` picks."""

    levels: Floats
    places: Ints
    pairs: Ints
    beyond: Floats
    raised: tuple[Warning, ...]


class Quantiles(Reshaper):
    def __init__(self, step: Any, n_rows: int) -> None:
        supported = {
            "n_quantiles": allow.whole(1),
            "output_distribution": allow.one_of("normal"),
            "subsample": allow.either(allow.whole(1), allow.one_of(None)),
            "random_state": allow.random_state,
            "copy": allow.boolean,
        }
        allow.check_parameters(step, supported)
        self._step, self._plans = step, dict[int, _Plan]()
        self._most_rows = step.subsample or np.inf
        if max(n_rows, step.n_quantiles) > self._most_rows:
            raise Declined("the quantiles come from a sample of the rows")

    def expect(self, sizes: Collection[int]) -> None:
        covered = [size for size in sizes if 0 < size <= self._most_rows]
        self._plans = {size: self._plans.get(size) or self._plan(size) for size in covered}

    def _plan(self, n_train: int) -> _Plan:
        """Releases define a quantile differently. Those of 0, 1, 2... show where each one lies."""
        with recorded_warnings() as caught:
            fitted = clone(self._step).fit(np.arange(float(n_train))[:, None])
        below, beyond = np.divmod(fitted.quantiles_[:, 0], 1)
        ends = np.minimum([*below, *below + 1], n_train - 1).astype(np.intp)
        places, pairs = np.unique(ends, return_inverse=True)
        raised = tuple(caught)
        return _Plan(fitted.references_, places, pairs.reshape(2, -1), beyond, raised)

    def apply(self, columns: Sorted, resample: Resample, strict: Mask) -> Reshaped:
        if (plan := self._plans.get(resample.n_train)) is None:
            raise Declined("the quantiles come from a sample of the rows, or from none")
        found = order_statistics(*columns, resample.counts(), plan.places)
        is_normal = self._step.output_distribution == "normal"
        shares = np.empty_like(columns.by_column)
        _place(*columns, found, plan.pairs, plan.beyond, plan.levels, is_normal, shares)
        if is_normal:
            ndtri(shares, out=shares).clip(ndtri(_TAIL), ndtri(1 - _TAIL), out=shares)
        return Reshaped(shares, raised=plan.raised)


@exact
def _place(
    by_column: Floats,
    order: Array,
    found: Floats,
    pairs: Ints,
    beyond: Floats,
    levels: Floats,
    is_normal: bool,
    shares: Floats,
) -> None:
    """Each value's level among its column's quantiles, by one walk up both."""
    n_levels = len(levels)
    quantiles = np.empty(n_levels)
    for column in range(len(by_column)):
        for at in range(n_levels):
            low, high, part = found[pairs[0, at], column], found[pairs[1, at], column], beyond[at]
            width = high - low
            quantiles[at] = low + width * part if part < 0.5 else high - width * (1 - part)
        lowest, highest = quantiles[0], quantiles[n_levels - 1]
        n_below = n_up_to = 0
        previous, share = np.nan, 0.0
        for row in order[column]:
            value = by_column[column, row]
            if value != previous:
                previous = value
                while n_below < n_levels and quantiles[n_below] < value:
                    n_below += 1
                while n_up_to < n_levels and quantiles[n_up_to] <= value:
                    n_up_to += 1
                if value <= lowest or (is_normal and value - _MARGIN < lowest):
                    share = 0.0
                elif value == highest or (is_normal and value + _MARGIN > highest):
                    share = 1.0
                elif value > highest:
                    share = levels[n_levels - 1]
                elif n_up_to > n_below:
                    share = 0.5 * (levels[n_below] + levels[n_up_to - 1])
                else:
                    # The mean of an interpolation from below and one from above.
                    low, high = quantiles[n_below - 1], quantiles[n_below]
                    slope = (levels[n_below] - levels[n_below - 1]) / (high - low)
                    rising = levels[n_below - 1] + slope * (value - low)
                    share = 0.5 * (rising + (levels[n_below] - slope * (high - value)))
            shares[column, row] = share
