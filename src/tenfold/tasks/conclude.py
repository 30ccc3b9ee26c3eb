"""From finished runs to results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tenfold.core.summary import Estimate, ModelSummary, Summary
from tenfold.inference.contest import Contest
from tenfold.inference.picking import Rule, Scored, corrected, flattery
from tenfold.metrics.scoring import Scoring
from tenfold.screening.screen import screen
from tenfold.tasks import notes, wording
from tenfold.tasks.duplicates import about_duplicates, duplicate_gains
from tenfold.tasks.reading import Reader
from tenfold.tasks.results import Comparison, Evaluation
from tenfold.tasks.run import Run, Team


def conclude(
    heading: Summary,
    reader: Reader,
    teams: Mapping[Run, Team],
    excess: Mapping[str, float] | None = None,
) -> Comparison:
    """With `excess`, the one run won a search, which made its scores too good by that much."""
    runs, method, design, baseline = list(teams), reader.method, reader.design, reader.baseline
    plan, data, metrics, scoring = method.plan, method.plan.data, heading.metrics, runs[0].scoring
    working = [run for run in filter(None, [*runs, baseline]) if run.error is None]
    found = {run: reader.read(run, run.ledger.fitted) for run in working}
    contest, leads = reader.contest(found)
    ranked_by = next(
        (m for m in metrics if contest.evidence[m] and scoring.is_better_higher(m)), None
    )
    heading = replace(heading, ranked_by=ranked_by, seed=plan.seed)
    if baseline is not None:
        heading = replace(heading, baseline=reader.line(baseline, found))

    gains = duplicate_gains(teams, plan, ranked_by, heading.level)
    shared_notes = [
        *screen(data, data.groups is not None, data.times is not None),
        *notes.about_dates(plan),
        *notes.about_classes(data, heading, scoring),
        *notes.about_training_size(plan, method.name),
        *notes.about_test_sets(reader.pooled, metrics, scoring, design),
        *notes.about_undefined(reader.undefined),
    ]
    lines = {run: reader.line(run, found) for run in runs}
    over_baseline = {
        name: contest.between(evidence, leads[ranked_by])
        for name, evidence in contest.evidence.get(ranked_by or "", {}).items()
        if ranked_by in leads
    }
    if excess is not None:
        lines = {run: _corrected(line, excess, scoring) for run, line in lines.items()}
        for name, lead in over_baseline.items():
            shift = excess.get(ranked_by or "", 0.0)
            over_baseline[name] = lead and corrected(lead, shift, (-np.inf, np.inf))

    def summary_of(chosen: Sequence[Run]) -> Summary:
        summary = replace(heading, models=[lines[run] for run in chosen])
        if ranked_by is not None:
            names = [run.name for run in chosen]
            summary = replace(summary, differences=contest.ranked_differences(names, ranked_by))
        if summary.differences:
            name, own_excess = _winner(contest, summary, scoring, plan.seed)
            line = next(line for line in summary.models if line.name == name)
            summary = replace(summary, winner=_corrected(line, own_excess, scoring))
        picked = summary.winner if excess is None else summary.models[0]
        own_notes = [
            *notes.about_picking(picked, scoring),
            *about_duplicates(summary, gains),
            *notes.about_scores(summary, over_baseline, scoring, design),
            *notes.about_runs(chosen, plan),
        ]
        return replace(
            summary,
            notes=[*shared_notes, *own_notes],
            method=wording.method_sentence(summary, method.words(), data),
            verdict=wording.verdict(summary, over_baseline),
        )

    evaluations = {}
    for run in runs:
        scores = pd.DataFrame({metric: run.ledger.held_out.scores(metric) for metric in metrics})
        evaluations[run.name] = Evaluation(
            summary_of([run]), scores.rename_axis("resample"), run.estimator
        )
    return Comparison(summary_of(runs), evaluations, contest)


def _winner(
    contest: Contest, summary: Summary, scoring: Scoring, seed: int
) -> tuple[str, dict[str, float]]:
    """The best model's name, and by how much picking it flatters each of its scores."""
    best, ranked_by = summary.differences[0].first, summary.ranked_by or ""
    names = list(contest.evidence[ranked_by])
    scored = {
        metric: [Scored(contest.method.value(own[n], contest.design), own[n]) for n in names]
        for metric, own in contest.evidence.items()
        if own.keys() >= {*names} and scoring.is_better_higher(metric)
    }
    winner, rule = names.index(best), Rule(np.zeros(len(names)))
    return best, flattery(scored[ranked_by], scored, winner, rule, contest.design, seed)


def _corrected(line: ModelSummary, excess: Mapping[str, float], scoring: Scoring) -> ModelSummary:
    estimates: dict[str, Estimate] = {
        name: corrected(found, excess[name], scoring.bounds(name)) if name in excess else found
        for name, found in line.estimates.items()
    }
    return replace(line, estimates=estimates)
