"""What the quantile and power transforms have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

from tenfold.core.arrays import Array, Floats, Mask
from tenfold.core.resample import Resample


class Sorted(NamedTuple):
    """Some columns of the table, each as a row; and the order in which each one's values rise."""

    by_column: Floats
    order: Array


class Reshaped(NamedTuple):
    """Those columns transformed, and the warnings that scikit-learn would give.

    Its own values may differ by `slack` times the column's deviation.
    """

    by_column: Floats
    slack: Floats | float = 0.0
    raised: tuple[Warning, ...] = ()


class Reshaper(ABC):
    """One transformer on a table of so many rows. Any step may raise `Declined`."""

    @abstractmethod
    def __init__(self, step: Any, n_rows: int) -> None: ...

    def expect(self, sizes: Collection[int]) -> None:  # noqa: B027
        """Called before each batch with the sizes of its training sets, and not from a thread."""

    @abstractmethod
    def apply(self, columns: Sorted, resample: Resample, strict: Mask) -> Reshaped:
        """Fit on the training rows and transform all rows. The `strict` columns get no slack."""
