"""The method for a verb's `method` and plan."""

from collections.abc import Collection
from typing import Any

from tenfold.core.errors import InputError, unknown
from tenfold.inference.bootstrap import Bootstrap, Optimism
from tenfold.inference.conservative_z import ConservativeZ
from tenfold.inference.method import CorrectedT, Method
from tenfold.inference.nested import NestedCv
from tenfold.inference.pair_out import PairOut
from tenfold.resampling.plan import Plan

METHODS: dict[str, type[Method]] = {
    "row-variance": Method,
    "block-bootstrap": Method,
    "corrected-t": CorrectedT,
    "conservative-z": ConservativeZ,
    "nested-cv": NestedCv,
    ".632+": Bootstrap,
    ".632": Bootstrap,
    "oob": Bootstrap,
    "optimism": Optimism,
}
_KINDS = {
    "splits": "folds or random splits",
    "bootstrap": "the bootstrap",
    "leave-one-out": "leave-one-out",
    "forward": "forward splits",
}


def method_type(name: Any) -> type[Method]:
    if name is None:
        return Method
    if not isinstance(name, str) or name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def choose_method(name: str | None, plan: Plan, scorers: Collection[Any]) -> Method:
    check_method(name, plan, is_final=False)
    chosen = Bootstrap if name is None and plan.kind == "bootstrap" else method_type(name)
    if chosen is Method and plan.leaves_one_out and "roc_auc" in scorers:
        chosen = PairOut
    return chosen(name, plan)


def check_method(name: str | None, plan: Plan, is_final: bool) -> None:
    """Before the plan has run, a first split that happens to look forward proves nothing."""
    kinds = method_type(name).kinds
    if name == "block-bootstrap":
        kinds = ("forward",)
    elif name == "row-variance":
        kinds = ("splits", "leave-one-out")
    may_be_splits = plan.kind == "forward" and plan.data.times is None and not is_final
    if name and plan.kind not in kinds and not (may_be_splits and "splits" in kinds):
        raise InputError(
            f"method {name!r} is for {' or '.join(_KINDS[kind] for kind in kinds)}, "
            f"not for {_KINDS[plan.kind]}."
        )
