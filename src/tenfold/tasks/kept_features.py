"""How often a model's selector kept each feature."""

from collections import Counter

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.core.predictions import Kept


class FeatureTally:
    def __init__(self) -> None:
        self._n_fits = self._n_kept = self._n_offered = 0
        self._by_name = Counter[str]()
        # Fits that share work also share one array of names, and are counted by place in it.
        self._names: Array = np.empty(0)
        self._counts: Floats = np.empty(0)

    def add(self, kept: Kept) -> None:
        if kept.names is not self._names:
            self._settle()
            self._names, self._counts = kept.names, np.zeros(len(kept.names))
        self._counts[kept.places] += 1
        self._n_fits += 1
        self._n_kept += len(kept.places)
        self._n_offered = max(self._n_offered, len(kept.names))

    @property
    def mean_share(self) -> float | None:
        """Of the features, how many a fit kept; None if no fit selected any."""
        return self._n_kept / self._n_fits / self._n_offered if self._n_fits else None

    def shares(self) -> dict[str, float]:
        """For each feature, the share of the fits that kept it."""
        self._settle()
        return {name: count / self._n_fits for name, count in self._by_name.items()}

    def _settle(self) -> None:
        self._by_name.update(dict(zip(self._names.tolist(), self._counts.tolist(), strict=True)))
        self._counts[:] = 0
