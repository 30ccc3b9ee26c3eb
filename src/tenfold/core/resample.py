"""One resample of a table. Every scheme reduces to this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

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


class EachLeftOut(Sequence[Resample]):
    """The leave-one-out resamples of some rows. Each is made only when it is asked for."""

    def __init__(self, n_rows: int, rows: Ints) -> None:
        self.n_rows = n_rows
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Resample]:
        return map(partial(Resample, self.n_rows), self.rows[:, None])

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return EachLeftOut(self.n_rows, self.rows[place])
        return Resample(self.n_rows, self.rows[[place]])


def rows_left_out(batch: Sequence[Resample]) -> Ints | None:
    """The row of each resample, if they are all of leave-one-out."""
    if isinstance(batch, EachLeftOut):
        return batch.rows
    if batch and all(one.drawn is None and len(one.test) == 1 for one in batch):
        return np.concatenate([one.test for one in batch])
    return None
