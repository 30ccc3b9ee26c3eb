"""Any installed estimator, by its import path."""

from difflib import get_close_matches
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

from sklearn.base import is_classifier, is_regressor

from tenfold.core.errors import InputError, one_line, unknown
from tenfold.models.spec import Spec

ESTIMATOR_METHODS = ("fit", "get_params", "__sklearn_tags__")
# LightGBM and XGBoost take more parameters than they list, and ignore a wrong one. A name this
# close to a listed one is a slip; LightGBM's own colsample_bynode is 0.81 from colsample_bytree.
_LIKENESS_OF_A_SLIP = 0.83


def imported_estimator(spec: Spec) -> Any:
    kind = _estimator_class(spec.name)
    try:
        _check_names(kind, spec.params)
        estimator = kind(**spec.params)
    except TypeError as error:
        raise InputError(f"{spec.name} could not be made: {one_line(error)}") from error
    if task_of_estimator(estimator) is None:
        raise InputError(f"{spec.name} is neither a classifier nor a regressor.")
    return estimator


def task_of_estimator(estimator: Any) -> str | None:
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else None


def _estimator_class(path: str) -> Any:
    module_name, _, name = path.rpartition(":" if ":" in path else ".")
    try:
        module = import_module(module_name)
    except Exception as error:
        raise InputError(f"{path} could not be imported: {one_line(error)}") from error
    if not hasattr(module, name):
        public = [known for known in dir(module) if known[0].isupper()]
        if any(_is_estimator_class(getattr(module, known, None)) for known in public):
            raise unknown(f"{module_name} class", name, public)
    if not _is_estimator_class(kind := getattr(module, name, None)):
        raise InputError(f"{path} is not the class of a scikit-learn estimator.")
    return kind


def _is_estimator_class(value: Any) -> bool:
    return isinstance(value, type) and all(hasattr(value, name) for name in ESTIMATOR_METHODS)


def _check_names(kind: Any, params: dict[str, Any]) -> None:
    declared = signature(kind).parameters
    takes_any = any(one.kind is Parameter.VAR_KEYWORD for one in declared.values())
    known = list(kind().get_params() if takes_any else declared)
    for name in (name for name in params if name not in known):
        if not takes_any or get_close_matches(name, known, cutoff=_LIKENESS_OF_A_SLIP):
            raise unknown(f"{kind.__name__} parameter", name, known)
