"""From ledgers to evidence and estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tenfold.core.arrays import Mask
from tenfold.core.summary import ClassReport, Estimate, ModelSummary, Summary
from tenfold.inference.contest import Contest
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, gather
from tenfold.inference.method import Method
from tenfold.inference.picking import Scored
from tenfold.metrics.builtin import CALIBRATION
from tenfold.metrics.labels import by_class
from tenfold.tasks import pooling
from tenfold.tasks.run import Run

# For each run, the evidence on each metric that it has a score for.
_Found = Mapping[Run, Mapping[str, tuple[Evidence, Estimate]]]


@dataclass(frozen=True)
class Reader:
    """Of the `shown` metrics, some are `pooled`; those scored by resample are in `undefined`."""

    method: Method
    design: Design
    baseline: Run | None
    shown: Sequence[str]
    pooled: Sequence[str]
    undefined: Mapping[str, Mask]

    @classmethod
    def of(
        cls, heading: Summary, runs: Sequence[Run], baseline: Run | None, method: Method
    ) -> "Reader":
        metrics, builtin = heading.metrics, runs[0].scoring.builtin
        design = Design.of(method.plan, method.name, heading.level)
        pooled = [m for m in metrics if pooling.must_pool(m, builtin.get(m), baseline, design)]
        undefined = {
            metric: pooling.undefined_resamples(metric, runs, design)
            for metric in metrics
            if metric not in pooled and not pooling.gains_by_pooling(builtin.get(metric), design)
        }
        return cls(method, design, baseline, metrics, pooled, undefined)

    def scored(self, run: Run, is_brief: bool) -> dict[str, Scored]:
        """The shown metrics' values, without the cost of their intervals."""
        found = {}
        with run.logging_warnings():
            for name in self.shown:
                evidence = self._gather(run, name, run.ledger.fitted, is_brief)
                evidence = self.method.complete(evidence, run.ledger, name)
                if not np.isnan(value := self.method.value(evidence, self.design)):
                    found[name] = Scored(value, evidence)
        if is_brief:
            run.ledger.forget_batch()
        return found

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
        return replace(line, calibration=calibration, held_out=run.ledger.predictions())

    def _gather(self, run: Run, name: str, used: Mask, is_brief: bool = False) -> Evidence:
        if name in self.undefined:
            return gather(run.ledger, name, self.design, used, self.undefined[name], is_brief)
        metric = run.scoring.builtin.get(name)
        pool = name in self.shown or pooling.must_pool(name, metric, self.baseline, self.design)
        return gather(run.ledger, name, self.design, used, None if pool else ~used, is_brief)


def _without_luck(evidence: Evidence, run: Run, name: str) -> Evidence:
    """A constant's AUC, or balanced accuracy, is the same on any rows."""
    metric, scores = run.scoring.metric(name), evidence.defined_scores
    if metric is None or metric.row_mean or metric.target == "numbers" or evidence.effects is None:
        return evidence
    is_fixed = len(scores) > 0 and np.ptp(scores) < 1e-9
    effects = evidence.effects * (not is_fixed)
    return replace(evidence, effects=effects, reach=(0.0, 0.0), chance=None)
