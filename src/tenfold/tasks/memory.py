"""The least memory that a run of models needs. Only what is certain to be made is counted."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from tenfold.core.dataset import Dataset
from tenfold.core.libraries import is_sampler
from tenfold.core.memory import check_fits
from tenfold.resampling.plan import Plan
from tenfold.tasks.run import Run, Team

_BYTES = 8
# How many matrices with a row and a column for each training row a fit holds at once.
_SQUARES = {"GaussianProcessClassifier": 2, "GaussianProcessRegressor": 2, "KernelRidge": 1}


def check_memory(teams: Sequence[Team], plan: Plan, is_local: bool) -> None:
    data, runs = plan.data, [run for team in teams for run in team.runs]
    n_resamples, n_tested = plan.expected_count or 1, plan.n_test[0]
    n_held = n_tested * (n_resamples if n_resamples * n_tested <= data.n_rows else 1)
    n_scores = 0 if plan.leaves_one_out else sum(len(run.ledger.listed) for run in runs)
    needs = {
        f"the predictions for {n_held:,} rows": _BYTES * n_held * sum(map(_numbers_per_row, runs)),
        f"the scores of {n_resamples:,} resamples": _BYTES * n_resamples * n_scores,
    }
    # A search's candidate that does not fit fails alone, as may any fit on a cluster's workers.
    if is_local and len(runs) == len(teams):
        fits = [need for run in runs for need in _of_one_fit(run, data, plan.n_train[0])]
        check_fits(dict(sorted(fits, key=lambda need: need[1])[-1:]))
    check_fits(needs)


def _numbers_per_row(run: Run) -> int:
    assert run.job is not None
    responses, n_classes = run.job.request.responses, run.job.data.n_classes
    return n_classes if "predict_proba" in responses else min(1, len(responses))


def _of_one_fit(run: Run, data: Dataset, n_train: int) -> Iterator[tuple[str, float]]:
    assert run.job is not None
    model = run.job.model.estimator
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    kind = type(steps[-1])
    # A sampler may leave the last step few rows.
    if kind.__module__.startswith("sklearn.") and not any(map(is_sampler, steps)):
        n_squares = _SQUARES.get(kind.__name__, 0)
        yield f"{run.name}'s kernel of {n_train:,} rows", n_squares * _size(data) * n_train**2
    if not sparse.issparse(data.X) and (width := _width_after(steps[0], data.X)):
        yield f"the {width:,} columns that {run.name} makes", _size(data) * n_train * width


def _size(data: Dataset) -> int:
    """Of a number, where a model keeps single precision."""
    dtypes = data.X.dtypes if hasattr(data.X, "dtypes") else [getattr(data.X, "dtype", None)]
    return 4 if any(str(dtype).lower() == "float32" for dtype in dtypes) else _BYTES


def _width_after(step: Any, X: Any) -> int:
    """The dense columns that a first step makes; 0 if that is not known."""
    if type(step) is PolynomialFeatures and isinstance(step.degree, int) and np.ndim(X) == 2:
        n_columns, degree = X.shape[1], max(0, step.degree)
        return math.comb(n_columns + (0 if step.interaction_only else degree), degree) - 1
    return 0
