"""`coefficients`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from tenfold.core.arrays import count_rows
from tenfold.core.errors import InputError, unknown
from tenfold.core.memory import check_fits
from tenfold.core.stopping import current_watch, watched
from tenfold.core.summary import BootstrapSummary, Estimate, StatisticSummary
from tenfold.core.threads import count_threads
from tenfold.engines.site import site_for
from tenfold.inference.basis import Basis
from tenfold.inference.harvest import Harvest
from tenfold.inference.replicates import Replicates
from tenfold.inference.residuals import changes_in_fit
from tenfold.models import linear
from tenfold.models.design import design_matrix
from tenfold.tasks import bootstrap_notes, bootstrap_plan, candidates, criteria, inputs
from tenfold.tasks.bootstrap_results import Coefficients, as_line
from tenfold.tasks.bootstrap_stops import Shortfall
from tenfold.tasks.coefficient_draws import around, by_pairs, check_fixed, error_series, separating
from tenfold.tasks.probes import Probes
from tenfold.tasks.samples import as_columns, checked_samples

_DRAWS = ("pairs", "residual", "wild")
_MOST_REPLICATES = 200_000_000


@watched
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
    progress: Callable[[str, int, int | None], None] | None = None,
    time_limit: float | str | None = None,
    client: Any = None,
) -> Coefficients:
    """Bootstrap intervals for a linear or logistic model's coefficients, in the columns' units.

    `model` is "linear", "logistic", "ridge", "lasso", "adaptive-lasso", or any estimator or
    pipeline that is linear in the columns of X. Text gets a coefficient for each level but the
    commonest. `draw` is "pairs" (whole rows) or, for least squares, "residual" or "wild". The
    other options are those of `bootstrap`, and `client` is as for `compare`.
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
    X = inputs.checked_features(X)
    if np.shape(y)[:1] != (count_rows(X),):
        raise InputError("y must have a value for each row of X.")
    columns = as_columns((X, y))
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
    basis = None
    if linear.is_unpenalised(estimator):
        basis = Basis(matrix, names, linear.has_intercept(estimator))
    is_sparse = linear.selects(estimator)
    n_values = n_resamples * (len(names) + 1) * max(1, data.n_classes - 1)
    if n_values > _MOST_REPLICATES:
        raise InputError(f"Resamples times coefficients is over the limit of {_MOST_REPLICATES:,}.")
    if client is not None and draw != "pairs":
        raise InputError(f"draw={draw!r} refits no model, so it cannot use a cluster.")
    # Each is kept as drawn, in order, and in the result's frame.
    check_fits({"the coefficients of every resample": 3 * 8 * n_values})

    site = site_for(client, n_jobs)
    harvest = Harvest(n_resamples, progress and partial(progress, name))
    probes = Probes(candidates.seeded_copy(estimator, data, seed), data, engine, site)
    with site:
        whole = current_watch().call(probes.on_all_rows)
        drawing = bootstrap_plan.plan_drawing(
            samples, blocks, block_length, seed, lambda: error_series(data, whole)
        )
        is_by_rows = drawing.groups is None and not drawing.blocks
        # BCa mends a logistic fit's bias. For a linear one, estimating skew only adds noise.
        gains_by_bca = bool(data.n_classes) and not is_sparse
        if method is None and is_by_rows and not gains_by_bca:
            method = "percentile"
        if (method := bootstrap_plan.choose_interval(method, drawing)) == "studentised":
            raise InputError(
                "Coefficients have no studentised interval; use 'bca' or 'percentile'."
            )
        has_skew = method == "bca" or (method == "widened" and gains_by_bca and not drawing.blocks)
        if draw == "pairs":
            found = by_pairs(probes, whole, drawing, harvest, basis, has_skew)
        else:
            check_fixed(draw, estimator, drawing, method)
            assert basis is not None
            is_wild, n_threads = draw == "wild", count_threads(n_jobs)
            changes = changes_in_fit(basis, data.target, is_wild, drawing, harvest, n_threads)
            found = around(whole, whole + changes, drawing)
    shortfall = Shortfall(found[0], n_resamples, method, has_skew)
    n_resamples, method = len(found[0].values), shortfall.method
    if sign < 0:
        found = [one.negated() for one in found]

    labels = np.array(["intercept", *names], dtype=object)
    is_lone = is_separating = np.zeros(len(labels), dtype=bool)
    if basis is not None and draw != "residual":
        is_lone = basis.resting_on_one_unit(drawing.groups)
    if basis is not None and data.n_classes:
        is_separating = separating(data, whole) & ~is_lone
    withheld = list(bootstrap_notes.about_withheld(labels[is_lone], labels[is_separating]))
    is_bare = np.tile(is_lone | is_separating, probes.n_outputs)
    if probes.n_outputs > 1:
        labels = np.array(
            [f"{c} | {one}" for c in np.asarray(data.classes) for one in labels], object
        )
    lines = [
        _line(*own, method, level, is_sparse) for own in zip(labels, found, is_bare, strict=True)
    ]
    heading = f"coefficients of {name}"
    if data.n_classes == 2:
        heading += f" for class {np.asarray(data.classes).tolist()[sign > 0]}"
    notes = [
        *samples.notes,
        *bootstrap_notes.about_units(drawing),
        *withheld,
        *bootstrap_notes.about_coefficients(probes, lines, is_bare, n_resamples, is_sparse),
    ]
    scheme = bootstrap_plan.scheme_words(drawing, n_resamples, samples)
    summary = BootstrapSummary(
        heading=heading,
        n_rows=samples.n_rows,
        scheme=scheme if draw == "pairs" else scheme.replace(" resample", f" {draw} resample", 1),
        n_resamples=int(n_resamples),
        block_length=drawing.blocks.longest if drawing.blocks else None,
        level=float(level),
        null=None if is_sparse else 0.0,
        statistics=lines,
        notes=notes,
        engine=next((kind for kind in probes.engines if kind != "refit"), "refit"),
        seed=seed,
    )
    replicates = pd.DataFrame(np.array([one.values for one in found]).T, columns=labels)
    return Coefficients(shortfall.marked(summary), replicates.rename_axis("resample"))


def _line(
    name: str, found: Replicates, is_bare: bool, method: str, level: float, is_sparse: bool
) -> StatisticSummary:
    if is_bare or len(found.defined) < max(2, len(found.values) / 2):
        bare = Estimate(found.value, None, None, method)
        return StatisticSummary(name, bare, np.nan, np.nan, len(found.values) - len(found.defined))
    line = as_line(name, found, method, level, None if is_sparse else 0.0)
    is_slope = is_sparse and not name.endswith("intercept")
    return replace(line, share_selected=float(np.mean(found.defined != 0))) if is_slope else line
