"""One resample of a table. Every scheme reduces to this."""

from dataclasses import dataclass

import numpy as np

from tenfold.core.arrays import Ints


# Not frozen, which would triple the cost of making one for each row of a table.
@dataclass(slots=True)
class Resample:
    """Ordered training rows, which may repeat, and test rows.

    With no `drawn` rows the training rows are all the others, so leave-one-out stores one index
    per resample.
    """

    n_rows: int
    test: Ints
    drawn: Ints | None = None

    @property
    def train(self) -> Ints:
        return np.flatnonzero(self.counts()) if self.drawn is None else self.drawn

    @property
    def n_train(self) -> int:
        return self.n_rows - len(self.test) if self.drawn is None else len(self.drawn)

    def counts(self) -> Ints:
        """How many times each row of the table is in the training set."""
        if self.drawn is not None:
            return np.bincount(self.drawn, minlength=self.n_rows)
        counts = np.ones(self.n_rows, dtype=np.intp)
        counts[self.test] = 0
        return counts
