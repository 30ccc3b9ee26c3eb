"""What a reader must know to trust the scores, each thing said once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Mask
from tenfold.core.dataset import Dataset
from tenfold.core.errors import listing
from tenfold.core.summary import Estimate, ModelSummary, Note, Summary
from tenfold.core.text import counted, joined, metric_words
from tenfold.engines.inner_splits import hidden_splits
from tenfold.inference.design import Design
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.scoring import Scoring
from tenfold.resampling.plan import Plan
from tenfold.tasks.criteria import has_rare_class
from tenfold.tasks.pooling import FEWEST_ROWS_SCORED_ALONE
from tenfold.tasks.run import Run
from tenfold.tasks.wording import is_ahead

_FEWEST_ROWS_TO_SCORE = 10
_LEAST_SHARE_TRAINED, _LEAST_SHARE_TRAINED_FORWARD = 0.65, 0.3
# Of the way from the baseline to a perfect score.
_NEAR_PERFECT = 0.995


def about_dates(plan: Plan) -> Iterator[Note]:
    index = getattr(plan.data.X, "index", None)
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and plan.kind != "forward":
        yield Note(
            "possible-time-order",
            "X is indexed by dates, but models were also trained on rows later than those they "
            "predicted. To score a forecast, pass time=X.index.",
        )


def about_classes(data: Dataset, summary: Summary, scoring: Scoring) -> Iterator[Note]:
    if data.classes is None:
        return
    sizes = data.class_sizes
    if rare := data.classes[sizes < _FEWEST_ROWS_TO_SCORE].tolist():
        yield Note(
            "rare-class",
            f"{'Class' if len(rare) == 1 else 'Classes'} {listing(rare)} "
            f"{'has' if len(rare) == 1 else 'have'} fewer than {_FEWEST_ROWS_TO_SCORE} rows, "
            "too few to be scored reliably.",
        )
    if has_rare_class(data) and (metric := summary.ranked_by):
        rarest, advice = data.classes.tolist()[sizes.argmin()], "balanced_accuracy is safer"
        if scoring.builtin.get(metric) is not METRICS["accuracy"]:
            advice = f"models are judged by {metric_words(metric)}"
        yield Note(
            "imbalanced",
            f"Class {rarest!r} is only {sizes.min() / sizes.sum():.1%} of the rows, so accuracy "
            f"can be high for a model that never finds it; {advice}.",
        )


def about_training_size(plan: Plan, method: str | None) -> Iterator[Note]:
    share = float(np.mean(plan.n_distinct)) / plan.data.n_rows
    is_corrected = method == "nested-cv" or (plan.is_full_size and method != "oob")
    least = _LEAST_SHARE_TRAINED_FORWARD if plan.kind == "forward" else _LEAST_SHARE_TRAINED
    if share < least and not is_corrected:
        yield Note(
            "small-training-sets",
            f"Each fit saw about {share:.0%} of the rows, so a model fitted on all of them may "
            "score better than this.",
        )


def about_test_sets(
    pooled: Sequence[str], metrics: Sequence[str], scoring: Scoring, design: Design
) -> Iterator[Note]:
    is_single = design.kind == "leave-one-out"
    together = scoring.reads if is_single else scoring.builtin
    averaged = [metric_words(name) for name in metrics if name not in together]
    if averaged and design.rows_per_test < FEWEST_ROWS_SCORED_ALONE:
        yield Note(
            "small-test-sets",
            f"Test sets of {counted(round(design.rows_per_test), 'row')} are scored one by one for "
            f"{joined(averaged)}, which distorts any metric but a mean over rows; use fewer folds.",
        )
    if not is_single and (metrics := [m for m in pooled if scoring.builtin[m].higher_is_better]):
        yield Note(
            "pooled-score",
            f"Some test sets are too small or lopsided to be scored alone, so "
            f"all held-out predictions are scored together for "
            f"{joined(list(map(metric_words, metrics)))}.",
        )


def about_undefined(undefined: Mapping[str, Mask]) -> Iterator[Note]:
    for metric, where in undefined.items():
        if where.any():
            yield Note(
                "undefined-score",
                f"{metric} is undefined on {where.sum()} of {len(where)} resamples, as when the "
                "test rows are all alike; they are left out for every model.",
            )


def about_scores(
    summary: Summary, leads: Mapping[str, Estimate | None], scoring: Scoring, design: Design
) -> Iterator[Note]:
    """`leads` has each model's lead over the baseline."""
    estimates = [pair for model in summary.models for pair in model.estimates.items()]
    if bare := list(dict.fromkeys(name for name, estimate in estimates if estimate.low is None)):
        if any(name in scoring.builtin for name in bare):
            cause = "the held-out rows are too few, or too much alike, to show how sure it is"
        elif design.kind == "splits":
            cause = "a scorer that is not built in needs two or more splits whose scores vary"
        else:
            cause = "a scorer that is not built in has one only from folds or random splits"
        yield Note(
            "no-interval",
            f"No interval is given for {joined(list(map(metric_words, bare)))}: {cause}.",
        )

    metric = summary.ranked_by or ""
    scores = {m.name: m.estimates[metric] for m in summary.models if metric in m.estimates}
    if flattered := [name for name, score in scores.items() if _is_flattered(score)]:
        yield Note(
            "overfitted",
            f"The corrected {metric_words(metric)} of {joined(flattered)} leans on a far better "
            "score on the training rows, and is probably too good; folds estimate it better.",
        )
    if summary.baseline is None or metric not in summary.baseline.estimates:
        return
    if weak := [name for name in scores if not is_ahead(leads.get(name))]:
        yield Note(
            "no-better-than-baseline",
            f"By {metric_words(metric)}, {joined(weak)} {'is' if len(weak) == 1 else 'are'} not "
            "clearly better than the baseline, which ignores the features.",
        )
    start = summary.baseline.estimates[metric].value
    best = scoring.builtin[metric].bounds[1] if metric in scoring.builtin else np.inf
    mark = start + _NEAR_PERFECT * (best - start)
    if perfect := [name for name, score in scores.items() if start < mark <= score.value]:
        yield Note(
            "near-perfect",
            f"The {metric_words(metric)} of {joined(perfect)} is perfect or nearly so. Check that "
            "no column was recorded after the outcome, and that related rows are grouped.",
        )


