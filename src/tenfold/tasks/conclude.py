"""From finished runs to results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Floats, Mask
from tenfold.core.dataset import Dataset
from tenfold.core.summary import Estimate, ModelSummary, Summary
from tenfold.inference.jackknife import pseudo_scores
from tenfold.inference.reduce import Inference
from tenfold.tasks import notes
from tenfold.tasks.results import Comparison, Evaluation
from tenfold.tasks.run import Run


def conclude(
    heading: Summary,
    runs: Sequence[Run],
    baseline: Run | None,
    estimators: Mapping[str, Any],
    inference: Inference,
    data: Dataset,
) -> Comparison:
    metrics = heading.metrics
    pooled = [metric for metric in metrics if _needs_pooling(metric, baseline, inference)]
    undefined = {m: _undefined(m, runs, inference) for m in metrics if m not in pooled}

    def samples(run: Run) -> dict[str, Floats]:
        """What each estimate rests on: a value per resample, or NaN."""
        return {
            metric: _pseudo_scores(metric, run)
            if metric in pooled
            else np.where(undefined[metric], np.nan, run.scores(metric))
            for metric in run.scoring.names
        }

    heading = replace(
        heading,
        baseline=None if baseline is None else _line(baseline, samples(baseline), inference),
        notes=[
            *inference.notes(),
            *notes.about_classes(data),
            *notes.about_pooling(pooled, data),
            *notes.about_undefined(undefined),
        ],
    )
    lines, own_notes, evaluations = [], [], {}
    all_samples = {run.name: samples(run) for run in runs}
    for run in runs:
        line, run_notes = _line(run, all_samples[run.name], inference), list(notes.about_run(run))
        lines.append(line)
        own_notes += run_notes
        scores = pd.DataFrame({metric: run.scores(metric) for metric in metrics})
        summary = replace(heading, models=[line], notes=[*heading.notes, *run_notes])
        evaluations[run.name] = Evaluation(
            summary, scores.rename_axis("resample"), estimators[run.name]
        )
    summary = replace(heading, models=lines, notes=[*heading.notes, *own_notes])
    return Comparison(summary, evaluations, all_samples, inference)


def _needs_pooling(metric: str, baseline: Run | None, inference: Inference) -> bool:
    """It depends on the test rows alone, and the baseline has totals for every resample."""
    if baseline is None or (totals := baseline.totals(metric)) is None:
        return False
    # Pooled over time, R² would count a trend between test sets as variance explained.
    if inference.kind == "forward" and baseline.scoring.builtin[metric].target == "numbers":
        return False
    return baseline.scoring.of_totals[metric].misleads(totals)


def _pseudo_scores(metric: str, run: Run) -> Floats:
    values = np.full(len(run.failed), np.nan)
    if (totals := run.totals(metric)) is not None:
        score = partial(run.scoring.of_totals[metric].score, positive=run.scoring.positive)
        values[~np.array(run.failed)] = pseudo_scores(score, totals)
    return values


def _undefined(metric: str, runs: Sequence[Run], inference: Inference) -> Mask:
    """The resamples on which no model that was fitted has this score."""
    fitted, scored = np.zeros((2, inference.n_resamples), dtype=bool)
    if inference.kind != "leave-one-out":
        for run in runs:
            if metric not in run.scoring.failures:
                fitted |= ~np.array(run.failed)
                scored |= ~np.isnan(run.scores(metric))
    return fitted & ~scored


def _line(run: Run, samples: Mapping[str, Floats], inference: Inference) -> ModelSummary:
    estimates = {}
    of_all_rows = run.pooled_scores()
    for metric, values in samples.items():
        if metric in of_all_rows:
            if not np.isnan(of_all_rows[metric]):
                estimates[metric] = Estimate(of_all_rows[metric], None, None, "pooled")
        elif len(defined := values[~np.isnan(values)]):
            estimates[metric] = inference.score(defined, run.scoring.builtin.get(metric))
    return ModelSummary(run.name, run.engine, run.why_refit, run.seconds, estimates, run.error)
