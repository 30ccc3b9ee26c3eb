"""Roughly how long a default model takes, from sizes alone, so that every machine says the same.

The rates are seconds of one core, measured on noisy tables of normal columns. They tell minutes
from hours, and no more.
"""

from typing import NamedTuple

# On more columns than this, nearly every row of an SVM has to be left out by a fit of its own.
_MOST_COLUMNS_SHARED = 30


class Workload(NamedTuple):
    """`n_rows` are those of a training set. Without `is_fast`, scikit-learn makes every fit."""

    task: str
    n_rows: float
    n_columns: float
    n_fits: float
    leaves_one_out: bool
    is_fast: bool


def core_seconds(name: str, work: Workload) -> float:
    """For "tree", "knn" or "svm"."""
    task, n_rows, n_columns, n_fits, leaves_one_out, is_fast = work
    cells, is_shared = n_rows * n_columns, is_fast and task == "classification"
    if name == "knn":
        # Each row meets every other once, or without the engine once in each pass over the table.
        passes = 1 if is_fast else 1 + n_fits / (n_rows if leaves_one_out else 10)
        return 2e-11 * n_rows * cells * passes
    if name == "tree":
        rate = (1.2e-8 if leaves_one_out else 5e-8) if is_shared else 1e-6
        return rate * cells * n_fits
    if not is_shared:
        return 4e-10 * n_rows**2 * (n_columns + 130) * n_fits
    share = 0.03 if leaves_one_out and n_columns <= _MOST_COLUMNS_SHARED else 1
    return 6e-11 * n_rows * cells * n_fits * share
