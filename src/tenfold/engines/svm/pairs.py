"""Every pair of classes: its decision values in one resample, and the vote among them."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.jit import exact
from tenfold.core.threads import map_threads
from tenfold.engines.svm.dual import STALLS
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.pair import DOUBT, Anchor, Pair, decide, fit_from_zero
from tenfold.engines.svm.small import fit_small
from tenfold.engines.svm.twins import first_twins
from tenfold.engines.svm.workspace import shared_workspace
from tenfold.engines.table import Declined, Fold, Table

# A pair with no more rows than this gains too little from an anchor.
_MOST_SMALL_ROWS = 2048
_MOST_VALUES = 4_000_000
_NARROW, _WIDE = 1e-4, 0.5
_ONCE = np.ones(1)

Result = TypeVar("Result")


class Pairs:
    """Pairs are known by their place in `classes`. Each setting takes a copy by `for_setting`."""

    def __init__(self, table: Table, n_threads: int) -> None:
        self.classes = np.column_stack(np.triu_indices(len(table.classes), 1))
        self.every = np.arange(len(self.classes))
        self.work, self.n_threads = shared_workspace(n_threads), n_threads
        self.tol, self._is_even = math.nan, False
        self.anchors: dict[int, Anchor | None] = {}
        self._labels = table.target
        self._twins: Ints | None = None
        self._arrange(np.argsort(table.target, kind="stable"), table.class_sizes)

    def _arrange(self, by_class: Ints, class_sizes: Ints) -> None:
        self._by_class, self._starts = by_class, np.concatenate([[0], class_sizes.cumsum()])
        sizes = class_sizes[self.classes].sum(axis=1)
        self.is_large = sizes > _MOST_SMALL_ROWS
        self.any_large = bool(self.is_large.any())
        self._small_size = int(sizes[~self.is_large].max(initial=1))

    def without_twins(self, table: Table) -> "Pairs":
        """With one row for all that equal it. Its bounds must have been through `merged`."""
        if len(table.target) <= _MOST_SMALL_ROWS or (twins := first_twins(table)) is None:
            return self
        pairs, kept = copy.copy(self), self._by_class[twins[self._by_class] == self._by_class]
        pairs._twins = twins
        pairs._arrange(kept, np.bincount(table.target[kept], minlength=len(table.classes)))
        return pairs

    def for_setting(self, tol: float, is_even: bool, n_threads: int) -> "Pairs":
        """With anchors of its own. `is_even` says that all bounds are alike."""
        pairs = copy.copy(self)
        pairs.tol, pairs._is_even, pairs.n_threads, pairs.anchors = tol, is_even, n_threads, {}
        return pairs

    def merged(self, bounds: Floats) -> Floats:
        if self._twins is None:
            return bounds
        return np.asarray(np.bincount(self._twins, bounds, len(bounds)), dtype=np.float64)

    def among(self, fold: Fold) -> Ints:
        """The pairs that have training rows of both classes."""
        if len(fold.seen) == len(fold.class_counts):
            return self.every
        return np.flatnonzero(fold.class_counts[self.classes].all(axis=1))

    def fit_anchors(self, which: Ints, points: Points, bounds: Floats) -> None:
        """A pair that has an anchor starts from it."""

        def fit(index: int, n_threads: int) -> Anchor | None:
            try:
                if anchor := self.anchors.get(index):
                    return anchor.moved_to(self.work, points, self.tol, n_threads)
                pair = self._pair(index)
                return Anchor(
                    fit_from_zero(self.work, points, pair, bounds, self.tol, n_threads)[0]
                )
            except Declined:
                return None

        self.anchors.update(zip(which.tolist(), self.for_each(fit, which.tolist()), strict=True))

    def anchored_shares(self) -> Floats:
        """The most of its bound that each row uses in any pair; all of it, with no anchor."""
        anchors = {index: anchor for index, anchor in self.anchors.items() if anchor}
        unknown = np.delete(self.classes, list(anchors), axis=0)
        shares = np.isin(self._labels, unknown).astype(np.float64)
        for anchor in anchors.values():
            rows, low, high, coefficients, _ = anchor.dual
            shares[rows] = np.maximum(shares[rows], coefficients / (low + high))
        return shares

    def for_each(self, function: Callable[[int, int], Result], which: list[int]) -> list[Result]:
        """function(index, n_threads). Threads go to pairs, or within each of a few large ones."""
        if len(which) < 2 * self.n_threads:
            return [function(index, self.n_threads) for index in which]
        n_threads = self.n_threads if len(self._by_class) > _MOST_SMALL_ROWS else 1
        return list(map_threads(lambda index: function(index, 1), which, n_threads))

    def decide(
        self,
        which: Ints,
        points: Points,
        bounds: Floats,
        queries: Ints,
        is_anchored: bool,
        same_kernel: bool,
        signs_only: bool = False,
    ) -> Iterator[Floats]:
        """Decision values with a row for each pair, for one run of the queries after another."""
        large: dict[int, Floats] = {}
        if self.any_large:
            for place in np.flatnonzero(self.is_large[which]).tolist():
                anchor = self.anchors.get(which[place]) if is_anchored else None
                pair = self._pair(which[place])
                large[place], leeway = decide(
                    self.work, points, pair, bounds, self.tol, queries, anchor, same_kernel
                )
                self.check_intercepts([leeway], large[place][None], signs_only)
            if len(large) == len(which):
                yield np.array(list(large.values()))
                return
        small, first = which[~self.is_large[which]] if large else which, 0
        for values, leeways in self.decide_small(small, points, bounds, _ONCE, queries):
            self.check_intercepts(leeways[0], values[0], signs_only)
            if not large:
                yield values[0]
                continue
            run = slice(first, first := first + values.shape[2])
            merged = np.empty((len(which), values.shape[2]))
            merged[~self.is_large[which]] = values[0]
            merged[list(large)] = [found[run] for found in large.values()]
            yield merged

    def decide_small(
        self, which: Ints, points: Points, bounds: Floats, multiples: Floats, queries: Ints
    ) -> Iterator[tuple[Floats, list[list[float]]]]:
        """Values and leeways by multiple of the bounds and by pair, for each run of the queries."""
        pairs = self.classes if which is self.every else self.classes.take(which, axis=0)
        buffers = self.work.for_sets(points, self._small_size)
        terms, intercepts, leeways = fit_small(
            points, self._by_class, self._starts, pairs, bounds, multiples, self.tol, *buffers
        )
        size, shape = max(1, _MOST_VALUES // len(intercepts)), (len(multiples), len(which))
        for first in range(0, len(queries), size):
            run = queries[first : first + size]
            values = intercepts[:, None].repeat(len(run), axis=1)
            self.work.add_terms(points, terms, run, values)
            yield values.reshape(*shape, -1), leeways.reshape(shape).tolist()

    def check_intercepts(self, leeways: list[float], values: Floats, signs_only: bool) -> None:
        """scikit-learn takes the middle of the range, but an end if rounding leaves a row free.

        With equal bounds and a wide range, every step is a full one and nothing is rounded. And
        a sign is the same throughout the range, if the value is far enough from zero.
        """
        narrow = max(2 * self.tol, _NARROW)
        for place, leeway in enumerate(leeways):
            if leeway <= narrow or (self._is_even and leeway > _WIDE):
                continue
            if math.isnan(leeway):
                raise Declined(STALLS)
            if not (signs_only and np.abs(values[place]).min() > leeway + DOUBT * self.tol):
                raise Declined("the intercept is not unique, as can happen with a small C")

    def _pair(self, index: int) -> Pair:
        first, second = (
            self._by_class[self._starts[label] : self._starts[label + 1]]
            for label in self.classes[index]
        )
        signs = np.repeat([1.0, -1.0], [len(first), len(second)])
        return Pair(np.concatenate([first, second]), signs)


@exact
def vote(values: Floats, n_classes: int) -> Floats:
    """Each class's wins, and the sum of its decision values, for each query."""
    totals, pair = np.zeros((2, n_classes, values.shape[1])), 0
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            for query in range(values.shape[1]):
                value = values[pair, query]
                totals[0, first, query] += value > 0
                totals[0, second, query] += value <= 0
                totals[1, first, query] += value
                totals[1, second, query] -= value
            pair += 1
    return totals
