"""The inner loop of a matrix's product with its own transpose."""

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.jit import vectorized_inline


@vectorized_inline
def add_block(
    left: Floats, left_at: int, right: Floats, right_at: int, count: int, sums: Floats, sums_at: int
) -> None:
    """Three rows of `left` by three of `right`, so that nine sums stay in registers for six loads.

    The products of their first `count` entries are added to `sums` from `[sums_at, right_at]`.
    """
    first, second, one, two = np.uintp(left_at), np.uintp(right_at), np.uintp(1), np.uintp(2)
    ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
    for place in range(count):
        a, b, c = left[first, place], left[first + one, place], left[first + two, place]
        x, y, z = right[second, place], right[second + one, place], right[second + two, place]
        ax, ay, az = ax + a * x, ay + a * y, az + a * z
        bx, by, bz = bx + b * x, by + b * y, bz + b * z
        cx, cy, cz = cx + c * x, cy + c * y, cz + c * z
    for row, (with_x, with_y, with_z) in enumerate(((ax, ay, az), (bx, by, bz), (cx, cy, cz))):
        sums[np.uintp(sums_at + row), second] += with_x
        sums[np.uintp(sums_at + row), second + one] += with_y
        sums[np.uintp(sums_at + row), second + two] += with_z
