"""Whether duplicate rows change the score: each model is tested with and without their twins."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errands import Stopped
from tenfold.core.resample import Resample
from tenfold.core.stopping import current_watch
from tenfold.core.summary import Note, Summary
from tenfold.core.text import joined, metric_words, sign_shown
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, gather
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method
from tenfold.resampling.plan import Plan
from tenfold.screening.twins import twin_codes
from tenfold.tasks.run import Run, Team

_LEAST_SHARE_REPEATED = 0.01
# Copies agree on the target. Rows that only happen to have the same features often do not.
_LEAST_AGREEMENT = 0.95
_FOLDS, _ROWS_TESTED = 5, 3_000


class Gains(NamedTuple):
    """How many rows repeat another, and the models that score clearly less without them.

    There are no `scores` if the run was stopped before that was known.
    """

    n_repeats: int
    scores: Mapping[str, tuple[float, float]] | None


def duplicate_gains(
    teams: Mapping[Run, Team], plan: Plan, metric: str | None, level: float
) -> Gains:
    data = plan.data
    runs = [run for run in teams if metric and run.error is None and run.scoring.metric(metric)]
    is_structured = data.groups is not None or plan.kind == "forward"
    if metric is None or not runs or is_structured or (twins := _copies(data)) is None:
        return Gains(0, {})

    # One row stands for its copies, with their weight, so that the others can be in training.
    stand_ins = np.random.default_rng(plan.seed).permutation(np.unique(twins, return_index=True)[1])
    weighted = replace(data, weights=np.bincount(twins, data.weights)[twins].astype(np.float64))
    tests = np.array_split(stand_ins, _FOLDS)[: math.ceil(_ROWS_TESTED * _FOLDS / len(stand_ins))]
    pairs = [(np.flatnonzero(~np.isin(twins, twins[test])), test) for test in tests]
    probe = Plan(pairs, weighted, plan.seed)
    apart = [resample for batch in probe.batches(1) for resample in batch]
    mixed = [Resample(data.n_rows, resample.test) for resample in apart]
    design = Design.of(probe, None, level)

    def evidence(run: Run, resamples: Sequence[Resample]) -> Evidence:
        ledger = Ledger(run.scoring.only(metric, weighted), probe, [metric])
        fits = current_watch().call(partial(teams[run].fits, run, resamples))
        ledger.hold_out([fit.test for fit in fits])
        # With a failed fit, the two sides would not be on the same rows.
        return gather(ledger, metric, design, ledger.fitted & ledger.fitted.all(), None)

    scores, n_repeats = {}, data.n_rows - len(stand_ins)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for run in runs:
            try:
                with_twins, without = evidence(run, mixed), evidence(run, apart)
            except Stopped:
                return Gains(n_repeats, None)
            if (Method.estimate(with_twins - without, design).low or 0) > 0:
                scores[run.name] = with_twins.value, without.value
    return Gains(n_repeats, scores)


def about_duplicates(summary: Summary, gains: Gains) -> Iterator[Note]:
    repeats = f"{gains.n_repeats:,} of {summary.n_rows:,} rows repeat another row."
    if gains.scores is None:
        doubt = "The run stopped before the check of whether that flatters the scores."
        yield Note("duplicate-rows", f"{repeats} {doubt}")
        return
    names = [model.name for model in summary.models if model.name in gains.scores]
    if names and (metric := summary.ranked_by):
        sign = sign_shown(metric)
        changes = [
            f"{name} from {sign * before:z.3g} to {sign * after:z.3g}"
            for name in names
            for before, after in [gains.scores[name]]
        ]
        yield Note(
            "duplicate-rows",
            f"{repeats} In a separate check, keeping a test row's copies out of training took the "
            f"{metric_words(metric)} of {joined(changes)}. "
            "If they are copies of one case, remove them or pass them as groups.",
        )


def _copies(data: Dataset) -> Ints | None:
    """A code for each distinct row, if enough rows look like copies to matter."""
    if (twins := twin_codes(data)) is None:
        return None
    n_distinct = twins.max() + 1
    if not 2 * _FOLDS <= n_distinct <= (1 - _LEAST_SHARE_REPEATED) * data.n_rows:
        return None
    same_features = twin_codes(replace(data, target=np.zeros(data.n_rows)))
    assert same_features is not None
    return twins if _n_pairs(twins) >= _LEAST_AGREEMENT * _n_pairs(same_features) else None


def _n_pairs(codes: Ints) -> int:
    counts = np.bincount(codes)
    return int(counts @ (counts - 1)) // 2
