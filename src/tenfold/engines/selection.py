"""Selection of the smallest keys without a full sort."""

from tenfold.core.arrays import Floats, Ints
from tenfold.engines.jit import exact


@exact
def smallest_first(keys: Floats, items: Ints, count: int) -> None:
    """Reorder both arrays so that the `count` smallest keys lead. Ties cost no extra time."""
    low, high = 0, len(keys) - 1
    lottery = 1
    while low < count <= high:
        # A pivot from an irregular place, since tables are often sorted or periodic.
        lottery = lottery * 48271 % 2147483647
        pivot = keys[low + lottery % (high - low + 1)]
        left, right = low, high
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while keys[right] > pivot:
                right -= 1
            if left <= right:
                keys[left], keys[right] = keys[right], keys[left]
                items[left], items[right] = items[right], items[left]
                left += 1
                right -= 1
        if count <= right:
            high = right
        else:
            low = left
