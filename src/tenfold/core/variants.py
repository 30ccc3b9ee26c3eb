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
        if type(part) is Pipeline and _names_steps(part, settings):
            nested = defaultdict[str, dict[str, Any]](dict)
            for name, value in settings.items():
                step, _, rest = name.partition("__")
                nested[step] |= {rest: value} if rest else {}
            steps = [(n, self.vary(settings.get(n, step), nested[n])) for n, step in part.steps]
            settings = {"steps": steps}
        elif not self._are_plain(part, settings):
            return clone(part).set_params(**clone(dict(settings), safe=False))
        varied = copy.copy(part)
        vars(varied).update(settings)
        return varied

    def _are_plain(self, part: Any, settings: Settings) -> bool:
        """Whether `set_params` would do nothing but assign them."""
        kind = type(part)
        is_known = kind.__module__.startswith(("sklearn.", "tenfold."))
        if not (is_known and getattr(kind, "set_params", None) is BaseEstimator.set_params):
            return False
        if kind not in self._names:
            self._names[kind] = part.get_params(deep=False).keys() & vars(part).keys()
        return self._names[kind].issuperset(settings)


def _names_steps(pipeline: Any, settings: Settings) -> bool:
    names = {name for name, _ in pipeline.steps}
    return len(names) == len(pipeline.steps) and all(
        name.partition("__")[0] in names for name in settings
    )


def _identity(value: Any) -> Hashable:
    return (type(value), value) if isinstance(value, Number | str) else id(value)
