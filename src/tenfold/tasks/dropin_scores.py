"""The drop-ins' scores, which must be scikit-learn's in every corner, warnings included."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from tenfold.core.arrays import Array, Floats, Mask
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Fit, Predictions
from tenfold.engines.table import Declined
from tenfold.metrics.batch import Batch
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.regression import loses_digits
from tenfold.metrics.scorers import offered_by
from tenfold.metrics.scoring import Scoring

_SCORER_NAMES = frozenset(get_scorer_names())
# Enough to spread the cost of a call, and few enough to stay in the cache.
_ROWS_SCORED_AT_ONCE = 32_768


class Examiner:
    """Scores candidates as `cross_validate` does. `requests` says what each must be asked for."""

    def __init__(
        self,
        candidates: Sequence[Any],
        scoring: Any,
        data: Dataset,
        on_train: bool = False,
        leaves_one_out: bool = False,
    ) -> None:
        self._sides = ["test", "train"] if on_train else ["test"]
        self._by_row = leaves_one_out and not on_train
        offers = [tuple(offered_by(candidate)) for candidate in candidates]
        self._scorers = {own: _exact_scoring(scoring, own, data) for own in dict.fromkeys(offers)}
        self._members = {
            own: [at for at, offer in enumerate(offers) if offer == own] for own in self._scorers
        }
        requests = {
            own: replace(scorers.request, on_train=on_train, joins_left_out=self._by_row)
            for own, scorers in self._scorers.items()
        }
        self.requests = [requests[offer] for offer in offers]

    def columns(self, fits: Sequence[Sequence[Fit]], n_resamples: int) -> dict[str, Floats]:
        """From each candidate's fits on one batch, arrays by candidate and resample."""
        started, shape = perf_counter(), (len(fits), n_resamples)
        found = defaultdict[str, Floats](lambda: np.empty(shape))
        for offer, scorers in self._scorers.items():
            members = self._members[offer]
            for side in self._sides:
                n_rows = sum(len(getattr(fit, side).rows) for fit in fits[members[0]])
                step = max(1, _ROWS_SCORED_AT_ONCE // n_rows)
                for first in range(0, len(members), step):
                    some = members[first : first + step]
                    parts = [getattr(fit, side) for at in some for fit in fits[at]]
                    for name, values in _exact_scores(scorers, parts, self._by_row).items():
                        found[f"{side}_{name}"][some] = values.reshape(len(some), -1)
        every = list(chain.from_iterable(fits))
        sizes = [len(fit.test.rows) if self._by_row and fit.test else 1 for fit in every]
        names = next(iter(self._scorers.values())).names
        return {
            "fit_time": np.divide([fit.seconds for fit in every], sizes)
            .repeat(sizes)
            .reshape(shape),
            "score_time": np.full(shape, (perf_counter() - started) / (len(fits) * n_resamples)),
            **{f"{side}_{n}": found[f"{side}_{n}"] for n in names for side in self._sides},
        }


def all_succeeded(fits: list[list[Fit]]) -> list[list[Fit]]:
    """Gives the fits' warnings, and leaves a failure for scikit-learn to report in its own way."""
    for fit in chain.from_iterable(fits):
        if fit.error is not None:
            raise Declined
        for warning in fit.warnings:
            warnings.warn(warning, stacklevel=1)
    return fits


def _exact_scoring(scoring: Any, offered: Sequence[str], data: Dataset) -> Scoring:
    """The scorers under scikit-learn's names for them. Anything irregular is declined."""
    if isinstance(scoring, list | tuple):
        if not all(isinstance(name, str) for name in scoring) or len({*scoring}) < len(scoring):
            raise Declined
        scoring = {name: name for name in scoring}
    elif not isinstance(scoring, dict):
        # No estimator with a fast engine has a `score` method of its own.
        usual = "r2" if data.classes is None else "accuracy"
        scoring = {"score": usual if scoring is None else scoring}
    chosen = {}
    for name, scorer in scoring.items():
        is_scorer = scorer in _SCORER_NAMES if isinstance(scorer, str) else callable(scorer)
        if not (isinstance(name, str) and is_scorer):
            raise Declined
        chosen[name] = scorer if _built_in_agrees(scorer, data.classes) else get_scorer(scorer)
    scorers = Scoring(chosen, offered, data, positive=1)
    if not scorers.names or scorers.failures:
        raise Declined
    return scorers


def _exact_scores(
    scorers: Scoring, parts: Sequence[Predictions], by_row: bool
) -> dict[str, Floats]:
    """Where a score is undefined or a class is absent, scikit-learn's own scorer decides."""
    batch = Batch(parts, scorers.data, scorers.positive, by_row)
    scores = {}
    for name in scorers.names:
        metric = scorers.builtin.get(name)
        needs_classes = batch.n_classes and metric is not METRICS["accuracy"]
        values = np.full(len(batch.sizes), np.nan)
        if metric and not needs_classes:
            values = metric.score(batch)
            if metric.is_share_of_variance and not by_row:
                _refuse_constant_fits(batch)
                values[loses_digits(batch)] = np.nan
        elif metric and not by_row:
            is_complete = _has_every_class(batch, scorers.reads[name] == "predict")
            values[is_complete] = metric.score(batch)[is_complete]
        if (undefined := np.flatnonzero(np.isnan(values)).tolist()) and len(parts) < len(values):
            parts = [one.part(slice(at, at + 1)) for one in parts for at in range(len(one.rows))]
        for index in undefined:
            try:
                values[index] = scorers.replay(name, parts[index])
            except Exception as error:
                raise Declined from error
        scores[name] = values
    return scores


def _refuse_constant_fits(batch: Batch) -> None:
    """On a constant target, R² is 1 or 0 by the last bit of an all but exact prediction."""
    highest, lowest = (end.reduceat(batch.truth, batch.starts) for end in (np.maximum, np.minimum))
    if (is_constant := (highest == lowest) & (batch.sizes > 1)).any():
        errors = np.maximum.reduceat(np.abs(batch.predicted - batch.truth), batch.starts)
        if (is_constant & (errors <= 1e-5 * np.abs(highest))).any():
            raise Declined


def _built_in_agrees(scorer: Any, classes: Array | None) -> bool:
    if not isinstance(scorer, str) or scorer not in METRICS:
        return False
    if classes is None:
        return METRICS[scorer].target == "numbers"
    if scorer == "roc_auc":
        return len(classes) == 2
    # Built-in metrics are told that the second class is positive; scikit-learn's take the label 1.
    if METRICS[scorer].target == "two classes" or scorer == "neg_brier_score":
        return len(classes) == 2 and classes.tolist()[1] == 1
    return METRICS[scorer].target == "classes"


def _has_every_class(batch: Batch, in_predictions_too: bool) -> Mask:
    n_seen = np.array([0 if part.seen is None else len(part.seen) for part in batch.parts])
    complete = (n_seen == batch.n_classes) & (batch.actual_totals.min(axis=1) > 0)
    return complete & (batch.class_totals[1].min(axis=1) > 0) if in_predictions_too else complete
