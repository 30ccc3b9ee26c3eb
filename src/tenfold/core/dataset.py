"""The table that a task works on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints, count_rows


@dataclass(frozen=True)
class Dataset:
    """`X` and `y` as the user gave them, with the target also in the form that metrics read.

    `target` holds positions in `classes` for classification, and numbers for regression. It is
    None when `y` has several columns. `weights` are the weights of rows in a score. `groups` holds
    codes from 0, and `times` each row's rank among the distinct time stamps. Where those
    are dates, `dates` has them in order, as a pandas index.
    """

    X: Any
    y: Any
    target: Array | None
    classes: Array | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    times: Ints | None = None
    dates: Any = None

    @property
    def n_rows(self) -> int:
        return count_rows(self.X)

    @property
    def n_units(self) -> int:
        """What resampling keeps whole: groups, or else rows."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def class_sizes(self) -> Ints:
        """The rows of each class; one zero if there are no classes."""
        if self.classes is None or self.target is None:
            return np.zeros(1, dtype=np.intp)
        return np.bincount(self.target)
