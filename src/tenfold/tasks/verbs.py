"""`evaluate` and `compare`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn import config_context

from tenfold.core.errors import FitError, InputError, unknown
from tenfold.core.summary import Summary
from tenfold.inference.choose import check_method, choose_method, scheme_for
from tenfold.resampling.plan import Plan
from tenfold.resampling.schemes import Scheme, as_scheme
from tenfold.tasks import candidates, criteria, inputs
from tenfold.tasks.conclude import conclude
from tenfold.tasks.results import Comparison, Evaluation
from tenfold.tasks.run import Progress, Setup, feed
from tenfold.tasks.times import in_time_order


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
    method: str | None = None,
    level: float = 0.95,
    groups: Any = None,
    time: Any = None,
    horizon: Any = None,
    gap: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    threshold: float | None = None,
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
        or any scikit-learn splitter. By default, chosen from the table's size and structure.
    scoring : str, scorer, or a list or dict of them
        scikit-learn's metric names and scorers. Models are ranked by the first.
    method : str
        For folds and splits "row-variance" (the default), "corrected-t", "conservative-z" or
        "nested-cv"; for the bootstrap ".632+" (the default), ".632", "oob" or "optimism".
    level : float
        The confidence level of the intervals.
    groups : array-like
        Rows of one group are never on both sides of a split.
    time : array-like, or one or more column names
        When each row happened. Models then train on earlier rows and are tested on later ones.
    horizon, gap : int or length of time
        How many time stamps a forward split tests, and how many it skips before them.
    sample_weight : array-like
        Goes to scoring, and to every step of a model that takes it.
    positive : label
        The class that binary metrics look at. By default, the rarer.
    threshold : float
        Predict the positive class wherever it is at least this probable.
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
    data, date_columns = in_time_order(data, time)
    plan = Plan(_scheme(cv, method, horizon, gap, data.times is not None), data, seed)
    scorers = criteria.choose_scorers(scoring, chosen_task, data, plan.leaves_one_out)
    criteria.check_threshold(threshold, data)
    positive_class = criteria.choose_positive(positive, data)
    chosen_method = choose_method(method, plan, scorers.values())

    setup = Setup(chosen_method, scorers, positive_class, threshold, engine, n_jobs)
    runs = [
        setup.run(name, candidates.prepare(model, chosen_task, data, params, seed, date_columns))
        for name, model in named.items()
    ]
    teams = [setup.team(run.name, [run]) for run in runs]
    baseline = setup.baseline()
    # Weights are routed by name here, which scikit-learn refuses while its own routing is on.
    with config_context(**({} if data.weights is None else {"enable_metadata_routing": False})):
        feed(teams, baseline, setup, progress)
        check_method(method, plan, is_final=True)
        heading = Summary(
            task=chosen_task,
            n_rows=data.n_rows,
            scheme=plan.description,
            n_resamples=len(plan.n_test),
            level=level,
            positive=str(np.asarray(data.classes)[positive_class]) if data.n_classes == 2 else None,
            metrics=list(scorers),
            threshold=None if threshold is None else float(threshold),
        )
        return conclude(heading, teams, baseline, chosen_method)


def _scheme(cv: Any, method: str | None, horizon: Any, gap: Any, has_times: bool) -> Any:
    if isinstance(scheme := as_scheme(cv), Scheme):
        return scheme_for(method, has_times, {**vars(scheme), "horizon": horizon, "gap": gap})
    if horizon is not None or gap is not None:
        raise InputError("horizon and gap do not apply to a splitter of your own.")
    return scheme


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
