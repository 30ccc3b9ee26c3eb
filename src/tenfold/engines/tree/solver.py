"""DecisionTreeClassifier and RandomForestClassifier, on columns that are ranked once."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, LeftOut
from tenfold.engines.tree.draws import make_bootstrap
from tenfold.engines.tree.follow import Paths, follow
from tenfold.engines.tree.ground import Ground, are_whole
from tenfold.engines.tree.ranks import suited_to
from tenfold.engines.tree.space import MOST_WHOLE_WEIGHT
from tenfold.engines.tree.trees import GROWTH, MEAN_ROUNDING, TreesSolver

_NO_ROWS = np.empty(0, dtype=np.intp)
_NO_BOOTSTRAP = make_bootstrap(0, _NO_ROWS, None)
_MOST_DRAWS = 2**31 - 1


class TreeSolver(TreesSolver):
    name = "tree"
    supported: ClassVar[Mapping[str, allow.Check]] = GROWTH
    left_out_at_once = 32
    path = "tenfold.engines.tree.path:TreesPath"
    _is_forest = False

    def prepare_on(self, ground: Ground, whole: Fold) -> None:
        super().prepare_on(ground, whole)
        self._is_weighted = whole.sample_weights is not None or bool(self.estimator.class_weight)

    def solve(self, fold: Fold) -> Responses:
        weights = fold.weights() if self._is_weighted else None
        if weights is not None and self.estimator.class_weight is not None:
            weights *= self.class_factors(fold, fold.class_counts)[self.table.target]
        space, total_weight = self._weigh(fold, weights)
        (shares,) = self._grow(fold, space, total_weight, _NO_BOOTSTRAP, (1,))
        return self.from_votes(fold, shares)

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        ground, columns, kept = self._ground, left_out.columns, self._kept(left_out.columns)
        n_rows, n_columns, n_paths = len(self.table.matrix), len(kept), len(left_out.rows)
        space = ground.space(n_rows <= MOST_WHOLE_WEIGHT)
        limits = self._limits(space, n_rows - 1, n_rows - 1.0, n_columns)
        # An unseeded tree must take its turn at NumPy's global stream.
        if (
            self._is_weighted
            or limits.max_features < n_columns
            or self.estimator.random_state is None
        ):
            raise Declined("the row's path depends on the rest of the tree")
        shares = np.empty((n_paths + 1, len(self.table.classes)))
        paths = Paths(
            n_paths,
            ground.places[left_out.rows],
            n_columns,
            kept,
            0 if columns is None else 4 * len(ground.columns),
            np.empty(0) if columns is None else np.moveaxis(columns.terms, 0, -1).flatten(),
            MEAN_ROUNDING if columns is not None and columns.by_mean else 0.0,
            np.empty(2 * n_columns, dtype=np.intp),
            shares.reshape(-1),
            np.empty(n_paths, dtype=np.intp),
        )
        follow(suited_to(ground.ranked, kept, n_columns), space, limits, paths)
        shares = shares[:-1]
        return {"predict": shares.argmax(axis=1), "predict_proba": shares}, paths.is_solved > 0


class ForestSolver(TreesSolver):
    name = "forest"
    supported: ClassVar[Mapping[str, allow.Check]] = {
        **GROWTH,
        "n_estimators": allow.whole(1),
        "bootstrap": allow.boolean,
        "max_samples": allow.either(allow.whole(1), allow.positive),
        "n_jobs": allow.either(allow.whole(1), allow.whole(-(2**31), -1)),
    }
    path = "tenfold.engines.tree.path:ForestPath"
    _is_forest = True

    @classmethod
    def check(cls, estimator: Any) -> None:
        super().check(estimator)
        if estimator.max_samples is not None and not estimator.bootstrap:
            raise Declined("max_samples is set without bootstrap")

    @classmethod
    def check_weights(cls, given: Any) -> None:
        if np.asarray(given).dtype == np.float32:
            raise Declined(
                "a forest rounds its chances of drawing rows when sample_weight is float32"
            )

    def solve(self, fold: Fold) -> Responses:
        (responses,) = self.solve_growing(fold, (int(self.estimator.n_estimators),))
        return responses

    def solve_growing(self, fold: Fold, tree_counts: Sequence[int]) -> Iterator[Responses]:
        """For the forest's first trees, at each of these rising counts. The last is its own."""
        forest, train, ground = self.estimator, fold.resample.train, self._ground
        weights = self._train_weights(fold, train)
        if forest.bootstrap:
            n_draws = self._n_draws(len(train), weights)
            space, total_weight = ground.space(n_draws <= MOST_WHOLE_WEIGHT), float(n_draws)
            bootstrap = make_bootstrap(n_draws, ground.places[train], weights)
        elif weights is None or are_whole(weights):
            by_row: Array | None = None
            if weights is not None:
                by_row = np.bincount(train, weights, len(fold.counts))
            space, total_weight = self._weigh(fold, by_row)
            bootstrap = make_bootstrap(0, _NO_ROWS, None)
        else:
            raise Declined("with fractional weights, rounding settles ties between splits")
        growing = self._grow(fold, space, total_weight, bootstrap, tree_counts)
        for n_trees, sums in zip(tree_counts, growing, strict=True):
            yield self.from_votes(fold, sums / n_trees)

    def _train_weights(self, fold: Fold, train: Ints) -> Floats | None:
        """Sample weight × class weight, for each place in the training set."""
        weights = None if fold.sample_weights is None else fold.sample_weights[train]
        if self.estimator.class_weight is not None:
            labels = self.table.target[train]
            totals = np.bincount(labels, weights, len(self.table.classes))
            factors = self.class_factors(fold, totals)[labels]
            weights = factors if weights is None else weights * factors
        if weights is not None and not 0 < weights.sum() < np.inf:
            raise Declined("the training rows have no weight")
        return weights

    def _n_draws(self, n_train: int, weights: Floats | None) -> int:
        size = self.estimator.max_samples
        if size is None or isinstance(size, Integral):
            return int(size or n_train)
        n_draws = size * (n_train if weights is None else weights.sum())
        # scikit-learn warns of a share that comes to so few.
        if n_draws > _MOST_DRAWS or int(n_draws) < max(10, n_train ** (1 / 3)):
            raise Declined("max_samples comes to very few or very many rows")
        return int(n_draws)
