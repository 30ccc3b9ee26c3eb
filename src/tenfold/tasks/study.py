"""`study`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from tenfold.core.dataset import Dataset
from tenfold.core.errands import Stopped
from tenfold.core.errors import InputError, unknown
from tenfold.core.stopping import watched
from tenfold.core.summary import Summary
from tenfold.engines.site import holding
from tenfold.resampling.rivals import TEN_FOLD, rival_schemes
from tenfold.tasks.problem import Options, Problem
from tenfold.tasks.study_outcome import FEWEST_SAMPLES, conclude_study
from tenfold.tasks.study_results import Study
from tenfold.tasks.study_rounds import Rounds
from tenfold.tasks.study_stops import conclude_part
from tenfold.tasks.study_trials import Subject
from tenfold.tasks.verbs import compare

_MOST_ROUNDS = 10_000
# They are about the ordinary comparison that comes first.
_NOTES_NOT_KEPT = {"not-corrected", "small-test-sets", "pooled-score"}
# A study chooses the scheme itself, and the rest could not follow a sample's rows.
_NOT_TAKEN = {"cv", "method", "time", "horizon", "gap", "threshold", "params"}


@watched
def study(
    models: Any,
    X: Any,
    y: Any,
    *,
    schemes: Iterable[str] | None = None,
    n_seeds: int = 5,
    n_samples: int = 50,
    sample_size: int | None = None,
    **options: Any,
) -> Study:
    """Set the bootstrap against cross-validation on this table, and recommend a scheme.

    The other keyword options are those of `compare`, except `cv`, `method`, `time`, `horizon`,
    `gap`, `threshold` and `params`. `scoring` names one metric.

    Parameters
    ----------
    models : estimator, pipeline or name; or a dict or list of them
    X, y : as for `compare`
    schemes : list of str
        Some of "leave-one-out", "split-70/30", "bootstrap-70/30", "split-50/30",
        "bootstrap-30/70", "split-26/70" and ".632+"; "10-fold" always runs. By default all do,
        but for leave-one-out where a model would take over a minute.
    n_seeds : int
        How often each scheme is run on the whole table.
    n_samples : int
        How many samples stand in for the table, while its other rows give the truth. 0 for none.
    sample_size : int
        Their rows. By default a quarter of the table, up to 1,000; with under 200, there are none.
    """
    defaults = compare.__kwdefaults__ or {}
    if options.get("time") is not None:
        raise InputError(
            "Every scheme of a study would train on the future; with time, use compare."
        )
    for option in options.keys() - (taken := defaults.keys() - _NOT_TAKEN):
        raise unknown("option of study", option, [*sorted(taken), *(study.__kwdefaults__ or ())])
    _check_count("n_seeds", n_seeds, 1, _MOST_ROUNDS)
    if n_samples != 0:
        _check_count("n_samples", n_samples, FEWEST_SAMPLES, _MOST_ROUNDS)
    if isinstance(models, str | type) or hasattr(models, "fit") or not isinstance(models, Iterable):
        models = [models]
    models = models if isinstance(models, Mapping) else list(models)

    given = Options(**{**defaults, **options})
    problem = Problem(models.values() if isinstance(models, Mapping) else models, X, y, given)
    names = _checked_names(schemes, problem.data)
    if sample_size is not None:
        half = problem.data.n_rows // 2
        _check_count("sample_size", sample_size, min(FEWEST_SAMPLES, half), half)
    with holding(given.client, problem.data.X) as client:
        # The limit is on the whole study, whose trials are timed and so must not take turns.
        problem.options = replace(given, client=client, time_limit=None)
        subject, heading = _prepare(models, problem)
        notes = [note for note in heading.notes if note.code not in _NOTES_NOT_KEPT]
        rounds = Rounds(subject, names, given.progress, is_patient=schemes is not None)
        try:
            rounds.run_on_table(n_seeds)
            if n_samples:
                rounds.run_on_samples(heading.ranked_by or "", n_samples, sample_size)
        except Stopped:
            return conclude_part(heading, rounds, notes, n_seeds, n_samples)
    return conclude_study(heading, rounds, notes)


def _check_count(name: str, count: Any, least: int, most: int) -> None:
    if not (isinstance(count, Integral) and least <= int(count) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {count!r}.")


def _checked_names(schemes: Iterable[str] | None, data: Dataset) -> list[str]:
    known = list(rival_schemes(data))
    asked = known if schemes is None else [schemes] if isinstance(schemes, str) else list(schemes)
    for name in asked:
        if name not in known:
            raise unknown("scheme", name, known)
    return [name for name in known if name in (TEN_FOLD, *asked)]


def _prepare(models: Any, problem: Problem) -> tuple[Subject, Summary]:
    """An ordinary comparison names and seeds the models, picks the metric and screens the table.

    It also warms up the engines, so that the first scheme to be timed is at no disadvantage.
    """
    options, data = replace(problem.options, random_state=problem.seed), problem.data
    scoring = options.scoring
    if isinstance(scoring, Iterable) and not isinstance(scoring, str):
        scoring = scoring if isinstance(scoring, Mapping) else list(scoring)
        if len(scoring) > 1:
            raise InputError("A study judges the schemes by one metric; name only that in scoring.")
    board = compare(models, data.X, data.y, **{**vars(options), "cv": "kfold", "scoring": scoring})
    if board.summary.is_partial:
        raise Stopped("any scheme had finished")
    if (metric := board.summary.ranked_by) is None:
        # Where the models failed, this raises with the cause.
        next(iter(board.values())).estimate()
        raise InputError("A study needs a metric that is better when higher.")
    usable = {
        name: result.model
        for name, result in board.items()
        if metric in result.summary.models[0].estimates
    }
    options = replace(
        options, task=problem.task, scoring=scoring or metric, positive=board.summary.positive
    )
    return Subject(usable, data, options), board.summary
