"""A method of inference plans any further resamples that it needs, and then reduces the scores."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from tenfold.core.predictions import Fit, Request
from tenfold.core.resample import Resample
from tenfold.core.summary import Estimate
from tenfold.inference.blocks import block_bootstrap
from tenfold.inference.corrected_t import corrected_t
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence
from tenfold.inference.ledger import Ledger
from tenfold.inference.row_variance import row_variance
from tenfold.inference.spread import Spread, as_estimate
from tenfold.resampling.plan import Kind, Plan
from tenfold.resampling.schemes import Scheme


class Method:
    """The default, which needs only the plan's own resamples. Others override parts of it."""

    kinds: ClassVar[tuple[Kind, ...]] = ("splits", "leave-one-out", "forward")
    # Its further scores cannot be cut down to the resamples that two models have in common.
    builds_on_every_fit: ClassVar[bool] = False
    # The scheme when none is given.
    scheme: ClassVar[Scheme] = Scheme()

    def __init__(self, name: str | None, plan: Plan) -> None:
        self.name = name
        self.plan = plan

    def widen(self, request: Request) -> Request:
        """What to ask of each fit."""
        return request

    def to_fit(self, batch: Sequence[Resample]) -> Sequence[Resample]:
        """What to fit for these resamples of the plan. Called once for each batch."""
        return batch

    def record(self, batch: Sequence[Resample], ledger: Ledger, fits: Sequence[Fit]) -> None:
        ledger.hold_out([fit.test for fit in fits])

    @property
    def n_extras(self) -> int:
        """How many further fits there will be, as far as is known yet."""
        return 0

    def extras(self) -> Iterator[Resample]:
        """The further resamples, once the plan's own are done."""
        return iter(())

    def record_extras(self, ledger: Ledger, fits: Sequence[Fit]) -> None:
        ledger.series["extra"].add([fit.test for fit in fits])

    def complete(self, evidence: Evidence, ledger: Ledger, name: str) -> Evidence:
        """The evidence from the plan's resamples, with that from the further ones."""
        return evidence

    @classmethod
    def spread(cls, evidence: Evidence, design: Design) -> Spread | None:
        """None where the method does not apply to this evidence, which leaves it to the default."""
        return None

    @classmethod
    def value(cls, evidence: Evidence, design: Design) -> float:
        """That of `estimate`."""
        value = (cls.spread(evidence, design) or evidence).value
        return min(max(value, evidence.bounds[0]), evidence.bounds[1])

    @classmethod
    def estimate(cls, evidence: Evidence, design: Design, n_tests: int = 1) -> Estimate:
        spread = cls.spread(evidence, design) or default_spread(evidence, design)
        return as_estimate(spread, evidence, design.level, n_tests)

    def after_failures(self) -> "Method":
        """How to compare models when some of their fits failed."""
        return Method(None, self.plan) if self.builds_on_every_fit else self

    def without_extras(self) -> "Method":
        """How to read the plan's own resamples, when the run stopped before the further fits."""
        return Method(None, self.plan)

    def needs_extras_for(self, ledger: Ledger, name: str) -> bool:
        """Whether the metric has no fair estimate at all without them."""
        return False

    def words(self) -> str | None:
        """What a paper should say was done besides the plan's resamples."""
        return None


class RowVariance(Method):
    kinds = ("splits", "leave-one-out")


class BlockBootstrap(Method):
    kinds = ("forward",)
    scheme = Scheme("forward")


class CorrectedT(Method):
    kinds = ("splits",)

    @classmethod
    def spread(cls, evidence: Evidence, design: Design) -> Spread | None:
        return corrected_t(evidence, design)


def default_spread(evidence: Evidence, design: Design) -> Spread:
    """A variance of zero stands for no interval."""
    if design.kind == "forward":
        spread = block_bootstrap(evidence, design)
    else:
        spread = row_variance(evidence, design) or corrected_t(evidence, design)
    return spread or Spread("pooled" if evidence.is_pooled else "mean", evidence.value, 0.0)
