"""The part of a fast engine that belongs to one model family."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from tenfold.core.arrays import Array, Floats, Mask
from tenfold.core.predictions import Response
from tenfold.core.resample import Resample
from tenfold.engines.parameters import Check, check_parameters
from tenfold.engines.table import Declined, Fold, LeftOut, Table

Responses = dict[Response, Array]


class Unfinished(Responses):
    """The responses of a fit that stopped at `max_iter`, just where scikit-learn's would."""


class Solver(ABC):
    """Does the shared work once, then solves one resample at a time, from any thread.

    A resample's answer depends on that resample and the table alone: not on the other resamples,
    their order or the number of threads. Any step may raise `Declined`.
    """

    name: ClassVar[str]
    responses: ClassVar[frozenset[Response]]
    # The values that each parameter may have. Any other parameter must be at its default.
    supported: ClassVar[Mapping[str, Check]]
    takes_weights: ClassVar[bool] = True
    takes_missing: ClassVar[bool] = False
    # Where this is set, `solve_left_out` is given up to so many rows at a time.
    left_out_at_once: ClassVar[int] = 0
    # The family's own `Path` and `Prefixes`, as "module:name". One plain model needs neither.
    path: ClassVar[str | None] = None
    prefixes: ClassVar[str | None] = None

    def __init__(
        self, estimator: Any, table: Table, wanted: frozenset[Response], n_threads: int
    ) -> None:
        self.estimator = estimator
        self.table = table
        self.wanted = wanted
        self.n_threads = n_threads

    @classmethod
    def check(cls, estimator: Any) -> None:
        check_parameters(estimator, cls.supported)

    @classmethod  # noqa: B027
    def check_weights(cls, given: Any) -> None:
        """`sample_weight` as the user gave it, or None. The solver will get it in float64."""

    @staticmethod
    def draw_seed(estimator: Any) -> int:
        """What the estimator's next fit would draw from its `random_state`."""
        return 0

    @abstractmethod
    def prepare(self, whole: Fold) -> None:
        """The shared work. `whole` is the table with every row in training once."""

    def expect(self, batch: Sequence[Resample]) -> None:  # noqa: B027
        """Called before each batch, for shared work that pays only past some number of fits."""

    @abstractmethod
    def solve(self, fold: Fold) -> Responses:
        """At least the `wanted` responses on `fold.rows`, as `Predictions` describes them."""

    def solve_left_out(self, left_out: LeftOut) -> tuple[Responses, Mask]:
        """Each row's responses from the fit without it, and which of those rows were solved.

        It spares leave-one-out all work per resample that grows with the table. The rows that it
        leaves unsolved go to `solve`.
        """
        raise NotImplementedError

    def class_factors(self, fold: Fold, class_totals: Array) -> Floats:
        """The estimator's `class_weight` for each class; "balanced" evens out `class_totals`."""
        seen, setting = fold.seen, self.estimator.class_weight
        factors = np.ones(len(class_totals))
        if setting == "balanced":
            if not class_totals[seen].all():
                raise Declined("a class has no weight in the training rows")
            factors[seen] = class_totals.sum() / (len(seen) * class_totals[seen])
        elif setting:
            classes = self.table.classes[seen]
            try:
                factors[seen] = compute_class_weight(setting, classes=classes, y=classes)
            except ValueError as error:
                raise Declined("class_weight does not match the classes") from error
        return factors
