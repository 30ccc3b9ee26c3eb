"""Paired differences between models that met the same resamples."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from tenfold.core.summary import Difference, Estimate
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence
from tenfold.inference.method import Method


@dataclass(frozen=True)
class Contest:
    """`evidence` is by metric and then by model, and has only the models with that score."""

    method: type[Method]
    design: Design
    evidence: Mapping[str, Mapping[str, Evidence]]

    def difference(self, first: str, second: str, metric: str, adjust: bool) -> Estimate | None:
        """With `adjust`, for looking at every pair of the models."""
        models = self.evidence[metric]
        if first not in models or second not in models:
            return None
        n_tests = max(1, math.comb(len(models), 2)) if adjust else 1
        return self.between(models[first], models[second], n_tests)

    def ranked_differences(self, names: Collection[str], metric: str) -> list[Difference]:
        """Every pair, with the better model first, from the best model down."""
        models = {name: found for name, found in self.evidence[metric].items() if name in names}
        if len(models) < 2:
            return []
        values = {name: self.method.estimate(e, self.design).value for name, e in models.items()}
        return [
            Difference(first, second, estimate)
            for first, second in combinations(sorted(models, key=lambda name: -values[name]), 2)
            if (estimate := self.difference(first, second, metric, adjust=True)) is not None
        ]

    def between(self, first: Evidence, second: Evidence, n_tests: int = 1) -> Estimate | None:
        """None if they were scored on no common resample."""
        estimate = self.method.estimate(first - second, self.design, n_tests)
        if math.isnan(estimate.value):
            return None
        return replace(estimate, apparent=None, out_of_bag=None)
