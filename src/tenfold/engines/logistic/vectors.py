"""Vector arithmetic that is far quicker to compile than NumPy's."""

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.jit import borrowing, inner
from tenfold.engines.lanes import total
from tenfold.engines.logistic.lanes import LANES, load, spread, store


@inner
def zeros(size: int) -> Floats:
    values = np.empty(size, np.float64)
    for index in range(size):
        values[index] = 0.0
    return values


@borrowing
def dot(first: Floats, first_start: int, second: Floats, second_start: int, size: int) -> float:
    products, at = spread(0.0), 0
    while at + LANES <= size:
        products += load(first, first_start + at) * load(second, second_start + at)
        at += LANES
    result = float(total(products))
    while at < size:
        result += first[first_start + at] * second[second_start + at]
        at += 1
    return result


@borrowing
def add(target: Floats, multiple: float, source: Floats, start: int) -> None:
    """`target` is padded to whole lanes, here and in `copy`."""
    for group in range(len(target) // LANES):
        at = group * LANES
        store(target, at, load(target, at) + spread(multiple) * load(source, start + at))


@borrowing
def copy(source: Floats, target: Floats) -> None:
    for group in range(len(target) // LANES):
        store(target, group * LANES, load(source, group * LANES))
