"""Which settings of an estimator a fast engine covers."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import clone

from tenfold.engines.table import Declined

Check = Callable[[Any], bool]


def check_parameters(estimator: Any, supported: Mapping[str, Check]) -> None:
    """Decline anything unknown. An invalid value thus reaches scikit-learn, which explains it."""
    default = type(estimator)()
    name = type(estimator).__name__
    for parameter, value in estimator.get_params(deep=False).items():
        usual = getattr(default, parameter)
        is_default = type(value) is type(usual) and value == usual
        if not (is_default or (parameter in supported and supported[parameter](value))):
            raise Declined(f"no fast engine covers {name}({parameter}={value!r})")
    if any("callback" in attribute for attribute in vars(clone(estimator))):
        raise Declined(f"the {name} has callbacks")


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
