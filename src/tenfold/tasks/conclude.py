"""From finished runs to results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tenfold.core.arrays import Mask
from tenfold.core.summary import ClassReport, Estimate, ModelSummary, Note, Summary
from tenfold.inference.contest import Contest
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, gather
from tenfold.inference.method import Method
from tenfold.metrics.builtin import CALIBRATION
from tenfold.metrics.labels import by_class
from tenfold.screening.screen import screen
from tenfold.tasks import notes, wording
from tenfold.tasks.duplicates import about_duplicates, duplicate_gains
from tenfold.tasks.results import Comparison, Evaluation
from tenfold.tasks.run import Run

# R² over test periods this short is mostly noise.
_FEWEST_ROWS_IN_A_PERIOD = 15


def conclude(
    heading: Summary, runs: Sequence[Run], baseline: Run | None, method: Method
) -> Comparison:
    plan, metrics, ranked_by = method.plan, heading.metrics, heading.ranked_by
    design, data = Design.of(plan, method.name, heading.level), plan.data
    pooled = [metric for metric in metrics if _needs_pooling(metric, runs[0], baseline, design)]
    undefined = {
        metric: _undefined(metric, runs, design) for metric in metrics if metric not in pooled
    }
    found = {
        run: _findings(run, method, design, undefined, is_baseline=run is baseline)
        for run in filter(None, [*runs, baseline])
    }
    lines = {run: line for run, (line, _) in found.items()}
    evidence = {
        metric: {run.name: found[run][1][metric] for run in runs if metric in found[run][1]}
        for metric in metrics
    }
    contest = Contest(type(method), design, evidence)

    leads: dict[str, Estimate | None] = {}
    if baseline is not None and ranked_by in found[baseline][1]:
        yardstick = found[baseline][1][ranked_by]
        leads = {name: contest.between(e, yardstick) for name, e in evidence[ranked_by].items()}
    gains = duplicate_gains(runs, plan, ranked_by, heading.level)
    shared_notes = [
        *screen(data, data.groups is not None, data.times is not None),
        *notes.about_classes(data, heading, runs[0].scoring),
        *notes.about_training_size(plan, method.name),
        *notes.about_pooling(pooled, runs[0].scoring, design),
        *notes.about_undefined(undefined),
    ]
    heading = replace(heading, baseline=None if baseline is None else lines[baseline])

    def summary_of(chosen: Sequence[Run]) -> Summary:
        summary = replace(heading, models=[lines[run] for run in chosen])
        summary = replace(summary, differences=wording.ranked_differences(summary, contest))
        own_notes: list[Note] = [
            *about_duplicates(summary, gains),
            *notes.about_scores(summary, leads, chosen[0].scoring, design),
            *notes.about_runs(chosen, plan),
        ]
        return replace(
            summary,
            notes=[*shared_notes, *own_notes],
            method=wording.method_sentence(summary, method.words(), design.groups is not None),
            verdict=wording.verdict(summary),
        )

    evaluations = {}
    for run in runs:
        scores = pd.DataFrame({metric: run.ledger.held_out.scores(metric) for metric in metrics})
        evaluations[run.name] = Evaluation(
            summary_of([run]), scores.rename_axis("resample"), run.estimator
        )
    return Comparison(summary_of(runs), evaluations, contest)


def _needs_pooling(name: str, run: Run, baseline: Run | None, design: Design) -> bool:
    """It depends on the test rows alone, and the baseline has totals for every resample."""
    if design.kind == "leave-one-out":
        return True
    if (metric := run.scoring.builtin.get(name)) is None or baseline is None:
        return False
    if design.rarest_per_test < metric.fewest_of_a_class:
        return True
    form, totals = baseline.scoring.of_totals(name), baseline.ledger.held_out.totals(name)
    if form is None or totals is None:
        return False
    # Pooled over time, R² would count a trend between test sets as variance explained.
    if design.kind == "forward" and metric.target == "numbers" and not metric.root_of:
        return design.n_rows_tested * design.passes < _FEWEST_ROWS_IN_A_PERIOD * design.n_resamples
    return form.totals.misleads(totals)


def _undefined(metric: str, runs: Sequence[Run], design: Design) -> Mask:
    """The resamples on which no model that was fitted has this score."""
    fitted, scored = np.zeros((2, design.n_resamples), dtype=bool)
    for run in runs:
        is_scored = metric in run.scoring.reads or design.method != "optimism"
        if is_scored and metric not in run.scoring.failures:
            fitted |= run.ledger.fitted
            scored |= ~np.isnan(run.ledger.held_out.scores(metric))
    return fitted & ~scored


def _findings(
    run: Run, method: Method, design: Design, undefined: Mapping[str, Mask], is_baseline: bool
) -> tuple[ModelSummary, dict[str, Evidence]]:
    """A model's line, and the evidence behind each of its listed estimates."""
    ledger, estimates, evidence = run.ledger, {}, {}
    line = ModelSummary(run.name, run.engine, run.why_refit, run.seconds, {}, run.error)
    if run.error is not None:
        return line, {}
    nowhere = np.zeros(design.n_resamples, dtype=bool)
    with run.logging_warnings():
        for name in run.scoring.names:
            is_listed = name in ledger.listed
            pool = name not in undefined if is_listed else _needs_pooling(name, run, run, design)
            found = gather(ledger, name, design, pool, undefined.get(name, nowhere))
            if is_listed:
                found = method.complete(found, ledger, name)
            if is_baseline:
                found = _without_luck(found, run, name)
            estimate = (method if is_listed else Method).estimate(found, design)
            if not np.isnan(estimate.value):
                estimates[name], evidence[name] = estimate, found
    confusion, classes = ledger.confusion(), run.scoring.data.classes
    if confusion is not None and classes is not None and not is_baseline:
        line = replace(line, classes=ClassReport(classes.tolist(), confusion, by_class(confusion)))
    listed = [name for name in ledger.listed if name in estimates]
    calibration = [name for name in CALIBRATION if name in estimates and not is_baseline]
    line = replace(
        line,
        estimates={name: estimates[name] for name in listed},
        calibration={name: estimates[name] for name in calibration},
    )
    return line, {name: evidence[name] for name in listed}


def _without_luck(evidence: Evidence, run: Run, name: str) -> Evidence:
    """A constant's AUC, or balanced accuracy, is the same on any rows."""
    metric, scores = run.scoring.metric(name), evidence.defined_scores
    if metric is None or metric.row_mean or evidence.effects is None:
        return evidence
    is_fixed = len(scores) > 0 and np.ptp(scores) < 1e-9
    return replace(evidence, effects=evidence.effects * (not is_fixed), reach=(0.0, 0.0))
