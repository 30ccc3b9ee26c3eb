"""The table that a task works on."""

from dataclasses import dataclass
from typing import Any

from tenfold.core.arrays import Array, Floats, Ints, count_rows


@dataclass(frozen=True)
class Dataset:
    """`X` and `y` as the user gave them, with the target also in the form that metrics read.

    `target` holds positions in `classes` for classification, and numbers for regression. It is
    None when `y` has several columns. `weights` are the weights of rows in a score. `groups` holds
    codes from 0, and `times` each row's rank among the distinct time stamps.
    """

    X: Any
    y: Any
    target: Array | None
    classes: Array | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    times: Ints | None = None

    @property
    def n_rows(self) -> int:
        return count_rows(self.X)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)
