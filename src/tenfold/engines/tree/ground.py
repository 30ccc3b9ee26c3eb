"""What all trees on one table share, whatever their settings: its ranks, and working space."""

import threading
from functools import cached_property

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.engines.table import Table
from tenfold.engines.tree.ranks import rank_table
from tenfold.engines.tree.space import Space, make_space


class Ground:
    """No node tries more than `share_tried` of the columns."""

    def __init__(self, table: Table, share_tried: float, n_threads: int) -> None:
        self.ranked, self.places = rank_table(table, share_tried, n_threads)
        self.columns = np.arange(table.matrix.shape[1])
        self.has_missing = bool(self.ranked.missing_rank.max() >= 0)
        self._local = threading.local()

    def space(self, is_whole: bool) -> Space:
        """This thread's."""
        spaces: dict[bool, Space] = vars(self._local).setdefault("spaces", {})
        if is_whole not in spaces:
            spaces[is_whole] = make_space(self.ranked, is_whole)
        return spaces[is_whole]

    @cached_property
    def sums_exactly(self) -> bool:
        values = self.ranked.values
        return are_whole(values) and bool(np.abs(values).max() * self.ranked.n_rows < 2**53)


def are_whole(values: Floats) -> bool:
    return not (values % 1).any()
