"""One ranking of a resample's columns, and how many of the first each selector keeps."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import StandardScaler

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.errors import one_line, recorded_warnings
from tenfold.core.resample import Resample
from tenfold.core.variants import variants
from tenfold.engines.encoding import RESHAPERS
from tenfold.engines.feature_names import kept_by
from tenfold.engines.folds import Folds
from tenfold.engines.refit import Job
from tenfold.engines.scalers import SCALERS
from tenfold.engines.selection.strengths import Anova
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined

# Slack is a likely distance, and no bound.
_SLACK_SAFETY = 2
_HAIR = 1e-9


class Ranking(NamedTuple):
    """`order` has the table's columns from the strongest, less any level that training lacks.

    `sizes` has a number for each selector. It is 0 where scikit-learn has an error or a warning
    of its own for that selector. `raised` has the warnings of the ranking itself.
    """

    order: Ints
    sizes: list[int]
    raised: tuple[Warning, ...] = ()


class Estimate(NamedTuple):
    """A ranking by our own sums. If it `is_sure`, scikit-learn's keeps the same and does not warn.

    If not, `disputed` has any columns that are too near a cut.
    """

    ranking: Ranking
    is_sure: bool
    disputed: Ints


class Ranker:
    """For selectors of one class, each of which could be step `place` of the job's pipeline.

    Only the result of `on` has a table, and so can `rank` and `estimate`.
    """

    _stage: Stage
    _anova: Anova

    def __init__(self, job: Job, place: int, selectors: Sequence[Any]) -> None:
        self._place = place
        before = job.model.estimator.steps[:place]
        self._follows_a_scaler = any(type(step) in SCALERS for _, step in before)
        self._by_count = type(selectors[0]) is SelectKBest
        self._amounts = [step.k if self._by_count else step.percentile for step in selectors]
        # A selector that keeps every column gives no warning of its own.
        size, whole = ("k", "all") if self._by_count else ("percentile", 100)
        self._job = _with(job, {f"{job.model.estimator.steps[place][0]}__{size}": whole})

    def on(self, folds: Folds) -> "Ranker":
        ranker = copy.copy(self)
        columns = folds.stage.learn(np.ones(len(folds.table.matrix), dtype=np.intp))
        ranker._stage = folds.stage
        is_narrow = folds.stage.dtype.itemsize <= 4 and not self._follows_a_scaler
        ranker._anova = Anova(folds.table, 0.0 if columns is None else columns.shift, is_narrow)
        return ranker

    @cached_property
    def names(self) -> Array:
        """Of the table's columns."""
        # A scaler names columns as a reshaper does, and is far quicker to fit.
        job, parts = self._job, self._job.model.estimator.get_params().items()
        quicker = {name: StandardScaler() for name, part in parts if type(part) in RESHAPERS}
        job = _with(job, quicker)
        kept = kept_by(self._fit_head(job, np.arange(job.data.n_rows))[0])
        assert kept is not None
        return kept.names

    def rank(self, resample: Resample) -> Ranking:
        """Not from a thread. Where rounding could settle a choice, scikit-learn's settles it."""
        ranking, is_sure, _ = self.estimate(resample)
        return ranking if is_sure else self.settle(resample, ranking)

    def settle(self, resample: Resample, unsure: Ranking) -> Ranking:
        """scikit-learn's ranking of the same columns. Not from a thread."""
        present = np.sort(unsure.order)
        head, raised = self._fit_head(self._job, resample.train)
        scores = np.asarray(head[-1].scores_)
        if len(scores) != len(present):
            raise Declined("the encoder makes other columns from these rows")
        scores = np.where(np.isnan(scores), np.finfo(scores.dtype).min, scores)
        # Of equal scores, a count keeps the last and a percentile the first.
        order = (
            scores.argsort(stable=True)[::-1] if self._by_count else (-scores).argsort(stable=True)
        )
        return Ranking(present[order], self._sizes(scores[order]), raised)

    def estimate(self, resample: Resample) -> Estimate:
        counts = resample.counts()
        shares, errors = self._anova.strengths(resample, counts)
        # A share is a squared cosine, and the slack is the angle by which its column may turn.
        errors = errors + _SLACK_SAFETY * self._stage.slack
        order = (-shares).argsort()
        order = order[self._stage.present(counts)[order]]
        shares, errors = shares[order], errors[order]
        if not (shares + errors < 1).all() or self._cuts_by_a_hair(len(order)):
            sizes = self._sizes(np.arange(len(order), 0.0, -1))
            return Estimate(Ranking(order, sizes), False, order[:0])
        sizes = self._sizes(shares / (1 - shares))
        # A tie next to a percentile moves its cut, so the places beside it must be clear too.
        cuts = np.add.outer(sizes, [0] if self._by_count else [-1, 0, 1]).ravel()
        cuts = cuts[(cuts > 0) & (cuts < len(order))]
        least, most = shares - errors, shares + errors
        least_kept = np.minimum.accumulate(least)[cuts - 1]
        most_dropped = np.maximum.accumulate(most[::-1])[::-1][cuts]
        ranking, is_close = Ranking(order, sizes, self._stage.raised), least_kept <= most_dropped
        if not is_close.any():
            return Estimate(ranking, True, order[:0])
        overlaps = (most >= least_kept[is_close, None]) & (least <= most_dropped[is_close, None])
        return Estimate(ranking, False, order[overlaps.any(axis=0)])

    def _cuts_by_a_hair(self, total: int) -> bool:
        """Whether a percentile falls just short of a score, whose last bits then settle the cut."""
        if self._by_count:
            return False
        places = [(total - 1) * ((100 - share) / 100) for share in self._amounts]
        return any(0 < -place % 1 < _HAIR for place in places)

    def _sizes(self, scores: Floats) -> list[int]:
        """`scores` are in falling order."""
        total = len(scores)
        if self._by_count:
            return [total if k == "all" else int(k) * int(k <= total) for k in self._amounts]
        rising = scores[::-1]
        with np.errstate(all="ignore"):
            # One by one in single precision, where an array of shares would round differently.
            rests = [100 - share for share in self._amounts]
            bars = (
                np.percentile(rising, rests)
                if rising.dtype == np.float64
                else np.array([np.percentile(rising, rest) for rest in rests])
            )
        below, up_to = (rising.searchsorted(bars, side).tolist() for side in ("left", "right"))
        sizes = []
        for share, first_tied, end in zip(self._amounts, below, up_to, strict=True):
            n_above, ties = total - end, range(end - first_tied)
            # Tied columns fill the room that is left, and a room below zero counts from the end.
            n_kept = n_above + len(ties[: int(total * share / 100) - n_above])
            sizes.append(total if share == 100 else n_kept * (share != 0))
        return [int(size) for size in sizes]

    def _fit_head(self, job: Job, train: Ints) -> tuple[Any, tuple[Warning, ...]]:
        with recorded_warnings() as caught:
            try:
                head, _ = job.fit_head(self._place + 1, train)
            except Exception as error:
                raise Declined(f"the ranking failed ({one_line(error)})") from error
        return head, tuple(caught)


def _with(job: Job, settings: dict[str, Any]) -> Job:
    (estimator,) = variants(job.model.estimator, [settings])
    return replace(job, model=replace(job.model, estimator=estimator))
