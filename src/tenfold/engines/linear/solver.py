"""What the linear models have in common: a tall or a wide form, and fits by the stack."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.engines import parameters as allow
from tenfold.engines.linear.tall import Normal, Tall
from tenfold.engines.linear.wide import Sample, Wide
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold, LeftOut

_NUMBERS_STACKED = 250_000
# In float32, scikit-learn loses digits in centring a column, or a target, that is far from zero.
_FARTHEST_IF_SINGLE = 100


class LinearSolver(Solver):
    responses = frozenset({"predict"})
    left_out_at_once = 1024
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "fit_intercept": allow.boolean,
        "copy_X": allow.boolean,
    }
    unsound: ClassVar[str]

    def prepare(self, whole: Fold) -> None:
        table = self.table
        self.n_rows, self.n_columns = table.matrix.shape
        self.targets, self.has_intercept = self.make_targets(), bool(self.estimator.fit_intercept)
        self.whole, self.whole_weights = whole, self.weigh(whole)
        if table.single:
            seen = table.as_seen(whole.columns)
            if not len(table.classes):
                seen = np.hstack([seen, self.targets])
            spreads = seen.std(axis=0)
            if ((np.abs(seen.mean(axis=0)) > _FARTHEST_IF_SINGLE * spreads) & (spreads > 0)).any():
                raise Declined("in float32, the fit depends on rounding at this scale")
        self.wide = Wide(table, self.targets, self.has_intercept)

    @cached_property
    def tall(self) -> Tall:
        return Tall(self.table, self.targets, self.whole_weights, self.has_intercept)

    def is_wide(self, fold: Fold) -> bool:
        return self.n_columns > min(fold.n_train, self.n_rows)

    def make_targets(self) -> Floats:
        """A column for each number to predict."""
        return np.array(self.table.target[:, None], dtype=np.float64, order="C")

    def weigh(self, fold: Fold) -> Floats:
        weights = fold.weights()
        if fold.sample_weights is not None and not weights.any():
            raise Declined("the training rows have no weight")
        return weights

    @property
    def is_reweighted(self) -> bool:
        """Whether a copy of a row weighs differently from one resample to the next."""
        return False

    def solve(self, fold: Fold) -> Responses:
        weights = self.weigh(fold)
        if self.is_wide(fold):
            is_sound = np.ones(1, dtype=bool)
            values = self.fit_wide(self.wide.sample(weights), fold, is_sound)
        else:
            normal = self.tall.of_fold(fold, weights, self.is_reweighted)
            values = self.tall.predict(normal, self.fit_tall(normal, fold), fold.rows)
            is_sound = normal.is_sound
        if not is_sound[0]:
            raise Declined(self.unsound)
        if self.ties(values, fold).any():
            raise Declined("classes tie but for rounding")
        return self.respond(values, fold)

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        if self.n_columns > self.n_rows or self.is_reweighted:
            raise Declined
        values, is_sound = [], []
        step = max(1, _NUMBERS_STACKED // (self.n_columns + self.targets.shape[1]) ** 2)
        for first in range(0, len(left_out.rows), step):
            part = left_out.part(slice(first, first + step))
            with np.errstate(all="ignore"):
                normal = self.tall.of_left_out(part)
                values.append(self.tall.predict(normal, self.fit_tall(normal, part), part.rows))
            is_sound.append(normal.is_sound)
        return self.respond_left_out(np.vstack(values), np.concatenate(is_sound))

    def respond_left_out(self, values: Floats, is_sound: Mask) -> tuple[Responses, Mask]:
        values[~is_sound] = 0
        return self.respond(values, self.whole), is_sound & ~self.ties(values, self.whole)

    def ties(self, values: Floats, fold: Fold) -> Mask:
        """The rows whose label would be settled by rounding."""
        return np.zeros(1, dtype=bool)

    def respond(self, values: Floats, fold: Fold) -> Responses:
        return {"predict": values[:, 0].astype(np.float32) if self.table.single else values[:, 0]}

    @abstractmethod
    def fit_tall(self, normal: Normal, fits: Fold | LeftOut) -> Floats:
        """Slopes by fit, target and column. A fit that fails is marked in `normal.is_sound`."""

    @abstractmethod
    def fit_wide(self, sample: Sample, fold: Fold, is_sound: Mask) -> Floats:
        """The predictions on `fold.rows`, with a column for each target."""
