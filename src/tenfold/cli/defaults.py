"""The models that run when none is named."""

from collections.abc import Mapping
from typing import Any

from tenfold.cli.problem import problem_of, scheme_of
from tenfold.core.summary import Note
from tenfold.models.columns import MOST_LEVELS
from tenfold.models.costs import Workload, core_seconds
from tenfold.models.named import DEFAULTS
from tenfold.tables.load import LoadedTable

_MOST_CORE_SECONDS = 15 * 60
# Past these its kernel outgrows the cache, and it is slower than `core_seconds` says.
_MOST_ROWS_FOR_SVM = {"classification": 100_000, "regression": 20_000}
# A one-hot column is mostly zeros, and so costs less than one of numbers.
_LEVELS_PER_COLUMN = 5
# In fits on a whole training set: for each of a study's seeds, and each resample of a method.
_FITS_PER_SEED = 50
_FITS_PER_RESAMPLE = {"nested-cv": 5, "conservative-z": 5}


def default_models(
    verb: str, task: str, table: LoadedTable, options: Mapping[str, Any]
) -> tuple[list[str], list[Note]]:
    """The first, a linear model, always runs. Each other that does not has a note."""
    first, *others = DEFAULTS[task]
    if verb in ("evaluate", "tune"):
        return [first], []
    work = _workload(verb, task, table, options)
    reasons = {}
    for name in others:
        is_past_limit = name == "svm" and len(table.y) > _MOST_ROWS_FOR_SVM[task]
        if name == "svm" and options.get("threshold") is not None:
            reasons[name] = "gives no probabilities"
        elif name == "knn" and table.weights is not None:
            reasons[name] = "takes no weights"
        elif is_past_limit or core_seconds(name, work) > _MOST_CORE_SECONDS:
            reasons[name] = (
                "would be slow with this many rows, columns and resamples; "
                f"ask for it with --models {first},{name}"
            )
    notes = [
        Note("model-left-out", f"Left out {name}, which {reason}.")
        for name, reason in reasons.items()
    ]
    return [name for name in DEFAULTS[task] if name not in reasons], notes


def _workload(verb: str, task: str, table: LoadedTable, options: Mapping[str, Any]) -> Workload:
    n_rows, is_fast = len(table.y), options["engine"] != "refit"
    levels = table.X.loc[:, table.X.dtypes == "object"].nunique().clip(upper=MOST_LEVELS)
    n_columns = table.X.shape[1] + levels.sum() / _LEVELS_PER_COLUMN
    if verb == "study":
        return Workload(task, n_rows, n_columns, options["seeds"] * _FITS_PER_SEED, False, is_fast)
    given = {name: options[name] for name in ("method", "horizon", "gap")}
    plan = problem_of(table, task, cv=scheme_of(options), **given).set_up().method.plan
    n_fits = (plan.expected_count or 1) * _FITS_PER_RESAMPLE.get(options["method"], 1)
    # The first of forward splits is the smallest.
    n_train = n_rows if plan.kind == "forward" else plan.n_train[0]
    return Workload(task, n_train, n_columns, n_fits, plan.leaves_one_out, is_fast)
