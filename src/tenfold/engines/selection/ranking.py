"""One ranking of a resample's columns, and how many of the first each selector keeps."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import SelectKBest

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.errors import one_line
from tenfold.core.resample import Resample
from tenfold.core.variants import variants
from tenfold.engines.feature_names import kept_by
from tenfold.engines.folds import Folds
from tenfold.engines.refit import Job
from tenfold.engines.selection.strengths import Anova
from tenfold.engines.table import Declined


class Ranking(NamedTuple):
    """`order` has the table's columns from the strongest, less any level that training lacks.

    `sizes` has a number for each selector. It is 0 where scikit-learn has an error or a warning
    of its own for that selector. `raised` has the warnings of the ranking itself.
    """

    order: Ints
    sizes: list[int]
    raised: tuple[Warning, ...] = ()


class Ranker:
    """For selectors of one class, each of which could be step `place` of the job's pipeline."""

    def __init__(self, folds: Folds, job: Job, place: int, selectors: Sequence[Any]) -> None:
        self._stage, self._place = folds.stage, place
        columns = folds.stage.learn(np.ones(job.data.n_rows, dtype=np.intp))
        self._anova = Anova(folds.table, 0.0 if columns is None else columns.shift)
        self._by_count = type(selectors[0]) is SelectKBest
        self._amounts = [step.k if self._by_count else step.percentile for step in selectors]
        # A selector that keeps every column gives no warning of its own.
        pipeline, (size, whole) = (
            job.model.estimator,
            ("k", "all") if self._by_count else ("percentile", 100),
        )
        (keeping_all,) = variants(pipeline, [{f"{pipeline.steps[place][0]}__{size}": whole}])
        self._job = replace(job, model=replace(job.model, estimator=keeping_all))

    @cached_property
    def names(self) -> Array:
        """Of the table's columns."""
        kept = kept_by(self._fit_head(np.arange(self._job.data.n_rows))[0])
        assert kept is not None
        return kept.names

    def rank(self, resample: Resample) -> Ranking:
        """Not from a thread. Where rounding could settle a choice, scikit-learn's settles it."""
        ranking, is_sure = self.estimate(resample)
        if is_sure:
            return ranking
        present = np.sort(ranking.order)
        head, raised = self._fit_head(resample.train)
        scores = np.asarray(head[-1].scores_)
        if len(scores) != len(present):
            raise Declined("the encoder makes other columns from these rows")
        scores = np.where(np.isnan(scores), np.finfo(scores.dtype).min, scores)
        # Of equal scores, a count keeps the last and a percentile the first.
        order = (
            scores.argsort(stable=True)[::-1] if self._by_count else (-scores).argsort(stable=True)
        )
        return Ranking(present[order], self._sizes(scores[order]), raised)

    def estimate(self, resample: Resample) -> tuple[Ranking, bool]:
        """By our own sums; and whether scikit-learn's must keep the same columns, and not warn."""
        counts = resample.counts()
        shares, errors = self._anova.strengths(resample, counts)
        order = (-shares).argsort()
        order = order[self._stage.present(counts)[order]]
        shares, errors = shares[order], errors[order]
        if not (shares + errors < 1).all():
            return Ranking(order, self._sizes(np.arange(len(order), 0.0, -1))), False
        sizes = self._sizes(shares / (1 - shares))
        # A tie next to a percentile moves its cut, so the places beside it must be clear too.
        cuts = np.add.outer(sizes, [0] if self._by_count else [-1, 0, 1]).ravel()
        cuts = cuts[(cuts > 0) & (cuts < len(order))]
        least_kept = np.minimum.accumulate(shares - errors)[cuts - 1]
        most_dropped = np.maximum.accumulate((shares + errors)[::-1])[::-1][cuts]
        return Ranking(order, sizes), bool((least_kept > most_dropped).all())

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

    def _fit_head(self, train: Ints) -> tuple[Any, tuple[Warning, ...]]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                head, _ = self._job.fit_head(self._place + 1, train)
            except Exception as error:
                raise Declined(f"the ranking failed ({one_line(error)})") from error
        return head, tuple(w.message for w in caught if isinstance(w.message, Warning))
