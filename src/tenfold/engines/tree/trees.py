"""What one tree and a forest have in common: ranks, seeds, limits and the call that grows them."""

import copy
import math
import threading
from collections.abc import Mapping
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from tenfold.core.arrays import Floats
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold
from tenfold.engines.tree.draws import SEED_LIMIT, Bootstrap
from tenfold.engines.tree.grow import Task, grow
from tenfold.engines.tree.node import Limits
from tenfold.engines.tree.ranks import rank_table
from tenfold.engines.tree.space import MOST_WHOLE_WEIGHT, Space, make_space

# A value that equals its column's mean is scaled to the mean's rounding error, of either sign.
MEAN_ROUNDING = 1e-12
# Beyond this range, products of weights could leave the range that the screen allows for.
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-30, 1e100

GROWTH: Mapping[str, allow.Check] = {
    "criterion": allow.one_of("entropy", "log_loss"),
    "max_depth": allow.whole(1),
    "min_samples_split": allow.either(allow.whole(2), allow.share),
    "min_samples_leaf": allow.either(allow.whole(1), allow.share),
    "min_weight_fraction_leaf": allow.number(0, 0.5),
    "max_features": allow.either(
        allow.whole(1),
        allow.share,
        allow.one_of("sqrt", "log2", None),
        lambda value: isinstance(value, float) and value == 1,
    ),
    "min_impurity_decrease": allow.number(0),
    "class_weight": allow.class_weight,
    "random_state": allow.random_state,
}


class TreesSolver(Solver):
    responses = frozenset({"predict", "predict_proba"})
    takes_missing = True
    _is_forest: ClassVar[bool]

    def prepare(self, whole: Fold) -> None:
        n_columns = self.table.matrix.shape[1]
        share_tried = min(1, self._max_features(n_columns) / n_columns)
        self._ranked, self._places = rank_table(self.table, share_tried, self.n_threads)
        self._columns = np.arange(n_columns)
        self._has_missing = bool(self._ranked.missing_rank.max() >= 0)
        self._local = threading.local()

    @staticmethod
    def draw_seed(estimator: Any) -> int:
        """Every tree's seed, as the digits of one number."""
        n_trees, state = getattr(estimator, "n_estimators", 1), estimator.random_state
        if isinstance(state, Integral):
            return _fixed_seeds(int(state), int(n_trees))
        # Each resample fits a clone, which has its own copy of a RandomState.
        return _seeds(copy.deepcopy(state), n_trees)

    def _space(self, is_whole: bool) -> Space:
        spaces: dict[bool, Space] = vars(self._local).setdefault("spaces", {})
        if is_whole not in spaces:
            spaces[is_whole] = make_space(self._ranked, is_whole)
        return spaces[is_whole]

    def _weigh(self, fold: Fold, weights: Floats | None) -> tuple[Space, float]:
        """Space that holds each row's weight and copies, and the total weight."""
        total, is_whole = float(fold.n_train), True
        if weights is not None:
            total, is_whole = float(weights.sum()), are_whole(weights)
            if not total:
                raise Declined("the training rows have no weight")
            if total > _MOST_WEIGHT or weights[weights > 0].min() < _LEAST_WEIGHT:
                raise Declined("the weights are extremely large or small")
        space = self._space(is_whole and max(total, fold.n_train) <= MOST_WHOLE_WEIGHT)
        space.row_weights[self._places] = fold.counts if weights is None else weights
        space.row_copies[self._places] = fold.counts
        return space, total

    def _grow(
        self, fold: Fold, space: Space, total_weight: float, bootstrap: Bootstrap, n_trees: int
    ) -> Floats:
        """The sum over trees of the class shares of each of `fold.rows`."""
        columns = self._columns
        if fold.columns is not None:
            columns = columns[fold.columns.kept]
            space.terms.reshape(-1, 4)[:] = fold.columns.terms.T
        n_queries = len(fold.rows)
        shares = np.zeros((n_queries, len(self.table.classes)))
        task = Task(
            self._is_forest,
            n_trees,
            np.frombuffer(fold.seed.to_bytes(4 * n_trees, "little"), "<i4").astype(np.intp),
            len(columns),
            columns,
            np.empty_like(columns),
            n_queries,
            self._places[fold.rows],
            np.empty(n_queries, dtype=np.intp),
            shares.reshape(-1),
        )
        limits = self._limits(space, fold.n_train, total_weight, len(columns))
        doubt = grow(self._ranked, space, limits, bootstrap, task)
        is_centred = fold.columns is not None and fold.columns.by_mean
        if is_centred and doubt < MEAN_ROUNDING and (doubt or not self._sums_exactly):
            raise Declined("a split rests on the rounding of the scaler's mean")
        return shares

    def from_votes(self, fold: Fold, shares: Floats) -> Responses:
        """Responses from each class's share of a vote. A tie goes to the lowest class."""
        seen = fold.seen
        return {
            "predict": shares.argmax(axis=1),
            "predict_proba": shares if len(seen) == shares.shape[1] else shares[:, seen],
        }

    @cached_property
    def _sums_exactly(self) -> bool:
        values = self._ranked.values
        return are_whole(values) and bool(np.abs(values).max() * self._ranked.n_rows < 2**53)

    def _max_features(self, n_columns: int) -> int:
        match self.estimator.max_features:
            case None:
                return n_columns
            case "sqrt":
                return max(1, math.isqrt(n_columns))
            case "log2":
                return max(1, int(math.log2(n_columns)))
            case count if isinstance(count, Integral):
                return int(count)
            case share:
                return max(1, int(share * n_columns))

    def _limits(self, space: Space, n_train: int, total_weight: float, n_columns: int) -> Limits:
        tree = self.estimator
        min_leaf, min_split = (
            int(size) if isinstance(size, int | np.integer) else math.ceil(size * n_train)
            for size in (tree.min_samples_leaf, tree.min_samples_split)
        )
        is_limited = min_leaf > 1 or min_split > 2
        return Limits(
            counts_copies=is_limited or self._has_missing or space.weights.dtype.kind == "f",
            max_depth=int(tree.max_depth or n_train),
            min_samples_split=max(min_split, 2 * min_leaf),
            min_samples_leaf=min_leaf,
            min_weight_leaf=float(tree.min_weight_fraction_leaf * total_weight),
            min_impurity_decrease=float(tree.min_impurity_decrease),
            max_features=self._max_features(n_columns),
            entropy=tree.criterion != "gini",
            total_weight=total_weight,
        )


def are_whole(values: Floats) -> bool:
    return not (values % 1).any()


def _seeds(random_state: Any, n_trees: int) -> int:
    """A forest draws a seed for each tree. A lone tree draws the seed of its columns' stream."""
    seeds = check_random_state(random_state).randint(SEED_LIMIT, size=n_trees)
    return int.from_bytes(seeds.astype("<i4").tobytes(), "little")


_fixed_seeds = lru_cache(16)(_seeds)
