"""An estimator under each of a grid's settings, without the cost of a clone for each."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from numbers import Number
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

Settings = Mapping[str, Any]


def variants(estimator: Any, grid: Iterable[Settings]) -> list[Any]:
    """As `clone(estimator).set_params(**settings)` for each, but to be cloned before any change.

    Steps that have the same settings are one object, which is how engines know what to share.
    """
    maker = _Maker()
    return [maker.vary(estimator, settings) for settings in list(grid)]


class _Maker:
    def __init__(self) -> None:
        self._made: dict[Hashable, Any] = {}
        self._names: dict[type, set[str]] = {}

    def vary(self, part: Any, settings: Settings) -> Any:
        if not settings:
            return part
        key = id(part), *((name, _identity(value)) for name, value in settings.items())
        if key not in self._made:
            self._made[key] = self._make(part, settings)
        return self._made[key]

    def _make(self, part: Any, settings: Settings) -> Any:
        nested = defaultdict[str, dict[str, Any]](dict)
        for name, value in settings.items():
            own, _, rest = name.partition("__")
            nested[own] |= {rest: value} if rest else {}

        def changed(name: str, value: Any) -> Any:
            return self.vary(settings.get(name, value), nested[name])

        if type(part) is Pipeline and _names_steps(part, nested):
            settings = {"steps": [(name, changed(name, step)) for name, step in part.steps]}
        elif self._are_plain(part, nested):
            settings = {name: changed(name, getattr(part, name)) for name in nested}
        else:
            return clone(part).set_params(**clone(dict(settings), safe=False))
        varied = copy.copy(part)
        vars(varied).update(settings)
        return varied

    def _are_plain(self, part: Any, names: Settings) -> bool:
        """Whether `set_params` would do nothing but assign them."""
        kind = type(part)
        is_known = kind.__module__.startswith(("sklearn.", "tenfold."))
        if not (is_known and getattr(kind, "set_params", None) is BaseEstimator.set_params):
            return False
        if kind not in self._names:
            self._names[kind] = part.get_params(deep=False).keys() & vars(part).keys()
        return self._names[kind].issuperset(names)


def _names_steps(pipeline: Any, names: Settings) -> bool:
    steps = dict(pipeline.steps)
    return len(steps) == len(pipeline.steps) and names.keys() <= steps.keys()


def _identity(value: Any) -> Hashable:
    return (type(value), value) if isinstance(value, Number | str) else id(value)
