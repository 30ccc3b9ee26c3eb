"""From a study's trials to each scheme's line, and the recommendation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.study import Errors, SchemeScore, SchemeSummary, StudySummary
from tenfold.core.summary import Note, Summary
from tenfold.core.text import joined
from tenfold.inference import judging
from tenfold.resampling.rivals import LEAVE_ONE_OUT, TEN_FOLD, as_options
from tenfold.tasks import study_wording
from tenfold.tasks.study_results import Study
from tenfold.tasks.study_rounds import Rounds
from tenfold.tasks.study_trials import Trial

FEWEST_SAMPLES = 10
# A scheme that fails on more of the samples is not judged, so that the others keep them.
_MOST_FAILED = 0.2


def conclude_study(heading: Summary, rounds: Rounds, notes: Sequence[Note]) -> Study:
    on_samples, truths = _judged(rounds)
    on_table = {name: trials for name, trials in rounds.on_table.items() if trials}
    lines = {name: SchemeSummary(name, as_options(s), {}) for name, s in rounds.schemes.items()}
    for name, trials in on_table.items():
        line = _on_table(lines[name], list(rounds.subject.models), trials)
        lines[name] = _on_samples(line, on_samples[name], truths) if name in on_samples else line

    by_seed = {name: _field(trials, "value") for name, trials in on_table.items()}
    low, high = (_field(on_table[TEN_FOLD], end) for end in ("low", "high"))
    noise = judging.standard_errors(low, high, heading.level)
    gaps = {name: _field(trials, "value") - truths for name, trials in on_samples.items()}
    # A bias that is lost in a sample's noise can stand out on the table, which is larger.
    trusted = [LEAVE_ONE_OUT, *judging.near(TEN_FOLD, by_seed, noise)]
    if gaps:
        accurate = judging.accurate_by_truth({n: v for n, v in gaps.items() if n in trusted})
        if doubted := [name for name in gaps if name not in trusted]:
            notes = [*notes, _about_doubted(doubted)]
    else:
        accurate = judging.accurate_by_agreement(TEN_FOLD, by_seed, noise)
    chosen = judging.cheapest({name: lines[name].seconds or 0.0 for name in accurate})

    sampling = replace(rounds.sampling, n_samples=len(truths)) if gaps and rounds.sampling else None
    summary = StudySummary(
        task=heading.task,
        n_rows=heading.n_rows,
        metric=heading.ranked_by or "",
        level=heading.level,
        models=list(rounds.subject.models),
        n_seeds=len(on_table[TEN_FOLD]),
        sampling=sampling,
        schemes=[replace(line, is_as_accurate=name in accurate) for name, line in lines.items()],
        scheme=chosen,
        verdict=study_wording.verdict(lines[chosen], lines[accurate[0]], lines[TEN_FOLD], sampling),
        method="",
        seed=heading.seed,
        notes=[*notes, *_about_gaps(rounds, on_samples)],
    )
    return Study(replace(summary, method=study_wording.method(summary)), rounds.schemes[chosen])


def _judged(rounds: Rounds) -> tuple[dict[str, list[Trial]], Floats]:
    """The trials and the truths of the samples that all judged schemes have in common."""
    most = max(map(len, rounds.on_samples.values()), default=0)
    judged = {n: t for n, t in rounds.on_samples.items() if len(t) >= (1 - _MOST_FAILED) * most}
    common = [
        at
        for at, truth in enumerate(rounds.truths)
        if not np.isnan(truth).any() and all(at in trials for trials in judged.values())
    ]
    if len(common) < FEWEST_SAMPLES or TEN_FOLD not in judged:
        judged = {}
    return {name: [own[at] for at in common] for name, own in judged.items()}, rounds.truths[common]


def _on_table(line: SchemeSummary, models: Sequence[str], trials: Sequence[Trial]) -> SchemeSummary:
    values, first = _field(trials, "value"), trials[0]
    seconds = np.median([trial.seconds for trial in trials], axis=0)
    spreads: list[float | None] = [0.0 if line.name == LEAVE_ONE_OUT else None] * len(models)
    if len(trials) > 1:
        spreads = values.std(axis=0, ddof=1).tolist()
    scores = zip(first.estimates, spreads, seconds.tolist(), first.engines, strict=True)
    return replace(
        line,
        scores={name: SchemeScore(*own, None) for name, own in zip(models, scores, strict=True)},
        n_resamples=first.scores.shape[1],
        distinct_rows=float(np.mean([trial.distinct_rows for trial in trials])),
        seconds=float(seconds.sum()),
    )


def _on_samples(line: SchemeSummary, trials: Sequence[Trial], truths: Floats) -> SchemeSummary:
    values, lows, highs = (_field(trials, name) for name in ("value", "low", "high"))

    def errors(models: int | slice) -> Errors:
        return judging.errors_of(*(table[:, models] for table in (values, lows, highs, truths)))

    scores = {n: replace(s, errors=errors(at)) for at, (n, s) in enumerate(line.scores.items())}
    picks = judging.share_picked_rightly(values, truths) if len(scores) > 1 else None
    return replace(line, scores=scores, errors=errors(slice(None)), picks_best=picks)


def _field(trials: Iterable[Trial], name: str) -> Floats:
    """Of the estimates, with a row for each trial; NaN for None."""
    return np.array([[getattr(e, name) for e in trial.estimates] for trial in trials], dtype=float)


def _about_doubted(names: Sequence[str]) -> Note:
    return Note(
        "scheme-disagrees",
        f"On the whole table, some model's estimate by {joined(names, 'or')} is over a standard "
        "error from 10-fold's. That rules a scheme out, whatever its error on the samples.",
    )


def _about_gaps(rounds: Rounds, judged: Mapping[str, object]) -> Iterator[Note]:
    for name, reason in rounds.failures.items():
        if name not in rounds.on_table:
            yield Note("scheme-left-out", f"Left out {name}, because {reason}.")
        elif judged and name not in judged:
            yield Note("scheme-left-out", f"Left {name} out of the samples, because {reason}.")
    if not judged and (rounds.sampling or rounds.why_no_truth):
        on_samples = (why for name, why in rounds.failures.items() if name in rounds.on_table)
        reason = rounds.why_no_truth or next(on_samples, "too few of them have a score")
        yield Note(
            "no-truth",
            f"No rows could be held back as the truth, because {reason}. So the schemes are "
            "judged by how well they agree with 10-fold.",
        )
