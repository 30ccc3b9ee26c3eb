"""Paired differences between models that met the same resamples."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from tenfold.core.summary import Estimate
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
        n_tests = max(1, math.comb(len(models), 2)) if adjust else 1
        return self.between(models[first], models[second], n_tests)

    def between(self, first: Evidence, second: Evidence, n_tests: int = 1) -> Estimate | None:
        """None if they were scored on no common resample."""
        estimate = self.method.estimate(first - second, self.design, n_tests)
        if math.isnan(estimate.value):
            return None
        return replace(estimate, apparent=None, out_of_bag=None)
