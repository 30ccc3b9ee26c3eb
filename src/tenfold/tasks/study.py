"""`study`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from tenfold.core.dataset import Dataset
from tenfold.core.errands import Stopped
from tenfold.core.errors import InputError, unknown
from tenfold.core.stopping import watched
from tenfold.core.summary import Note, Summary
from tenfold.engines.site import holding
from tenfold.resampling.rivals import TEN_FOLD, rival_schemes
from tenfold.resampling.schemes import Scheme
from tenfold.tasks.problem import Options, Problem
from tenfold.tasks.study_outcome import FEWEST_SAMPLES, conclude_study
from tenfold.tasks.study_results import Study
from tenfold.tasks.study_rounds import Rounds
from tenfold.tasks.study_stops import conclude_part
from tenfold.tasks.study_trials import Subject
from tenfold.tasks.verbs import compare

_MOST_ROUNDS = 10_000
# By default a sample leaves three times its rows for the truth, which is then the less noisy.
_SAMPLE_SHARE, _FEWEST_SAMPLED, _MOST_SAMPLED, _MOST_HELD_BACK = 0.25, 200, 1_000, 50_000
_FEWEST_GROUPS_SAMPLED = 10
_TOO_SMALL = (
    "The table has too few rows or groups to hold some back as the truth, so the schemes are "
    "judged by how well they agree with 10-fold."
)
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
    sampler = _sampler(problem.data, n_samples, sample_size)
    with holding(given.client, problem.data.X) as client:
        # The limit is on the whole study, whose trials are timed and so must not take turns.
        problem.options = replace(given, client=client, time_limit=None)
        subject, heading = _prepare(models, problem)
        notes = [note for note in heading.notes if note.code != "not-corrected"]
        if n_samples and sampler is None:
            notes.append(Note("no-truth", _TOO_SMALL))
        rounds = Rounds(subject, names, given.progress, is_patient=schemes is not None)
        try:
            rounds.run_on_table(n_seeds)
            if sampler is not None:
                rounds.run_on_samples(sampler)
        except Stopped:
            return conclude_part(heading, rounds, notes, n_seeds, n_samples if sampler else 0)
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


def _sampler(data: Dataset, n_samples: int, size: int | None) -> Scheme | None:
    """Its training sets are the samples, and its test sets the rows held back."""
    n_rows, is_asked = data.n_rows, size is not None
    if size is None:
        size = min(_MOST_SAMPLED, int(_SAMPLE_SHARE * n_rows))
    else:
        _check_count("sample_size", size, min(FEWEST_SAMPLES, n_rows // 2), n_rows // 2)
    if not n_samples or not (is_asked or size >= _FEWEST_SAMPLED):
        return None
    n_units = n_rows if data.groups is None else int(data.groups.max()) + 1
    n_drawn = round(size * n_units / n_rows)
    if data.groups is not None:
        n_drawn = max(n_drawn, _FEWEST_GROUPS_SAMPLED)
        if n_drawn > n_units * (0.5 if is_asked else _SAMPLE_SHARE):
            return None
    n_held = min(n_units - n_drawn, max(n_drawn, _MOST_HELD_BACK * n_units // n_rows))
    return Scheme("split", resamples=n_samples, train_size=n_drawn, test_size=n_held)


def _prepare(models: Any, problem: Problem) -> tuple[Subject, Summary]:
    """An ordinary comparison names and seeds the models, picks the metric and screens the table.

    It also warms up the engines, so that the first scheme to be timed is at no disadvantage.
    """
    options, data = replace(problem.options, random_state=problem.seed), problem.data
    scoring = options.scoring
    if isinstance(scoring, Iterable) and not isinstance(scoring, str) and len([*scoring]) > 1:
        raise InputError("A study judges the schemes by one metric; name only that in scoring.")
    board = compare(models, data.X, data.y, **{**vars(options), "cv": "kfold"})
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
