"""What one tree and a forest have in common: ranks, seeds, limits and the call that grows them."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from tenfold.core.arrays import Floats, Ints
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Columns, Declined, Fold
from tenfold.engines.tree.draws import SEED_LIMIT, Bootstrap
from tenfold.engines.tree.ground import Ground, are_whole
from tenfold.engines.tree.grow import Task, grow
from tenfold.engines.tree.node import Limits
from tenfold.engines.tree.ranks import suited_to
from tenfold.engines.tree.space import MOST_WHOLE_WEIGHT, Space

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
    prefixes = "tenfold.engines.tree.prefixes:TreesPrefixes"
    _is_forest: ClassVar[bool]

    def prepare(self, whole: Fold) -> None:
        n_columns = self.table.matrix.shape[1]
        share_tried = min(1, self._max_features(n_columns) / n_columns)
        self.prepare_on(Ground(self.table, share_tried, self.n_threads), whole)

    def prepare_on(self, ground: Ground, whole: Fold) -> None:
        """In place of `prepare`, where other solvers have the same table."""
        self._ground = ground

    @staticmethod
    def draw_seed(estimator: Any) -> int:
        """Every tree's seed, as the digits of one number."""
        n_trees, state = getattr(estimator, "n_estimators", 1), estimator.random_state
        if isinstance(state, Integral):
            return _fixed_seeds(int(state), int(n_trees))
        # Each resample fits a clone, which has its own copy of a RandomState.
        return _seeds(copy.deepcopy(state), n_trees)

    def _weigh(self, fold: Fold, weights: Floats | None) -> tuple[Space, float]:
        """Space that holds each row's weight and copies, and the total weight."""
        total, is_whole = float(fold.n_train), True
        if weights is not None:
            total, is_whole = float(weights.sum()), are_whole(weights)
            if not total:
                raise Declined("the training rows have no weight")
            if total > _MOST_WEIGHT or weights[weights > 0].min() < _LEAST_WEIGHT:
                raise Declined("the weights are extremely large or small")
        space = self._ground.space(is_whole and max(total, fold.n_train) <= MOST_WHOLE_WEIGHT)
        space.row_weights[self._ground.places] = fold.counts if weights is None else weights
        space.row_copies[self._ground.places] = fold.counts
        return space, total

    def _kept(self, columns: Columns | None) -> Ints:
        return self._ground.columns if columns is None else columns.kept.nonzero()[0]

    def _grow(
        self,
        fold: Fold,
        space: Space,
        total_weight: float,
        bootstrap: Bootstrap,
        tree_counts: Sequence[int],
    ) -> Iterator[Floats]:
        """The sum of the class shares of each of `fold.rows`, as it passes each count of trees."""
        ground, columns, n_queries = self._ground, self._kept(fold.columns), len(fold.rows)
        if fold.columns is not None:
            space.terms.reshape(-1, 4)[:] = fold.columns.terms.T
        limits = self._limits(space, fold.n_train, total_weight, len(columns))
        ranked = suited_to(ground.ranked, columns, limits.max_features)
        digits = fold.seed.to_bytes(4 * tree_counts[-1], "little")
        seeds, n_grown = np.frombuffer(digits, "<i4").astype(np.intp), 0
        shares = np.zeros((n_queries, len(self.table.classes)))
        is_centred = fold.columns is not None and fold.columns.by_mean
        for n_trees in tree_counts:
            task = Task(
                self._is_forest,
                n_trees - n_grown,
                seeds[n_grown:],
                len(columns),
                columns,
                np.empty_like(columns),
                n_queries,
                ground.places[fold.rows],
                np.empty(n_queries, dtype=np.intp),
                shares.reshape(-1),
            )
            doubt, n_grown = grow(ranked, space, limits, bootstrap, task), n_trees
            if is_centred and doubt < MEAN_ROUNDING and (doubt or not ground.sums_exactly):
                raise Declined("a split rests on the rounding of the scaler's mean")
            yield shares

    def from_votes(self, fold: Fold, shares: Floats) -> Responses:
        """Responses from each class's share of a vote. A tie goes to the lowest class."""
        seen = fold.seen
        return {
            "predict": shares.argmax(axis=1),
            "predict_proba": shares if len(seen) == shares.shape[1] else shares[:, seen],
        }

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
            counts_copies=is_limited or self._ground.has_missing or space.weights.dtype.kind == "f",
            max_depth=int(tree.max_depth or n_train),
            min_samples_split=max(min_split, 2 * min_leaf),
            min_samples_leaf=min_leaf,
            min_weight_leaf=float(tree.min_weight_fraction_leaf * total_weight),
            min_impurity_decrease=float(tree.min_impurity_decrease),
            max_features=self._max_features(n_columns),
            entropy=tree.criterion != "gini",
            total_weight=total_weight,
        )


def first_seeds(seeds: int, n_trees: int) -> int:
    """Of those from `draw_seed`."""
    return seeds & ((1 << 32 * n_trees) - 1)


def _seeds(random_state: Any, n_trees: int) -> int:
    """A forest draws a seed for each tree. A lone tree draws the seed of its columns' stream."""
    seeds = check_random_state(random_state).randint(SEED_LIMIT, size=n_trees)
    return int.from_bytes(seeds.astype("<i4").tobytes(), "little")


_fixed_seeds = lru_cache(1024)(_seeds)
