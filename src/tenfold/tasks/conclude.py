"""From finished runs to results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tenfold.core.arrays import Mask
from tenfold.core.summary import ClassReport, Estimate, ModelSummary, Summary
from tenfold.inference.contest import Contest
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, gather
from tenfold.inference.method import Method
from tenfold.metrics.builtin import CALIBRATION
from tenfold.metrics.labels import by_class
from tenfold.screening.screen import screen
from tenfold.tasks import notes, pooling, wording
from tenfold.tasks.duplicates import about_duplicates, duplicate_gains
from tenfold.tasks.results import Comparison, Evaluation
from tenfold.tasks.run import Run, Team

# For each run, the evidence on each metric that it has a score for.
_Found = Mapping[Run, Mapping[str, tuple[Evidence, Estimate]]]


def conclude(
    heading: Summary, teams: Sequence[Team], baseline: Run | None, method: Method
) -> Comparison:
    team_of = {run: team for team in teams for run in team.runs}
    runs = list(team_of)
    plan, metrics, scoring = method.plan, heading.metrics, runs[0].scoring
    design, data = Design.of(plan, method.name, heading.level), plan.data
    pooled = [m for m in metrics if pooling.must_pool(m, scoring.builtin.get(m), baseline, design)]
    undefined = {
        metric: pooling.undefined_resamples(metric, runs, design)
        for metric in metrics
        if metric not in pooled
        and not pooling.gains_by_pooling(scoring.builtin.get(metric), design)
    }
    reader = _Reader(method, design, baseline, metrics, undefined)
    working = [run for run in filter(None, [*runs, baseline]) if run.error is None]
    found = {run: reader.read(run, run.ledger.fitted) for run in working}
    contest, leads = reader.contest(found)
    ranked_by = next((m for m in metrics if contest.evidence[m] and _ranks(m, runs[0])), None)
    heading = replace(heading, ranked_by=ranked_by)
    if baseline is not None:
        heading = replace(heading, baseline=reader.line(baseline, found))

    gains = duplicate_gains(team_of, plan, ranked_by, heading.level)
    shared_notes = [
        *screen(data, data.groups is not None, data.times is not None),
        *notes.about_dates(plan),
        *notes.about_classes(data, heading, scoring),
        *notes.about_training_size(plan, method.name),
        *notes.about_test_sets(pooled, metrics, scoring, design),
        *notes.about_undefined(undefined),
    ]
    lines = {run: reader.line(run, found) for run in runs}
    over_baseline = {
        name: contest.between(evidence, leads[ranked_by])
        for name, evidence in contest.evidence.get(ranked_by or "", {}).items()
        if ranked_by in leads
    }

    def summary_of(chosen: Sequence[Run]) -> Summary:
        summary = replace(heading, models=[lines[run] for run in chosen])
        if ranked_by is not None:
            names = [run.name for run in chosen]
            summary = replace(summary, differences=contest.ranked_differences(names, ranked_by))
        own_notes = [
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


def _ranks(name: str, run: Run) -> bool:
    return name not in run.scoring.builtin or run.scoring.builtin[name].higher_is_better


@dataclass(frozen=True)
class _Reader:
    """Reads ledgers. Of the `shown` metrics, those scored by resample are in `undefined`."""

    method: Method
    design: Design
    baseline: Run | None
    shown: Sequence[str]
    undefined: Mapping[str, Mask]

    def read(self, run: Run, used: Mask) -> dict[str, tuple[Evidence, Estimate]]:
        """From the `used` resamples."""
        found = {}
        with run.logging_warnings():
            for name in run.scoring.names:
                evidence = self._gather(run, name, used)
                method = (
                    self.method if name in run.ledger.listed else Method(None, self.method.plan)
                )
                evidence = method.complete(evidence, run.ledger, name)
                if run is self.baseline:
                    evidence = _without_luck(evidence, run, name)
                estimate = method.estimate(evidence, self.design)
                if not np.isnan(estimate.value):
                    found[name] = evidence, estimate
        return found

    def contest(self, found: _Found) -> tuple[Contest, dict[str, Evidence]]:
        """The models' contest, and the baseline's evidence in it.

        If any fit failed, all are read again from the resamples on which none did.
        """
        reader = self
        if any(run.errors for run in found):
            common = np.all([run.ledger.fitted for run in found], axis=0)
            reader = replace(self, method=self.method.after_failures())
            found = {run: reader.read(run, common) for run in found}
        models = {run.name: own for run, own in found.items() if run is not self.baseline}
        evidence = {
            metric: {name: own[metric][0] for name, own in models.items() if metric in own}
            for metric in self.shown
        }
        of_baseline = found.get(self.baseline, {}) if self.baseline else {}
        contest = Contest(type(reader.method), self.design, evidence)
        return contest, {metric: pair[0] for metric, pair in of_baseline.items()}

    def line(self, run: Run, found: _Found) -> ModelSummary:
        estimates = {name: estimate for name, (_, estimate) in found.get(run, {}).items()}
        shown = {name: estimates[name] for name in self.shown if name in estimates}
        line = ModelSummary(run.name, run.engine, run.why_refit, run.seconds, shown, run.error)
        if run is self.baseline or run.error is not None:
            return line
        confusion, classes = run.ledger.confusion(), run.scoring.data.classes
        if confusion is not None and classes is not None:
            report = ClassReport(classes.tolist(), confusion, by_class(confusion))
            line = replace(line, classes=report)
        calibration = {name: estimates[name] for name in CALIBRATION if name in estimates}
        return replace(line, calibration=calibration)

    def _gather(self, run: Run, name: str, used: Mask) -> Evidence:
        if name in self.undefined:
            return gather(run.ledger, name, self.design, used, self.undefined[name])
        metric = run.scoring.builtin.get(name)
        pool = name in self.shown or pooling.must_pool(name, metric, self.baseline, self.design)
        return gather(run.ledger, name, self.design, used, None if pool else ~used)


def _without_luck(evidence: Evidence, run: Run, name: str) -> Evidence:
    """A constant's AUC, or balanced accuracy, is the same on any rows."""
    metric, scores = run.scoring.metric(name), evidence.defined_scores
    if metric is None or metric.row_mean or metric.target == "numbers" or evidence.effects is None:
        return evidence
    is_fixed = len(scores) > 0 and np.ptp(scores) < 1e-9
    effects = evidence.effects * (not is_fixed)
    return replace(evidence, effects=effects, reach=(0.0, 0.0), chance=None)
