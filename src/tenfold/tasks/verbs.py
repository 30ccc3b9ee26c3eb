"""`evaluate` and `compare`."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, Literal

from tenfold.core.errors import FitError
from tenfold.core.stopping import watched
from tenfold.models.named import named_model
from tenfold.tasks import candidates
from tenfold.tasks.conclude import conclude
from tenfold.tasks.feeding import Progress
from tenfold.tasks.partial import as_run, with_notes_of
from tenfold.tasks.problem import Options, Problem
from tenfold.tasks.results import Comparison, Evaluation

_OPTIONS = {field.name for field in fields(Options)}


@watched
def evaluate(model: Any, X: Any, y: Any, **options: Any) -> Evaluation:
    """Estimate how well a model will score on new rows.

    `model` is an estimator, a pipeline, or a name such as "svm". The keyword options are those of
    `compare`. Raises `FitError` if the model fails on every resample.
    """
    (result,) = compare([model], X, y, **options).values()
    if result.error is not None:
        raise FitError(f"{result.name} failed: {result.error}")
    return result


@watched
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
    time_limit: float | str | None = None,
    client: Any = None,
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
    time_limit : seconds, or text such as "90s", "5m" or "2h"
        Stop then, and give what had finished, with `summary.is_partial` set. Ctrl-C does the same,
        but raises `Interrupted`, a `KeyboardInterrupt` that has the `result`.
    client : dask.distributed.Client, or a scheduler's address
        Run the fits on that cluster.
    """
    given = dict(locals())
    options = Options(**{name: given[name] for name in _OPTIONS})
    named = candidates.by_name(models)
    problem = Problem(named.values(), X, y, options)
    setup, data, teams = problem.set_up(), problem.data, []
    for name, model in named.items():
        if isinstance(model, str):
            model = named_model(model, problem.task, data.X, unused=problem.date_columns)
        estimator = candidates.seeded_copy(model, data, problem.seed)
        run = setup.run(name, candidates.as_model(estimator, data, params))
        teams.append(setup.team(name, [run]))
    with problem.running(teams, setup) as (heading, reader):
        kept = {run: team for team in teams for run in team.runs if not run.is_left_out}
        board = conclude(heading, reader, kept)
    evaluations = {name: as_run(one, heading, setup.method.plan) for name, one in board.items()}
    return replace(board, summary=with_notes_of(heading, board.summary), _evaluations=evaluations)
