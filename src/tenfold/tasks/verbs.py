"""`evaluate` and `compare`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn import config_context

from tenfold.core.dataset import Dataset
from tenfold.core.errors import FitError, InputError, unknown
from tenfold.core.predictions import Model
from tenfold.core.summary import Summary
from tenfold.engines.baseline import BaselineEngine
from tenfold.engines.choose import Engine, choose_engine, count_threads
from tenfold.engines.refit import Job, RefitEngine
from tenfold.inference.reduce import Inference
from tenfold.metrics.scorers import offered_by
from tenfold.metrics.scoring import Scoring
from tenfold.resampling.plan import Plan
from tenfold.tasks import candidates, criteria, inputs
from tenfold.tasks.conclude import conclude
from tenfold.tasks.results import Comparison, Evaluation
from tenfold.tasks.run import Run

Progress = Callable[[str, int, int | None], None]


def evaluate(model: Any, X: Any, y: Any, **options: Any) -> Evaluation:
    """Estimate how well a model will score on new rows.

    `model` is an estimator, a pipeline, or a name such as "svm". The keyword options are those of
    `compare`. Raises `FitError` if the model fails on every resample.
    """
    (result,) = compare([model], X, y, **options).values()
    if result.error is not None:
        raise FitError(f"{result.name} failed: {result.error}")
    return result


def compare(
    models: Mapping[str, Any] | Iterable[Any],
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    scoring: Any = None,
    level: float = 0.95,
    groups: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    params: Mapping[str, Any] | None = None,
    task: Literal["classification", "regression"] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    engine: Literal["auto", "refit"] = "auto",
    progress: Progress | None = None,
) -> Comparison:
    """Score several models on the same resamples. One that fails does not stop the others.

    Parameters
    ----------
    models : dict or list
        Estimators, pipelines, or names such as "svm".
    X : array, sparse matrix, or pandas or Polars frame
    y : array-like
    cv : int, str, splitter or iterable of (train, test) pairs
        A number of shuffled, stratified folds; "kfold", "loo", "split", "bootstrap" or "forward";
        or any scikit-learn splitter. By default 10 folds, repeated 3 times up to 10,000 rows.
    scoring : str, scorer, or a list or dict of them
        scikit-learn's metric names and scorers.
    level : float
        The confidence level of the intervals.
    groups : array-like
        Rows of one group are never on both sides of a split.
    sample_weight : array-like
        Goes to scoring, and to every step of a model that takes it.
    positive : label
        The class that binary metrics look at. By default, the rarer.
    params : dict
        Keyword arguments for each model's `fit`.
    task : "classification" or "regression"
        Needed only when neither the models nor the target settle it rightly.
    random_state : int or None
        Seeds the splits, and any `random_state` that a model or splitter leaves at None.
    n_jobs : int or None
        How many cores to use; -1 is all.
    engine : "auto" or "refit"
        "refit" fits every resample with scikit-learn.
    progress : callable
        Called after each fit with the model's name, its fits so far, and the total if known.
    """
    _check_options(level, task, random_state, n_jobs, engine)
    if not (params is None or isinstance(params, Mapping)):
        raise InputError(
            f"params must be a dict of arguments for fit, not {type(params).__name__}."
        )
    seed = int(np.random.default_rng().integers(2**31)) if random_state is None else random_state
    named = candidates.by_name(models)
    X = inputs.checked_features(X)
    models_task = candidates.task_of_models(named.values())
    if task and models_task and task != models_task:
        raise InputError(f"The task is {task}, but the models are for {models_task}.")
    chosen_task = task or models_task or inputs.infer_task(y)
    data = inputs.checked_dataset(X, y, chosen_task, sample_weight)
    data = replace(data, groups=inputs.checked_groups(groups, data.n_rows))
    plan = Plan(cv, data, data.groups, seed)
    scorers = criteria.choose_scorers(scoring, chosen_task, data, plan.leaves_one_out)
    positive_class = criteria.choose_positive(positive, data)
    prepared = {
        name: candidates.prepare(model, chosen_task, data, params, seed)
        for name, model in named.items()
    }

    runs = []
    for name, model in prepared.items():
        offered = set(offered_by(model.estimator))
        if plan.leaves_one_out:
            # Decision values from different fits share no scale, so they cannot be pooled.
            offered.discard("decision_function")
        model_scoring = Scoring(scorers, offered, data, positive_class)
        start = partial(_start_engine, model, data, model_scoring, engine, n_jobs)
        runs.append(Run(name, start, model_scoring, data, plan.leaves_one_out))
    baseline = _baseline(scorers, data, positive_class, plan.leaves_one_out)
    # Weights are routed by name here, which scikit-learn refuses while its own routing is on.
    with config_context(**({} if data.weights is None else {"enable_metadata_routing": False})):
        _feed(runs, baseline, plan, n_jobs, progress)

    two_classes = data.classes is not None and len(data.classes) == 2
    heading = Summary(
        task=chosen_task,
        n_rows=data.n_rows,
        scheme=plan.description,
        n_resamples=len(plan.n_test),
        level=level,
        positive=str(data.classes[positive_class])
        if data.classes is not None and two_classes
        else None,
        metrics=list(scorers),
    )
    estimators = {name: model.estimator for name, model in prepared.items()}
    return conclude(heading, runs, baseline, estimators, Inference.of(plan, level), data)


def _check_options(level: Any, task: Any, random_state: Any, n_jobs: Any, engine: Any) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    if task not in (None, "classification", "regression"):
        raise unknown("task", task, ["classification", "regression"])
    is_seed = isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32
    if not (random_state is None or is_seed):
        raise InputError(
            f"The seed must be a whole number from 0 to 2**32 - 1, not {random_state!r}."
        )
    if not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)):
        raise InputError(
            f"The number of jobs must be 1 or more, or -1 for all cores, not {n_jobs!r}."
        )
    if engine not in ("auto", "refit"):
        raise unknown("engine", engine, ["auto", "refit"])


def _start_engine(
    model: Model, data: Dataset, scoring: Scoring, engine: str, n_jobs: int | None
) -> Engine:
    job = Job(model, data, scoring.request, guards_inner_splits=True)
    if engine == "refit":
        return RefitEngine(job, n_jobs, why="it was asked for")
    return choose_engine(job, n_jobs)


def _baseline(scorers: Mapping[str, Any], data: Dataset, positive: int, pooled: bool) -> Run | None:
    if data.target is None:
        return None
    offered = ["predict"] if data.classes is None else ["predict", "predict_proba"]
    usable = Scoring(scorers, offered, data, positive).reads
    scoring = Scoring({name: scorers[name] for name in usable}, offered, data, positive)
    name = "mean" if data.classes is None else "majority class"
    return Run(name, partial(BaselineEngine, data), scoring, data, pooled)


def _feed(
    runs: Sequence[Run],
    baseline: Run | None,
    plan: Plan,
    n_jobs: int | None,
    progress: Progress | None,
) -> None:
    def report(run: Run) -> None:
        if progress is not None and run is not baseline:
            progress(run.name, len(run.failed), plan.expected_count)

    for batch in plan.batches(count_threads(n_jobs)):
        for run in filter(None, [*runs, baseline]):
            report(run)
            run.feed(batch, partial(report, run))
