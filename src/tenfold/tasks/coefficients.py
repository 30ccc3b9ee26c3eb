"""`coefficients`."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from tenfold.core.errors import InputError, unknown
from tenfold.core.summary import BootstrapSummary, Estimate, Note, StatisticSummary
from tenfold.core.threads import count_threads
from tenfold.inference.replicates import Replicates
from tenfold.inference.residuals import changes_in_fit
from tenfold.models import linear
from tenfold.models.design import design_matrix
from tenfold.tasks import bootstrap_notes, bootstrap_plan, candidates, criteria, inputs
from tenfold.tasks.bootstrap_results import Coefficients, as_line
from tenfold.tasks.coefficient_draws import by_pairs, check_fixed, error_series
from tenfold.tasks.probes import Probes
from tenfold.tasks.samples import as_columns, checked_samples

_DRAWS = ("pairs", "residual", "wild")
_MOST_REPLICATES = 200_000_000
# In log-odds for each standard deviation of a column.
_SEPARATED = 10


def coefficients(
    model: Any,
    X: Any,
    y: Any,
    *,
    draw: Literal["pairs", "residual", "wild"] = "pairs",
    n_resamples: int = 1999,
    method: str | None = None,
    level: float = 0.95,
    positive: Any = None,
    strata: Any = None,
    groups: Any = None,
    time: Any = None,
    blocks: Any = None,
    block_length: int | None = None,
    missing: Literal["error", "drop"] = "error",
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    engine: Literal["auto", "refit"] = "auto",
) -> Coefficients:
    """Bootstrap intervals for a linear or logistic model's coefficients, in the columns' units.

    `model` is "linear", "logistic", "ridge", "lasso", "adaptive-lasso", or any estimator or
    pipeline that is linear in the columns of X. Text gets a coefficient for each level but the
    commonest. `draw` is "pairs" (whole rows) or, for least squares, "residual" or "wild". The
    other options are those of `bootstrap`.
    """
    inputs.check_level_and_jobs(level, n_jobs)
    bootstrap_plan.check_resamples(n_resamples)
    for kind, given, known in (
        ("draw", draw, _DRAWS),
        ("engine", engine, ("auto", "refit")),
        ("choice of missing", missing, ("error", "drop")),
    ):
        if given not in known:
            raise unknown(kind, given, known)
    ((name, _),), seed = candidates.by_name([model]).items(), inputs.checked_seed(random_state)
    estimator = linear.for_coefficients(model) if isinstance(model, str) else model
    columns = as_columns((inputs.checked_features(X), y))
    if len(columns) < 2 or len(columns[0]) != len(columns[1]):
        raise InputError("y must have a value for each row of X.")
    structure = {"groups": groups, "strata": strata, "time": time}
    samples = checked_samples(columns, True, missing, structure)
    matrix, names = design_matrix(samples.columns[0])
    task = candidates.task_of_models([estimator]) or "regression"
    data = replace(
        inputs.checked_dataset(matrix, samples.columns[1], task, None), groups=samples.groups
    )
    if data.target is None:
        raise InputError("y must be one column.")
    sign = -1 if positive is not None and not criteria.choose_positive(positive, data) else 1
    linear.check_identified(estimator, matrix, names)
    is_sparse = linear.selects(estimator)
    if n_resamples * (len(names) + 1) * max(1, data.n_classes - 1) > _MOST_REPLICATES:
        raise InputError(f"Resamples times coefficients is over the limit of {_MOST_REPLICATES:,}.")

    probes = Probes(candidates.seeded_copy(estimator, data, seed), data, engine, n_jobs)
    whole = probes.on_all_rows()
    drawing = bootstrap_plan.plan_drawing(
        samples, blocks, block_length, seed, lambda: error_series(data, whole)
    )
    if (
        method is None
        and (is_sparse or draw != "pairs")
        and drawing.groups is None
        and not drawing.blocks
    ):
        method = "percentile"
    if (method := bootstrap_plan.choose_interval(method, drawing)) == "studentised":
        raise InputError("Coefficients have no studentised interval; use 'bca' or 'percentile'.")
    if draw == "pairs":
        found = by_pairs(probes, whole, drawing, n_resamples, matrix, is_sparse, method)
    else:
        check_fixed(draw, estimator, drawing, method)
        changes = changes_in_fit(
            matrix, data.target, draw == "wild", drawing, n_resamples, count_threads(n_jobs)
        )
        found = [
            Replicates(v, v + c, drawing) for v, c in zip(whole[0].tolist(), changes.T, strict=True)
        ]
    if sign < 0:
        found = [one.negated() for one in found]

    labels = ["intercept", *names]
    if probes.n_outputs > 1:
        labels = [f"{c} | {label}" for c in np.asarray(data.classes).tolist() for label in labels]
    lines = [_line(*pair, method, level, is_sparse) for pair in zip(labels, found, strict=True)]
    heading = f"coefficients of {name}"
    if data.n_classes == 2:
        heading += f" for class {np.asarray(data.classes).tolist()[sign > 0]}"
    notes = [
        *samples.notes,
        *bootstrap_notes.about_units(drawing),
        *bootstrap_notes.about_coefficients(probes, lines, n_resamples, is_sparse),
    ]
    if data.n_classes and np.abs(whole[:, 1:] * matrix.std(axis=0)).max() > _SEPARATED:
        notes.append(
            Note(
                "separated",
                "Some columns all but separate the classes, so the size of their coefficients is "
                "set by the penalty, and not by the data.",
            )
        )
    scheme = bootstrap_plan.scheme_words(drawing, n_resamples, samples)
    summary = BootstrapSummary(
        heading=heading,
        n_rows=samples.n_rows,
        scheme=scheme if draw == "pairs" else scheme.replace(" resample", f" {draw} resample", 1),
        n_resamples=int(n_resamples),
        block_length=drawing.blocks.length if drawing.blocks else None,
        level=float(level),
        null=None if is_sparse else 0.0,
        statistics=lines,
        notes=notes,
        engine=next((kind for kind in probes.engines if kind != "refit"), "refit"),
    )
    replicates = pd.DataFrame(np.array([one.values for one in found]).T, columns=labels)
    return Coefficients(summary, replicates.rename_axis("resample"))


def _line(
    name: str, found: Replicates, method: str, level: float, is_sparse: bool
) -> StatisticSummary:
    if len(found.defined) < max(2, len(found.values) / 2):
        bare = Estimate(found.value, None, None, method)
        return StatisticSummary(name, bare, np.nan, np.nan, len(found.values) - len(found.defined))
    line = as_line(name, found, method, level, None if is_sparse else 0.0)
    is_slope = is_sparse and not name.endswith("intercept")
    return replace(line, share_selected=float(np.mean(found.defined != 0))) if is_slope else line