def about_picking(winner: ModelSummary | None, scoring: Scoring) -> Iterator[Note]:
    estimates = winner.estimates.items() if winner else ()
    bare = [
        n for n, found in estimates if found.uncorrected is None and scoring.is_better_higher(n)
    ]
    if winner and bare:
        yield Note(
            "not-corrected",
            f"The {joined(list(map(metric_words, bare)))} of {winner.name} could not be corrected "
            "for its having been picked, and may be too good. That needs every rival's score, by "
            "a built-in metric or on several test sets.",
        )


def _is_flattered(score: Estimate) -> bool:
    """The correction is larger than the margin of error."""
    if score.out_of_bag is None or score.low is None:
        return False
    return score.value - score.out_of_bag > score.out_of_bag - score.low > 0


def about_runs(runs: Sequence[Run], plan: Plan) -> Iterator[Note]:
    unfinished, hidden, warned = [], [], defaultdict[tuple[str, str], list[str]](list)
    for run in runs:
        yield from _about_failures(run)
        if run.error is not None:
            continue
        for kind, count in run.warning_counts.items():
            if issubclass(kind, ConvergenceWarning):
                unfinished.append(f"{run.name} ({count} of {run.n_fits} fits)")
            else:
                warned[kind.__name__, run.warning_texts[kind]].append(run.name)
        is_forward = plan.data.times is not None
        if is_forward or plan.kind == "bootstrap" or plan.data.groups is not None:
            hidden += hidden_splits(run.estimator, max(plan.n_train), in_time_order=is_forward)
    if unfinished:
        yield Note(
            "not-converged",
            f"{joined(unfinished)} did not converge; the scores are those of the unfinished fits. "
            "Scale the columns, or raise max_iter.",
        )
    for (kind_name, text), names in warned.items():
        yield Note("warning", f"{joined(names)} gave a {kind_name}: {text}")
    if hidden:
        yield Note(
            "hidden-split",
            f"{joined(list(dict.fromkeys(hidden)))} cannot be kept from mixing {_related(plan)} "
            "across its own split. No test row leaks, but the model may be tuned too boldly.",
        )


def _related(plan: Plan) -> str:
    if plan.data.times is not None:
        return "past and future"
    return "copies of a row" if plan.data.groups is None else "rows of a group"


def _about_failures(run: Run) -> Iterator[Note]:
    if run.error is not None:
        yield Note("fit-failed", f"{run.name} failed: {run.error}")
        return
    if run.errors:
        yield Note(
            "fit-failed",
            f"{run.name} failed on {run.errors.total()} of {run.n_fits} resamples, which its "
            f"scores, and any comparison, leave out: {run.errors.most_common(1)[0][0]}",
        )
    if run.engine != "refit" and run.refit_reasons:
        yield Note(
            "partly-refit",
            f"scikit-learn refitted {run.name} on {run.refit_reasons.total()} of {run.n_fits} "
            f"resamples, because {run.refit_reasons.most_common(1)[0][0]}.",
        )
    for metric, reason in run.scoring.failures.items():
        yield Note("score-failed", f"{metric} could not be computed for {run.name}: {reason}")
