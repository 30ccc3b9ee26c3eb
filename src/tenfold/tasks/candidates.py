"""A verb's models, made ready to fit: named, seeded, and given the weights."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import has_fit_parameter

from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError
from tenfold.core.libraries import is_from, is_sampler
from tenfold.core.predictions import Model
from tenfold.models.imported import ESTIMATOR_METHODS, task_of_estimator
from tenfold.models.named import task_of
from tenfold.resampling.schemes import seeded


def by_name(models: Any) -> dict[str, Any]:
    """Models from a mapping or a list. Those of a list that share a name are numbered."""
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    elif (
        isinstance(models, Iterable) and not isinstance(models, str) and not hasattr(models, "fit")
    ):
        models = list(models)
        totals, seen = Counter(map(name_of, models)), Counter[str]()
        named = {}
        for model in models:
            name = name_of(model)
            seen[name] += 1
            named[name if totals[name] == 1 else f"{name} {seen[name]}"] = model
    else:
        raise InputError("models must be a list or a dict; for one model, use evaluate.")
    if not named:
        raise InputError("There are no models to compare.")
    for model in named.values():
        if isinstance(model, type):
            raise InputError(f"A model must be an instance: write {model.__name__}().")
        if not isinstance(model, str) and not all(
            hasattr(model, method) for method in ESTIMATOR_METHODS
        ):
            raise InputError(
                f"A model must be a name or a scikit-learn estimator, not {type(model).__name__}."
            )
    return named


def name_of(model: Any) -> str:
    if isinstance(model, Pipeline) and model.steps:
        return name_of(model.steps[-1][1])
    return model if isinstance(model, str) else type(model).__name__


def task_of_models(models: Iterable[Any]) -> str | None:
    """The task that the models are for, unless they could serve either."""
    tasks = {_task_of(model) for model in models} - {None}
    if len(tasks) > 1:
        raise InputError("Classifiers and regressors cannot be compared with each other.")
    return tasks.pop() if tasks else None


def seeded_copy(model: Any, data: Dataset, seed: int) -> Any:
    estimator = clone(model)
    for part in (estimator, *estimator.get_params().values()):
        # Left at None, it hides from an unfitted stack that it will give probabilities.
        if isinstance(part, StackingClassifier) and part.final_estimator is None:
            part.set_params(final_estimator=LogisticRegression())
        # It shuffles its folds, and takes a seed only through a splitter.
        if isinstance(part, TargetEncoder) and _shuffles_unseeded(part):
            partition = StratifiedKFold if data.n_classes else KFold
            part.set_params(cv=partition(part.cv, shuffle=True, random_state=seed))
        if is_from(part, "lightgbm"):
            _settle_lightgbm(part)
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
        elif hasattr(value, "get_n_splits"):
            estimator.set_params(**{name: seeded(value, seed)})
    return estimator


def as_model(estimator: Any, data: Dataset, params: Mapping[str, Any] | None) -> Model:
    routes = [] if data.weights is None else _weight_routes(estimator, required=True)
    return Model(estimator, {**dict.fromkeys(routes, data.weights), **(params or {})})


def _settle_lightgbm(model: Any) -> None:
    """Left alone, it prints lines for every fit, and takes all cores in each worker process."""
    params = model.get_params()
    if not params.keys() & {"verbose", "verbosity"}:
        model.set_params(verbosity=-1)
    if params["n_jobs"] is None:
        # As many threads as OpenMP is allowed.
        model.set_params(n_jobs=0)


def _shuffles_unseeded(encoder: TargetEncoder) -> bool:
    is_left_alone = encoder.shuffle == encoder.random_state == "deprecated"
    return is_left_alone and isinstance(encoder.cv, int) and encoder.cv > 1


def _task_of(model: Any) -> str | None:
    return task_of(model) if isinstance(model, str) else task_of_estimator(model)


def _weight_routes(estimator: Any, required: bool) -> list[str]:
    """The arguments of `fit` that bring weights to every step that takes them."""
    if isinstance(estimator, Pipeline):
        final = estimator.steps[-1][1]
        for step in filter(is_sampler, dict(estimator.steps).values()):
            raise InputError(
                f"{type(step).__name__} changes the training rows, so sample_weight cannot follow "
                "them; use one or the other."
            )
        return [
            f"{name}__{route}"
            for name, step in estimator.steps
            if hasattr(step, "fit")
            for route in _weight_routes(step, required and step is final)
        ]
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    # A search or a target transformer hands its keyword arguments on to the model inside.
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    hands_on = any(has_fit_parameter(estimator, name) for name in ("params", "fit_params"))
    if hands_on and hasattr(estimator, "estimators"):
        return ["sample_weight"]
    if required and hands_on and inner is not None:
        return _weight_routes(inner, required)
    if required:
        raise InputError(f"{type(estimator).__name__} does not take sample_weight.")
    return []
