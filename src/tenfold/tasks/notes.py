"""What a reader must know to trust the scores, each thing said once."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Mask
from tenfold.core.dataset import Dataset
from tenfold.core.errors import listing
from tenfold.core.summary import Note
from tenfold.tasks.run import Run

_FEWEST_ROWS_TO_SCORE = 10


def about_classes(data: Dataset) -> Iterator[Note]:
    if data.classes is None or data.target is None:
        return
    if rare := data.classes[np.bincount(data.target) < _FEWEST_ROWS_TO_SCORE].tolist():
        yield Note(
            "rare-class",
            f"{'Class' if len(rare) == 1 else 'Classes'} {listing(rare)} "
            f"{'has' if len(rare) == 1 else 'have'} fewer than {_FEWEST_ROWS_TO_SCORE} rows, "
            "too few to be scored reliably.",
        )


def about_pooling(metrics: Sequence[str], data: Dataset) -> Iterator[Note]:
    if metrics:
        fault = "vary too little" if data.classes is None else "lack a class"
        yield Note(
            "pooled-score",
            f"Some test sets {fault}, so all held-out predictions are scored together for "
            f"{', '.join(metrics)}.",
        )


def about_undefined(undefined: Mapping[str, Mask]) -> Iterator[Note]:
    for metric, where in undefined.items():
        if where.any():
            yield Note(
                "undefined-score",
                f"{metric} is undefined on {where.sum()} of {len(where)} resamples, as when the "
                "test rows are all alike; they are left out for every model.",
            )


def about_run(run: Run) -> Iterator[Note]:
    total = len(run.failed)
    if run.error is not None:
        yield Note("fit-failed", f"{run.name} failed: {run.error}")
        return
    if run.errors:
        yield Note(
            "fit-failed",
            f"{run.name} failed on {run.errors.total()} of {total} resamples, which its scores "
            f"leave out: {run.errors.most_common(1)[0][0]}",
        )
    if run.engine != "refit" and run.refit_reasons:
        yield Note(
            "partly-refit",
            f"scikit-learn refitted {run.name} on {run.refit_reasons.total()} of {total} "
            f"resamples, because {run.refit_reasons.most_common(1)[0][0]}.",
        )
    for metric, reason in run.scoring.failures.items():
        yield Note("score-failed", f"{metric} could not be computed for {run.name}: {reason}")
    for kind, count in run.warning_counts.items():
        if issubclass(kind, ConvergenceWarning):
            yield Note(
                "not-converged",
                f"{run.name} did not converge on {count} of {total} resamples; the scores are "
                "those of the unfinished fits. Scale the columns, or raise max_iter.",
            )
        else:
            yield Note("warning", f"{run.name} gave a {kind.__name__}: {run.warning_texts[kind]}")
