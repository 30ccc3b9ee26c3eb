"""What the linear models have in common: a tall or a wide form, and fits by the stack.

One solver serves any number of settings that differ only in their penalties, which it is given as
a row for each. A single model is the case of one row.
"""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tenfold.core.arrays import Floats, Mask
from tenfold.core.predictions import Response
from tenfold.engines import parameters as allow
from tenfold.engines.linear.products import predict_together
from tenfold.engines.linear.tall import Normal, Tall
from tenfold.engines.linear.wide import ByColumn, Sample, Wide
from tenfold.engines.solver import Responses, Solver
from tenfold.engines.table import Declined, Fold, LeftOut, Table
from tenfold.engines.work import only_answer

_NUMBERS_STACKED = 250_000
# In float32, scikit-learn loses digits in centring a column, or a target, that is far from zero.
_FARTHEST_IF_SINGLE = 100
_SOUND = np.ones((1, 1), dtype=bool)


class LinearSolver(Solver):
    responses = frozenset({"predict"})
    left_out_at_once = 1024
    supported: ClassVar[Mapping[str, allow.Check]] = {
        "fit_intercept": allow.boolean,
        "copy_X": allow.boolean,
    }
    path = "tenfold.engines.linear.path:LinearPath"
    prefixes = "tenfold.engines.linear.prefixes:LinearPrefixes"
    # To which `fit_columns` needs its values padded.
    width: ClassVar[int] = 1
    # The parameters that make up a row of penalties.
    varied: ClassVar[tuple[str, ...]] = ()
    unsound: ClassVar[str]

    @classmethod
    def penalties_of(cls, estimator: Any) -> list[float]:
        return [float(getattr(estimator, name)) for name in cls.varied] or [0.0]

    @classmethod
    def kind_of(cls, estimator: Any) -> str:
        """Equal for estimators that one solver can serve."""
        fixed = cls.supported.keys() - {*cls.varied, "random_state"}
        return repr([getattr(estimator, name, None) for name in sorted(fixed)])

    def __init__(
        self, estimator: Any, table: Table, wanted: frozenset[Response], n_threads: int
    ) -> None:
        super().__init__(estimator, table, wanted, n_threads)
        self.own_penalties = np.array([self.penalties_of(estimator)])

    def prepare(self, whole: Fold) -> None:
        table = self.table
        self.n_rows, self.n_columns = table.matrix.shape
        self.has_few_rows = self.n_columns > self.n_rows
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
        return only_answer(self.solve_each(fold, self.own_penalties))

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        return self.solve_each_left_out(left_out, self.own_penalties)[0]

    def solve_each(self, fold: Fold, penalties: Floats) -> list[Responses | Declined]:
        weights, is_sound = self.weigh(fold), _SOUND.repeat(len(penalties), 1)
        if self.is_wide(fold):
            values = self.fit_wide(self.wide.sample(weights), fold, penalties, is_sound)
        else:
            normal = self.tall.of_fold(fold, weights, self.is_reweighted)
            slopes = self.fit_tall(normal, fold, penalties, is_sound)
            values = self.tall.predict(normal, slopes, fold.rows)
        return self._answer_each(values, fold, is_sound)

    def solve_columns(
        self, arranged: ByColumn, points: Floats, fold: Fold, penalties: Floats
    ) -> list[Responses | Declined]:
        """As `solve_each` on some columns. `points` has `fold.rows`, centred and scaled alike."""
        is_sound = _SOUND.repeat(len(penalties), 1)
        (slopes,) = self.fit_columns(arranged, fold, penalties, is_sound)
        values = predict_together(points, slopes, arranged.sample.levels)
        return self._answer_each(values, fold, is_sound)

    def solve_each_left_out(
        self, left_out: LeftOut, penalties: Floats
    ) -> list[tuple[Responses, Mask]]:
        if self.is_reweighted:
            raise Declined
        with np.errstate(all="ignore"):
            values, is_solved = self.fit_left_out(left_out, penalties)
        values[~is_solved] = 0
        if (ties := self.ties(values, self.whole)) is not None:
            is_solved &= ~ties
        return list(zip(self._respond_each(values, self.whole), is_solved, strict=True))

    def fit_left_out(self, left_out: LeftOut, penalties: Floats) -> tuple[Floats, Mask]:
        """Predictions by setting, row and target; and which are solved."""
        n_settings, n_rows, n_targets = len(penalties), len(left_out.rows), self.targets.shape[1]
        values = np.empty((n_settings, n_rows, n_targets))
        is_sound = np.zeros((n_rows, n_settings), dtype=bool)
        size = self.n_columns + n_targets
        step = max(1, _NUMBERS_STACKED // (size * max(size, n_settings * n_targets)))
        for first in range(0, 0 if self.has_few_rows else n_rows, step):
            part = left_out.part(span := slice(first, first + step))
            normal = self.tall.of_left_out(part)
            is_sound[span] = normal.is_sound[:, None]
            slopes = self.fit_tall(normal, part, penalties, is_sound[span])
            values[:, span] = self.tall.predict(normal, slopes, part.rows)
        return values, is_sound.T

    def ties(self, values: Floats, fold: Fold) -> Mask | None:
        """By setting and row, the labels that would be settled by rounding."""
        return None

    def respond(self, values: Floats, fold: Fold) -> Responses:
        """From values by row and target."""
        return {"predict": values[:, 0].astype(np.float32) if self.table.single else values[:, 0]}

    def answer_unsound(self, values: Floats, fold: Fold) -> Responses | Declined:
        return Declined(self.unsound)

    def _answer_each(
        self, values: Floats, fold: Fold, is_sound: Mask
    ) -> list[Responses | Declined]:
        answers: list[Responses | Declined] = [*self._respond_each(values, fold)]
        if (ties := self.ties(values, fold)) is not None:
            for setting in np.flatnonzero(ties.any(axis=1)).tolist():
                answers[setting] = Declined("classes tie but for rounding")
        for setting, is_good in enumerate(is_sound.tolist()[0]):
            if not is_good:
                answers[setting] = self.answer_unsound(values[setting], fold)
        return answers

    def _respond_each(self, values: Floats, fold: Fold) -> list[Responses]:
        if len(values) == 1:
            return [self.respond(values[0], fold)]
        each: list[Responses] = [{} for _ in range(len(values))]
        for name, joined in self.respond(values.reshape(-1, values.shape[2]), fold).items():
            parts = joined.reshape(*values.shape[:2], *joined.shape[1:])
            for responses, part in zip(each, parts, strict=True):
                responses[name] = part
        return each

    @abstractmethod
    def fit_tall(
        self, normal: Normal, fits: Fold | LeftOut, penalties: Floats, is_sound: Mask
    ) -> Floats:
        """Slopes by fit, setting, target and column. `is_sound` is by fit and setting."""

    @abstractmethod
    def fit_columns(
        self, arranged: ByColumn, fold: Fold, penalties: Floats, is_sound: Mask
    ) -> Floats:
        """As `fit_tall`, from the columns themselves."""

    @abstractmethod
    def fit_wide(self, sample: Sample, fold: Fold, penalties: Floats, is_sound: Mask) -> Floats:
        """The predictions on `fold.rows`, by setting, row and target."""
