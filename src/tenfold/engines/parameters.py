"""Which settings of an estimator a fast engine covers."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.table import Declined

Check = Callable[[Any], bool]


def check_parameters(estimator: Any, supported: Mapping[str, Check]) -> None:
    """Decline anything unknown. An invalid value thus reaches scikit-learn, which explains it."""
    name = type(estimator).__name__
    for parameter, usual in _defaults(estimator.__class__).items():
        value = getattr(estimator, parameter)
        is_default = type(value) is type(usual) and value == usual
        if not (is_default or (parameter in supported and supported[parameter](value))):
            raise Declined(f"no fast engine covers {name}({parameter}={value!r})")
    if has_callbacks(estimator):
        raise Declined(f"the {name} has callbacks")


def has_callbacks(estimator: Any) -> bool:
    return any("callback" in attribute and value for attribute, value in vars(estimator).items())


def row_weights(given: Any, n_rows: int) -> Floats | None:
    if given is None:
        return None
    weights = np.asarray(given)
    is_per_row = weights.shape == (n_rows,) and weights.dtype.kind in "biuf"
    if not (is_per_row and np.isfinite(weights).all() and weights.min() >= 0):
        raise Declined("sample_weight is not one finite, non-negative number for each row")
    return np.array(weights, dtype=np.float64)


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return kind().get_params(deep=False)


def one_of(*choices: str | None) -> Check:
    return lambda value: (value is None or isinstance(value, str)) and value in choices


def whole(least: int, most: int = 2**31 - 1) -> Check:
    return lambda value: (
        isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most
    )


def number(least: float, most: float = math.inf) -> Check:
    """A finite number in a closed range."""
    return lambda value: (
        isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most
    )


def share(value: Any) -> bool:
    return isinstance(value, float | np.floating) and 0 < float(value) < 1


def rising_pair(least: float, most: float) -> Check:
    return lambda value: (
        isinstance(value, tuple)
        and len(value) == 2
        and all(map(number(least, most), value))
        and value[0] < value[1]
    )


def either(*checks: Check) -> Check:
    return lambda value: any(check(value) for check in checks)


def boolean(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def class_weight(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(number(0), value.values()))
    return one_of("balanced")(value)


def random_state(value: Any) -> bool:
    return isinstance(value, np.random.RandomState) or whole(0, 2**32 - 1)(value)


positive = number(math.ulp(0))
n_jobs = either(whole(1), whole(-1024, -1))
