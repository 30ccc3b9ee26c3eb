"""Bootstrap estimates: out-of-bag, Efron and Tibshirani's .632 and .632+, and Harrell's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tenfold.core.errors import InputError
from tenfold.core.predictions import Fit, Request
from tenfold.core.resample import Resample
from tenfold.core.summary import Estimate
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, mean_of_defined
from tenfold.inference.ledger import Ledger
from tenfold.inference.method import Method, default_spread
from tenfold.inference.spread import Spread
from tenfold.metrics.chance import asking_for_chance, score_by_chance
from tenfold.resampling.plan import Plan
from tenfold.resampling.schemes import Scheme

# The shares of the rows that a resample draws and misses.
_DRAWN, _MISSED = 0.632, 0.368


def point_632(apparent: float, out_of_bag: float) -> float:
    return _MISSED * apparent + _DRAWN * out_of_bag


def point_632_plus(apparent: float, out_of_bag: float, chance: float) -> float:
    """For losses. The nearer a model comes to learning its rows by heart, the less they count."""
    capped = min(out_of_bag, chance)
    overfits = out_of_bag > apparent and chance > apparent
    rate = (capped - apparent) / (chance - apparent) if overfits else 0.0
    extra_weight = _MISSED * _DRAWN * rate / (1 - _MISSED * rate)
    return point_632(apparent, out_of_bag) + (capped - apparent) * extra_weight


class Bootstrap(Method):
    """Out-of-bag scores run low, as each fit saw 63% of the rows, and corrections can overshoot.

    So the interval is the out-of-bag one, stretched to lie around the corrected score as well.
    The evidence's `extra` is the apparent, the corrected and the .632+ score.
    """

    kinds = ("bootstrap",)
    builds_on_every_fit = True
    scheme = Scheme("bootstrap")

    def __init__(self, name: str | None, plan: Plan) -> None:
        super().__init__(name, plan)
        self._check_size()

    def _check_size(self) -> None:
        if self.name not in (None, "oob") and not self.plan.is_full_size:
            raise InputError(
                f"method {self.name!r} holds only for a bootstrap that draws as many rows as the "
                "table has; leave train_size out, or use method 'oob'."
            )

    def widen(self, request: Request) -> Request:
        return asking_for_chance(request, self.plan.data.n_rows)

    @property
    def n_extras(self) -> int:
        return int(self.plan.is_full_size)

    def extras(self) -> Iterator[Resample]:
        self._check_size()
        rows = np.arange(self.plan.data.n_rows)
        return iter([Resample(len(rows), rows, rows)] * self.n_extras)

    def record_extras(self, ledger: Ledger, fits: Sequence[Fit]) -> None:
        super().record_extras(ledger, fits)
        if (part := fits[0].test) is not None and self.name != "optimism":
            ledger.chance = {n: score_by_chance(ledger.scoring, n, part) for n in ledger.listed}

    def complete(self, evidence: Evidence, ledger: Ledger, name: str) -> Evidence:
        if not self.n_extras:
            return replace(evidence, extra=np.full(3, np.nan))
        metric, apparent = ledger.scoring.metric(name), ledger.series["extra"].scores(name)[0]
        # The rules are for losses, and a root is taken only of the corrected loss.
        power = 2 if metric and metric.root_of else 1
        out_of_bag, on_all, chance = (
            (-score) ** power
            for score in (evidence.value, apparent, ledger.chance.get(name, np.nan))
        )
        if metric and metric.row_mean:
            out_of_bag = -metric.sign * ledger.mean_of_rows(metric.row_mean)
        corrected = rival = point_632_plus(on_all, out_of_bag, chance)
        if self.name == "optimism":
            corrected = rival = on_all + self._optimism(ledger, name, power)
        elif metric and not metric.higher_is_better:
            corrected = rival = np.nan
        elif self.name in ("oob", ".632"):
            corrected = out_of_bag if self.name == "oob" else point_632(on_all, out_of_bag)
        losses = np.array([out_of_bag, corrected, rival])
        value, *others = -np.sqrt(np.maximum(losses, 0)) if power == 2 else -losses
        return replace(evidence, value=float(value), extra=np.array([apparent, *others]))

    @classmethod
    def spread(cls, evidence: Evidence, design: Design) -> Spread:
        spread = default_spread(evidence, design)
        if np.isnan(corrected := evidence.extra[1]):
            return replace(spread, method="oob")
        rivals = tuple(score for score in (evidence.value, evidence.extra[2]) if np.isfinite(score))
        return replace(spread, method=design.method or ".632+", value=corrected, rivals=rivals)

    @classmethod
    def estimate(cls, evidence: Evidence, design: Design, n_tests: int = 1) -> Estimate:
        estimate = super().estimate(evidence, design, n_tests)
        if np.isnan(apparent := float(evidence.extra[0])):
            return estimate
        out_of_bag = None if np.isnan(evidence.value) else evidence.value
        return replace(estimate, apparent=apparent, out_of_bag=out_of_bag)

    def without_extras(self) -> Method:
        return _Uncorrected("oob", self.plan)

    @staticmethod
    def _optimism(ledger: Ledger, name: str, power: int) -> float:
        """How much more a resample's model loses on the table than on its own sample."""
        on_table, on_own = ((-ledger.series[rows].scores(name)) ** power for rows in ("all", "own"))
        return mean_of_defined(on_table - on_own)


class _Uncorrected(Bootstrap):
    @property
    def n_extras(self) -> int:
        return 0


class Optimism(Bootstrap):
    """Harrell's correction, for which each fit predicts every row."""

    def widen(self, request: Request) -> Request:
        # A scorer that needs the estimator cannot be given a part of the predictions.
        return replace(request, on_train=bool(request.scorers))

    def to_fit(self, batch: Sequence[Resample]) -> Sequence[Resample]:
        rows = np.arange(self.plan.data.n_rows)
        return [Resample(len(rows), rows, resample.train) for resample in batch]

    def record(self, batch: Sequence[Resample], ledger: Ledger, fits: Sequence[Fit]) -> None:
        pairs = list(zip(batch, fits, strict=True))
        ledger.hold_out([fit.test and fit.test.part(resample.test) for resample, fit in pairs])
        ledger.series["all"].add([fit.test for fit in fits])
        ledger.series["own"].add(
            [fit.train or (fit.test and fit.test.part(resample.train)) for resample, fit in pairs]
        )
