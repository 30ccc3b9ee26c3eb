"""What PowerTransformer makes of the table."""

from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.core.resample import Resample
from tenfold.engines.parameters import boolean, check_parameters
from tenfold.engines.reshaping.exponents import bend_columns
from tenfold.engines.reshaping.reshaper import Reshaped, Reshaper, Sorted
from tenfold.engines.scalers import SCALERS
from tenfold.engines.table import Declined

_EPSILON = float(np.finfo(np.float64).eps)
# In deviations of a column.
_MOST_SLACK = 2e-6
# Its square is finite. SciPy's bounds keep the training rows below it.
_LARGEST = 1e150


class Power(Reshaper):
    def __init__(self, step: Any, n_rows: int) -> None:
        check_parameters(step, dict.fromkeys(["standardize", "copy"], boolean))
        self._standardizes = bool(step.standardize)

    def apply(self, columns: Sorted, resample: Resample, strict: Mask) -> Reshaped:
        values, counts = columns.by_column, resample.counts()
        if not resample.n_train:
            raise Declined("there are no training rows")
        logs = np.copysign(np.log1p(np.abs(values)), values)
        bent, slack = np.empty_like(values), np.empty(len(values))
        bend_columns(*columns, logs, counts, self._standardizes, bent, slack)
        for column in np.flatnonzero(~(slack <= np.where(strict, 0, _MOST_SLACK))):
            bent[column], slack[column] = _by_scipy(values[column], resample.train), 0
        if not np.abs(bent).max() <= _LARGEST:
            raise Declined("the power transform overflows")
        if self._standardizes:
            scaler = SCALERS[StandardScaler](StandardScaler(), bent, False, None)
            means, deviations = scaler.learn(counts)[:2, :, None]
            # Adding up rows one by one leaves about this much rounding in a mean.
            errors = np.abs(means) * _EPSILON * np.sqrt(resample.n_train) / 4
            if (errors > _MOST_SLACK * deviations).any():
                raise Declined("the power transform leaves little of a column but rounding")
            bent -= means
            bent /= deviations
        return Reshaped(bent, slack)


def _by_scipy(values: Floats, train: Ints) -> Floats:
    """The call that the transformer makes. The transformer itself is not safe in a thread."""
    from scipy.stats import yeojohnson, yeojohnson_normmax

    seen = values[train]
    try:
        # Unlike the filters of warnings, this is the thread's own.
        with np.errstate(over="raise", divide="raise", invalid="ignore", under="ignore"):
            if seen.std() <= 2 * len(seen) * _EPSILON * abs(seen.mean()):
                raise Declined("a column is constant but for rounding")
            return yeojohnson(values, yeojohnson_normmax(seen))
    except (FloatingPointError, ValueError) as error:
        raise Declined("the power transform warns or fails") from error
