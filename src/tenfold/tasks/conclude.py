"""From finished runs to results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Mask
from tenfold.core.dataset import Dataset
from tenfold.core.summary import Estimate, ModelSummary, Summary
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
    undefined = {metric: _undefined(metric, runs, inference) for metric in heading.metrics}
    heading = replace(
        heading,
        baseline=None if baseline is None else _line(baseline, undefined, inference),
        notes=[*inference.notes(), *notes.about_classes(data), *notes.about_undefined(undefined)],
    )
    lines, own_notes, evaluations = [], [], {}
    for run in runs:
        line, run_notes = _line(run, undefined, inference), list(notes.about_run(run))
        lines.append(line)
        own_notes += run_notes
        scores = pd.DataFrame({metric: run.scores(metric) for metric in heading.metrics})
        summary = replace(heading, models=[line], notes=[*heading.notes, *run_notes])
        evaluations[run.name] = Evaluation(
            summary, scores.rename_axis("resample"), estimators[run.name]
        )
    summary = replace(heading, models=lines, notes=[*heading.notes, *own_notes])
    return Comparison(summary, evaluations, _inference=inference)


def _undefined(metric: str, runs: Sequence[Run], inference: Inference) -> Mask:
    """The resamples on which no model that was fitted has this score."""
    fitted, scored = np.zeros((2, inference.n_resamples), dtype=bool)
    if inference.kind != "leave-one-out":
        for run in runs:
            if metric not in run.scoring.failures:
                fitted |= ~np.array(run.failed)
                scored |= ~np.isnan(run.scores(metric))
    return fitted & ~scored


def _line(run: Run, undefined: Mapping[str, Mask], inference: Inference) -> ModelSummary:
    estimates = {}
    pooled = run.pooled_scores()
    for metric in run.scoring.names:
        scores = run.scores(metric)
        scores = scores[~np.isnan(scores) & ~undefined[metric]]
        if metric in pooled:
            if not np.isnan(pooled[metric]):
                estimates[metric] = Estimate(pooled[metric], None, None, "pooled")
        elif len(scores):
            estimates[metric] = inference.score(scores, run.scoring.builtin.get(metric))
    return ModelSummary(run.name, run.engine, run.why_refit, run.seconds, estimates, run.error)
