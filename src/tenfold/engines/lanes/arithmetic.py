"""Arithmetic, comparisons and conversions, lane by lane."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import infer_global
from numba.extending import lower_builtin

from tenfold.engines.lanes.operation import Operation, among, as_lanes, lowering, operation, typing
from tenfold.engines.lanes.value import LanesType, Value


def _define(*symbols: Operation) -> None:
    for symbol in symbols:
        infer_global(symbol)(typing(among))
        lower = lowering(lambda *both, symbol=symbol: symbol(*as_lanes(*both)))
        for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
            lower_builtin(symbol, *pair)(lower)


def _negate(lanes: Value) -> Value:
    return lanes.new((lanes.builder.neg if lanes.kind.is_whole else lanes.builder.fneg)(lanes.code))


_define(operator.add, operator.iadd, operator.sub, operator.mul, operator.truediv)
_define(operator.rshift, operator.lshift, operator.and_, operator.xor)
infer_global(operator.neg)(typing(among))
lower_builtin(operator.neg, LanesType)(lowering(_negate))


def fused(first: Value, second: Value, addend: Value) -> Value:
    """first × second + addend, all of one type."""
    kind = addend.code.type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    function = cgutils.get_or_insert_function(
        addend.builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fmuladd.{suffix}"
    )
    return addend.new(addend.builder.call(function, [first.code, second.code, addend.code]))


def _lanes_or_last(*kinds: Any) -> Any:
    return among(*kinds) or kinds[-1]


@operation(_lanes_or_last)
def multiply_add(first: Value, second: Value, addend: Value) -> Value:
    """It rounds alike for lanes and for single numbers, which take the addend's precision."""
    kind = _lanes_or_last(first.kind, second.kind, addend.kind)
    return fused(first.to(kind), second.to(kind), addend.to(kind))


@operation(among)
def smaller(first: Value, second: Value) -> Value:
    """`second` where either is NaN, here and in `larger`."""
    return Value.smaller(*as_lanes(first, second))


@operation(among)
def larger(first: Value, second: Value) -> Value:
    return Value.larger(*as_lanes(first, second))


def _choice(how: str) -> Operation:
    @operation(lambda first, second, then, otherwise: among(then, otherwise))
    def choose(first: Value, second: Value, then: Value, otherwise: Value) -> Value:
        first, second = as_lanes(first, second)
        then, otherwise = as_lanes(then, otherwise)
        return then.where(first.compare(how, second), otherwise)

    return choose


if_at_most, if_above = _choice("<="), _choice(">")


@operation(lambda lanes: lanes.of(types.float32) if lanes.is_whole else lanes)
def real(lanes: Value) -> Value:
    """Whole numbers in single precision; others as they are."""
    return lanes


@operation(among)
def through_single(lanes: Value) -> Value:
    """Rounded to single precision, and back in their own."""
    return lanes.to(lanes.kind.of(types.float32))
