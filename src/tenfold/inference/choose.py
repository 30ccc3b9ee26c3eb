"""The method for a verb's `method` and plan."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from tenfold.core.errors import InputError, unknown
from tenfold.inference.bootstrap import Bootstrap, Optimism
from tenfold.inference.conservative_z import ConservativeZ
from tenfold.inference.method import BlockBootstrap, CorrectedT, Method, RowVariance
from tenfold.inference.nested import NestedCv
from tenfold.inference.pair_out import PairOut
from tenfold.resampling.plan import Plan
from tenfold.resampling.schemes import Scheme

METHODS: dict[str, type[Method]] = {
    "row-variance": RowVariance,
    "block-bootstrap": BlockBootstrap,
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


def scheme_for(method: str | None, has_times: bool, settings: Mapping[str, Any]) -> Scheme:
    """A scheme with these settings. If they name none, the method's own, where it takes them."""
    usual = method_type(method).scheme
    given = {name: value for name, value in settings.items() if value is not None}
    if "name" in given or has_times or not usual.takes(given.keys() - {"stratify"}):
        return Scheme(**given)
    return replace(usual, **{**given, "stratify": usual.stratify})


def choose_method(name: str | None, plan: Plan, scorers: Collection[Any]) -> Method:
    check_method(name, plan, is_final=False)
    chosen = Bootstrap if name is None and plan.kind == "bootstrap" else method_type(name)
    if chosen in (Method, RowVariance) and plan.leaves_one_out and "roc_auc" in scorers:
        chosen = PairOut
    return chosen(name, plan)


def check_method(name: str | None, plan: Plan, is_final: bool) -> None:
    """Before the plan has run, a first split that happens to look forward proves nothing."""
    kinds = method_type(name).kinds
    may_be_splits = plan.kind == "forward" and plan.data.times is None and not is_final
    if name and plan.kind not in kinds and not (may_be_splits and "splits" in kinds):
        raise InputError(
            f"method {name!r} is for {' or '.join(_KINDS[kind] for kind in kinds)}, "
            f"not for {_KINDS[plan.kind]}."
        )
