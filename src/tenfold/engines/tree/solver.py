"""DecisionTreeClassifier, on columns that are ranked once for all resamples."""

import copy
import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from tenfold.core.arrays import Array, Floats
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold, scaled
from tenfold.engines.threads import map_threads
from tenfold.engines.tree.flags import find_flags
from tenfold.engines.tree.grow import Ranked, Space, Training, grow
from tenfold.engines.tree.order import make_buckets, make_entries
from tenfold.engines.tree.split import Limits

_CELLS_RANKED_AT_ONCE = 100_000
# A value that equals its column's mean is scaled to the mean's rounding error, of either sign.
_MEAN_ROUNDING = 1e-12


class TreeSolver(Solver):
    name = "tree"
    responses = frozenset({"predict", "predict_proba"})
    takes_missing = True
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "criterion": allow.one_of("entropy", "log_loss"),
        "max_depth": allow.whole(1),
        "min_samples_split": allow.either(allow.whole(2), allow.share),
        "min_samples_leaf": allow.either(allow.whole(1), allow.share),
        "min_weight_fraction_leaf": allow.number(0, 0.5),
        "max_features": allow.either(allow.whole(1), allow.share, allow.one_of("sqrt", "log2")),
        "min_impurity_decrease": allow.number(0),
        "class_weight": allow.class_weight,
        "random_state": allow.random_state,
    }

    def prepare(self, whole: Fold) -> None:
        table = self.table
        n_rows, n_columns = table.matrix.shape
        self._ranks = np.empty((n_columns, n_rows), dtype=np.uint32)
        width = max(1, _CELLS_RANKED_AT_ONCE // n_rows)
        blocks = [slice(first, first + width) for first in range(0, n_columns, width)]
        self._values = np.concatenate(list(map_threads(self._rank, blocks, self.n_threads)))
        self._n_ranks = self._ranks.max(axis=1).astype(np.intp) + 1
        self._starts = np.concatenate([[0], np.cumsum(self._n_ranks)])
        self._flags = find_flags(self._ranks, self._n_ranks)
        self._unscaled_values = self._values.astype(np.float32)

    @staticmethod
    def draw_seed(estimator: Any) -> int:
        # Each resample fits a clone, which has its own copy of a RandomState.
        return int(check_random_state(copy.deepcopy(estimator.random_state)).randint(0, 2**31 - 1))

    def solve(self, fold: Fold) -> Responses:
        table, weights = self.table, fold.weights()
        if self.estimator.class_weight is not None:
            weights *= self.class_factors(fold, fold.class_counts)[table.target]
        rows = np.flatnonzero(weights).astype(np.uint32)
        if not len(rows):
            raise Declined("the training rows have no weight")
        columns = np.arange(len(self._ranks))
        columns = columns if fold.columns is None else columns[fold.columns.kept]
        # The spare entry takes the write that follows a histogram's last entry.
        node, entries = make_entries(len(rows)), make_entries(len(rows) + 1)
        shares = np.empty((len(fold.rows), len(table.classes)))
        nearest_zero = grow(
            Ranked(self._ranks, self._starts, self._values_in(fold), self._flags),
            Training(rows, table.target, weights, fold.counts),
            columns,
            self._limits(fold.n_train, weights.sum(), len(columns)),
            fold.seed,
            Space(node, entries, make_buckets(len(rows), int(self._n_ranks.max()))),
            fold.rows,
            shares,
        )
        if nearest_zero < _MEAN_ROUNDING and self._mean_rounds(fold, nearest_zero):
            raise Declined("a split rests on the rounding of the scaler's mean")
        return self.from_votes(fold, shares)

    def _rank(self, block: slice) -> Floats:
        """Fill in the ranks of some columns, and return their distinct values."""
        by_column = np.ascontiguousarray(self.table.matrix[:, block].T)
        order = np.argsort(by_column, axis=1)
        ordered = np.take_along_axis(by_column, order, axis=1)
        is_new = np.ones(ordered.shape, dtype=bool)
        is_new[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
        ranks = np.cumsum(is_new, axis=1, dtype=np.uint32) - 1
        np.put_along_axis(self._ranks[block], order, ranks, axis=1)
        return ordered[is_new]

    def _values_in(self, fold: Fold) -> Array:
        """Scaling keeps the ranks, but its rounding moves thresholds and can merge neighbours."""
        if fold.columns is None:
            return self._unscaled_values
        terms = np.repeat(fold.columns.terms, self._n_ranks, axis=1)
        return scaled(self._values, terms, self.table.single).astype(np.float32)

    def _mean_rounds(self, fold: Fold, nearest_zero: float) -> bool:
        """Whole numbers sum exactly, in any order."""
        is_centred = fold.columns is not None and fold.columns.by_mean
        return bool(is_centred and (nearest_zero or (self._values % 1).any()))

    def _limits(self, n_train: int, total_weight: float, n_columns: int) -> Limits:
        tree = self.estimator

        def in_rows(size: float) -> int:
            return int(size) if isinstance(size, Integral) else math.ceil(size * n_train)

        match tree.max_features:
            case None:
                max_features = n_columns
            case "sqrt":
                max_features = math.isqrt(n_columns)
            case "log2":
                max_features = int(math.log2(n_columns))
            case count if isinstance(count, Integral):
                max_features = int(count)
            case share:
                max_features = int(share * n_columns)
        return Limits(
            max_depth=int(tree.max_depth or n_train),
            min_samples_split=max(
                in_rows(tree.min_samples_split), 2 * in_rows(tree.min_samples_leaf)
            ),
            min_samples_leaf=in_rows(tree.min_samples_leaf),
            min_weight_leaf=float(tree.min_weight_fraction_leaf * total_weight),
            min_impurity_decrease=float(tree.min_impurity_decrease),
            max_features=max(1, max_features),
            entropy=tree.criterion != "gini",
        )
