"""Every pair of classes: its decision values in one resample, and the vote among them."""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact
from tenfold.engines.svm.dual import STALLS
from tenfold.engines.svm.kernel import Points
from tenfold.engines.svm.pair import Anchor, Pair, decide, fit_from_zero
from tenfold.engines.svm.small import fit_small
from tenfold.engines.svm.workspace import Workspace
from tenfold.engines.table import Declined, Table
from tenfold.engines.threads import map_threads

# A pair with no more rows than this gains too little from an anchor.
_MOST_SMALL_ROWS = 2048
_MOST_VALUES = 4_000_000
_NARROW, _WIDE = 1e-4, 0.5

Result = TypeVar("Result")


class Pairs:
    """Pairs are known by their place in `classes`. `is_even` says that all bounds are alike."""

    def __init__(self, table: Table, tol: float, is_even: bool, n_threads: int) -> None:
        self.classes = np.column_stack(np.triu_indices(len(table.classes), 1))
        self.work, self.tol, self.n_threads = Workspace(n_threads), tol, n_threads
        self._is_even = is_even
        self._by_class = np.argsort(table.target, kind="stable")
        self._starts = np.concatenate([[0], table.class_sizes.cumsum()])
        sizes = table.class_sizes[self.classes].sum(axis=1)
        self.is_large = sizes > _MOST_SMALL_ROWS
        self.any_large = bool(self.is_large.any())
        self._small_size = int(sizes[~self.is_large].max(initial=1))
        self.anchors: dict[int, Anchor | None] = {}

    def fit_anchors(self, which: Ints, points: Points, bounds: Floats) -> None:
        def fit(index: int, n_threads: int) -> Anchor | None:
            try:
                pair = self._pair(index)
                return Anchor(
                    fit_from_zero(self.work, points, pair, bounds, self.tol, n_threads)[0]
                )
            except Declined:
                return None

        missing = [index for index in which.tolist() if index not in self.anchors]
        self.anchors.update(zip(missing, self.for_each(fit, missing), strict=True))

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
                self.check_intercept(leeway)
            if len(large) == len(which):
                yield np.array(list(large.values()))
                return
        small = self.classes.take(which[~self.is_large[which]] if large else which, axis=0)
        buffers = self.work.for_sets(points, self._small_size)
        terms, intercepts, leeway = fit_small(
            points, self._by_class, self._starts, small, bounds, self.tol, *buffers
        )
        if math.isnan(leeway):
            raise Declined(STALLS)
        self.check_intercept(leeway)
        size = max(1, _MOST_VALUES // len(which))
        for first in range(0, len(queries), size):
            run = queries[first : first + size]
            values = intercepts[:, None].repeat(len(run), axis=1)
            self.work.add_terms(points, terms, run, values)
            if large:
                merged = np.empty((len(which), len(run)))
                merged[~self.is_large[which]] = values
                merged[list(large)] = [found[first : first + size] for found in large.values()]
                values = merged
            yield values

    def check_intercept(self, leeway: float) -> None:
        """scikit-learn takes the middle of the range, but an end if rounding leaves a row free.

        With equal bounds and a wide range, every step is a full one and nothing is rounded.
        """
        if leeway > max(2 * self.tol, _NARROW) and not (self._is_even and leeway > _WIDE):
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
