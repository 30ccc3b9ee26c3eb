"""A family's own way to fit on the first few of a resample's ranked columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from tenfold.core.arrays import Ints
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, Table
from tenfold.engines.work import Finals


class Ask(NamedTuple):
    """A fit of `finals.estimators[setting]` on the first `size` ranked columns."""

    size: int
    setting: int
    seed: int


class Prefixes(ABC):
    """It spares each set of columns a table and a solver of its own.

    That matters on a wide table, where no two resamples keep the same columns. A family names its
    subclass in `Solver.prefixes`.
    """

    def __init__(self, finals: Finals, table: Table, whole: Fold, n_threads: int) -> None:
        self.finals, self.table, self.whole, self.n_threads = finals, table, whole, n_threads
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """The shared work. Raises `Declined` where a table for each set of columns is better."""

    @abstractmethod
    def solve(self, fold: Fold, order: Ints, asks: Sequence[Ask]) -> Sequence[Responses | Declined]:
        """As `Solver.solve` for each ask, from any thread. They are distinct, and rise in size.

        The model sees its columns in the table's order, each scaled as `fold.columns` says. What
        is declined here gets a table of its own.
        """
