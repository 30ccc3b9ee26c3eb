"""One thread for a booster on a small table.

Its threads wait for each other at every node, by spinning. On a small table that gains nothing, and
while another program holds a core it makes a fit ten times slower.
"""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from tenfold.core.libraries import is_from

MOST_CELLS_FOR_ONE_THREAD = 200_000


def has_booster(estimator: Any) -> bool:
    return any(
        isinstance(part, HistGradientBoostingClassifier | HistGradientBoostingRegressor)
        or is_from(part, "lightgbm")
        or is_from(part, "xgboost")
        for part in (estimator, *estimator.get_params().values())
    )


def in_one_thread() -> AbstractContextManager[Any]:
    """A model that is given its own `n_jobs` still takes that many."""
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _libraries(n_modules: int) -> ThreadpoolController:
    """Found again after any import, which may have brought an OpenMP of its own."""
    return ThreadpoolController().select(user_api="openmp")
