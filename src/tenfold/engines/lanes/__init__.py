"""Several numbers as one value that stays in registers, for use inside kernels.

Numba vectorises only long innermost loops, keeps their running sums in memory, and cannot turn
comparisons into bits. These operations are plain LLVM, which fits them to any processor.

Lanes come from a `Source`, which sets their width. They take + - * /, and whole ones >> << & ^.
Beside lanes, a single number is converted to their type and stands for itself in every lane.
"""

from typing import Any, TypeAlias

from tenfold.engines.lanes.across import (
    bits_at_most,
    count_bits,
    largest,
    lowest_bit,
    permute,
    running_sum,
    smallest,
    store_totals,
    total,
)
from tenfold.engines.lanes.arithmetic import (
    if_above,
    if_at_most,
    larger,
    multiply_add,
    real,
    smaller,
    through_single,
)
from tenfold.engines.lanes.exponentials import exp, exp2, log, log2
from tenfold.engines.lanes.memory import Source

Lanes: TypeAlias = Any

__all__ = [
    "Lanes",
    "Source",
    "bits_at_most",
    "count_bits",
    "exp",
    "exp2",
    "if_above",
    "if_at_most",
    "larger",
    "largest",
    "log",
    "log2",
    "lowest_bit",
    "multiply_add",
    "permute",
    "real",
    "running_sum",
    "smaller",
    "smallest",
    "store_totals",
    "through_single",
    "total",
]
