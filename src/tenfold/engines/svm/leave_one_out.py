"""Leave-one-out from the fit on all rows. Only the pairs that could change an answer are solved."""

import math
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints, Mask
from tenfold.engines.svm.features import Features
from tenfold.engines.svm.kernel import RBF, Points
from tenfold.engines.svm.left_out import Facts, LeftOutPair, drift_factors, widening
from tenfold.engines.svm.pair import DOUBT
from tenfold.engines.svm.pairs import Pairs, vote
from tenfold.engines.svm.space import Space, diagonal
from tenfold.engines.table import Columns, Declined, LeftOut, Table

# The anchors' own gap, as a share of the tolerance. It leaves the rest to the row.
_POLISH = 0.02
_MOST_SLOPES = 128


class _Row(NamedTuple):
    """A row that is left out, the kernel without it, and its coefficient in each anchor."""

    row: int
    space: Space
    logs: Floats
    coefficients: Floats


class LeaveOneOut:
    """`columns`, `space` and `bounds` are those of the whole table."""

    def __init__(
        self,
        table: Table,
        features: Features,
        pairs: Pairs,
        columns: Columns | None,
        space: Space,
        bounds: Floats,
    ) -> None:
        self._table, self._features, self._pairs = table, features, pairs
        self._columns, self._space, self._bounds = columns, space, bounds
        self._points = points = space.points(table.target, bounds, pairs.tol)
        self._dtype = points.values.dtype.char
        widened = None
        if points.degree == RBF and (columns is not None or features.learns_gamma):
            widened = space.stretched(widening(table.matrix.shape[1])).in_type(self._dtype)
        every = pairs.every
        pairs.fit_anchors(every, points, bounds)

        def prepare(index: int, n_threads: int) -> LeftOutPair:
            if (anchor := pairs.anchors[index]) is None:
                raise Declined("there is no fit on all rows")
            anchor = anchor.polished(pairs.work, points, _POLISH * pairs.tol, n_threads)
            return LeftOutPair(pairs.work, points, widened, anchor, pairs.tol, n_threads)

        self._each = pairs.for_each(prepare, every.tolist())
        duals = [one.anchor.dual for one in self._each]
        rows = np.concatenate([dual.rows for dual in duals])
        outputs = every.repeat([len(dual.rows) for dual in duals])
        weights = np.concatenate([dual.coefficients for dual in duals])
        order = np.flatnonzero(weights)
        order = order[rows[order].argsort(kind="stable")]
        self._terms = rows[order], outputs[order], weights[order]
        self._facts = Facts(*np.transpose([one.facts for one in self._each])[..., None])
        self._n_weighted = np.bincount(table.target, bounds > 0)
        self._roots = np.sqrt(diagonal(points))

    def values(self, left_out: LeftOut, labels_only: bool, by_sign: bool) -> tuple[Floats, Mask]:
        """Each pair's decision value for each row, and which rows are solved.

        With `labels_only`, values are only good enough to give the winner. `by_sign` says that
        signs settle even a tied vote.
        """
        rows, tol = left_out.rows, self._pairs.tol
        values = self._facts.intercept.repeat(len(rows), axis=1)
        self._pairs.work.add_terms(self._points, self._terms, rows, values)
        coefficients = self._coefficients(rows)
        logs = self._features.stretches(rows, self._columns, left_out.columns)
        is_clear = np.abs(values) > self._facts.doubt
        is_exact = (coefficients == 0) & ~logs.any(axis=1) & is_clear
        is_solved = self._n_weighted[self._table.target[rows]] > 1

        def solve(is_open: Mask) -> None:
            for at in (is_open.any(axis=0) & is_solved).nonzero()[0].tolist():
                try:
                    space = self._space_without(left_out, at) if logs[at].any() else self._space
                    row = _Row(rows[at], space, logs[at], coefficients[:, at])
                    self._solve(row, is_open[:, at].nonzero()[0], values[:, at])
                except Declined:
                    is_solved[at] = False
            is_exact[is_open] = True

        if not labels_only:
            solve(~is_exact)
            return values, is_solved
        factors, most_moved = drift_factors(logs)
        drifts = self._facts.widened_norm * factors
        falls = self._most_fall(rows, coefficients * np.sign(values), drifts, most_moved)
        is_proven = np.abs(values) - falls > DOUBT * tol

        # The bound of `left_out` is at least drift² / 4s, and s is seldom above the bounds.
        is_near = drifts**2 < 16 * self._bounds.max() * np.abs(values)

        def settle(is_needed: Mask) -> None:
            for index, at in np.argwhere(is_needed & is_near & ~is_exact & ~is_proven).tolist():
                is_proven[index, at] = self._each[index].keeps_sign(
                    rows[at], values[index, at], drifts[index, at], most_moved[at]
                )
            solve(is_needed & ~is_exact & ~is_proven)

        # A class that beats every other has won, whatever happens among them.
        n_classes = len(self._table.classes)
        leaders = vote(values, n_classes)[0].argmax(axis=0)
        settle((self._pairs.classes[..., None] == leaders).any(axis=1))
        is_contested = vote(values, n_classes)[0, leaders, np.arange(len(rows))] < n_classes - 1
        if by_sign:
            settle(is_contested & ~is_exact)
        else:
            solve(is_contested & ~is_exact)
        return values, is_solved

    def _space_without(self, left_out: LeftOut, at: int) -> Space:
        counts, columns = np.ones(len(self._bounds), dtype=np.intp), left_out.columns
        counts[left_out.rows[at]] = 0
        if columns is not None:
            columns = Columns(columns.terms[:, at], columns.kept, columns.by_mean)
        return self._features.space(counts, columns)

    def _coefficients(self, rows: Ints) -> Floats:
        sources, outputs, weights = self._terms
        firsts = sources.searchsorted(rows)
        counts = sources.searchsorted(rows, side="right") - firsts
        terms = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
        coefficients = np.zeros((len(self._each), len(rows)))
        coefficients[outputs[terms], np.arange(len(rows)).repeat(counts)] = weights[terms]
        return coefficients

    def _most_fall(self, rows: Ints, support: Floats, drifts: Floats, most_moved: Floats) -> Floats:
        """The bound of `left_out`, with d spread over all free rows.

        `support` is the row's coefficient, positive if it pulls the value away from zero.
        """
        _, _, _, slack, gap, room, others, square = self._facts
        if self._points.degree == RBF:
            span = np.sqrt(1 + square + most_moved)
        else:
            span = self._roots[rows] + np.sqrt(square)
        with np.errstate(divide="ignore", invalid="ignore"):
            best = np.sqrt(4 * slack + (drifts + np.maximum(support, 0) * span) ** 2) / span
            reach = np.maximum(np.abs(support), best)
            moved = (support + reach) / others
            falls = (slack + moved * gap + (drifts + moved * span) ** 2 / 4) / reach
        return np.where(moved <= room, falls, np.inf)

    def _solve(self, row: _Row, which: Ints, values: Floats) -> None:
        pairs, is_open = self._pairs, np.ones(len(which), dtype=bool)
        for place in pairs.is_large[which].nonzero()[0].tolist():
            index, correction = which[place], None
            if row.space is not self._space:
                correction = self._correction(row, index)
                if correction is None:
                    continue
            points = row.space.in_type(self._dtype)
            if found := self._each[index].without(points, row.row, correction):
                pairs.check_intercepts([found.leeway], found.values[None], False)
                values[index], is_open[place] = found.values[0], False
        if len(which := which[is_open]):
            bounds, same_kernel = self._bounds.copy(), row.space is self._space
            bounds[row.row] = 0
            points = row.space.points(self._table.target, bounds, pairs.tol)
            (solved,) = pairs.decide(which, points, bounds, np.array([row.row]), True, same_kernel)
            values[which] = solved[:, 0]

    def _correction(self, row: _Row, index: int) -> Floats | None:
        stretch, unit = row.logs, 1.0
        if self._columns is None:
            stretch, unit = stretch[:1], math.sqrt(len(stretch))
        elif len(stretch) > _MOST_SLOPES or not self._features.keeps_columns:
            return None

        def stretched(step: Floats) -> Points:
            return self._space.stretched(np.exp(step)).in_type(self._dtype)

        return self._each[index].correction(stretch, unit, row.coefficients[index], stretched)
