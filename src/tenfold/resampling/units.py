"""What a bootstrap draws: rows or whole groups, within strata."""

import numpy as np

from tenfold.core.arrays import Ints, Mask


class Units:
    """The things that are drawn, which are rows or whole groups, sorted into strata."""

    def __init__(self, n_rows: int, groups: Ints | None, classes: Ints | None) -> None:
        self.sizes = None if groups is None else np.bincount(groups)
        self.count = n_rows if self.sizes is None else len(self.sizes)
        if groups is not None:
            self.members = np.argsort(groups, kind="stable")
            self.ends = np.cumsum(np.bincount(groups))
            classes = None if classes is None else _commonest_class(groups, classes)
        self.strata = classes
        self.stratum_sizes = np.array([self.count])
        if classes is not None:
            self.by_stratum = np.argsort(classes, kind="stable")
            self.stratum_sizes = np.unique(classes, return_counts=True)[1]

    def draw(self, quotas: Ints, rng: np.random.Generator) -> Ints:
        if self.strata is None:
            return rng.integers(self.count, size=int(quotas[0]), dtype=np.intp)
        ends = np.cumsum(self.stratum_sizes)
        places = [
            rng.integers(end - size, end, size=quota)
            for end, size, quota in zip(ends, self.stratum_sizes, quotas, strict=True)
        ]
        # Shuffled, because some estimators are sensitive to rows sorted by class.
        return self.by_stratum[rng.permutation(np.concatenate(places))]

    def thin(self, left_out: Mask, most_rows: int, rng: np.random.Generator) -> Ints:
        """A random choice of the units left out, with at most this many rows in all."""
        (units,) = left_out.nonzero()
        if (len(units) if self.sizes is None else self.sizes[units].sum()) <= most_rows:
            return units
        units = rng.permutation(units)
        if self.sizes is not None:
            units = units[self.sizes[units] <= most_rows]
            return units[np.cumsum(self.sizes[units]) <= most_rows]
        if self.strata is None:
            return np.sort(units[:most_rows])
        # Even steps through the rows, sorted by class, keep the classes' shares.
        units = units[np.argsort(self.strata[units], kind="stable")]
        steps = (np.arange(most_rows) * len(units) + rng.integers(len(units))) // most_rows
        return np.sort(units[steps])

    def rows_of(self, units: Ints, in_order: bool = False) -> Ints:
        if self.sizes is None:
            return units
        sizes = self.sizes[units]
        places = np.arange(sizes.sum()) + np.repeat(self.ends[units] - np.cumsum(sizes), sizes)
        return np.sort(self.members[places]) if in_order else self.members[places]


def _commonest_class(groups: Ints, classes: Ints) -> Ints:
    n_classes = classes.max() + 1
    pairs, counts = np.unique(groups * n_classes + classes, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    return pairs[np.unique(pairs // n_classes, return_index=True)[1]] % n_classes
