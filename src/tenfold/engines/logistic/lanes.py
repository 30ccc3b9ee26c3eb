"""Eight numbers that a kernel holds in vector registers.

Numba vectorises only long loops, and a table's rows and a model's classes are short. LLVM maps
these instructions to whatever registers the processor has. Arrays are C-ordered float64, indexed as
if flat.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model
from numpy.polynomial import chebyshev

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)
_FUSABLE = ["contract"]

_LN2 = math.log(2.0)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Adding this rounds to a whole number, which is left in the sum's lowest bits.
_ROUNDER = 1.5 * 2.0**52


class _LanesType(types.Type):
    pass


_LANES = _LanesType("tenfold.lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Let kernels call `emit`, less its first argument, which is LLVM's builder."""

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        class Typing(AbstractTemplate):
            def generic(self, kinds: Any, _: Any) -> Any:
                return signature(result, *kinds)

        def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
            arguments = [
                _Memory(context, builder, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(call.args, values, strict=True)
            ]
            emitted = emit(builder, *arguments)
            return context.get_dummy_value() if emitted is None else emitted

        key = f"{__name__}.{emit.__name__}"
        infer_global(emit, typing_key=key)(Typing)
        lower_builtin(key, types.VarArg(types.Any))(lower)
        return emit

    return register


def _arithmetic(function: Callable[..., Any], name: str) -> None:
    """Give lanes an operator. Products and sums may be fused."""

    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            return signature(_LANES, *kinds) if all(kind == _LANES for kind in kinds) else None

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return getattr(builder, name)(*values, flags=_FUSABLE)

    infer_global(function)(Typing)
    lower_builtin(function, *[_LanesType] * (1 if name == "fneg" else 2))(lower)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.iadd, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
_arithmetic(operator.neg, "fneg")


class _Memory:
    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        if kind.dtype != types.float64 or kind.layout != "C":
            raise TypeError(f"lanes cannot be read from {kind}")
        self._context, self._builder = context, builder
        self._array = context.make_array(kind)(context, builder, value)

    def address(self, at: Any, count: int) -> Any:
        builder = self._builder
        if self._context.enable_boundscheck:
            last = builder.add(at, at.type(count - 1))
            cgutils.do_boundscheck(self._context, builder, last, self._array.nitems)
        vector = ir.VectorType(ir.DoubleType(), count)
        return builder.bitcast(builder.gep(self._array.data, [at]), vector.as_pointer())


def _pick(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    chosen = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(chosen))(chosen))


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any], count: int) -> Any:
    """Combine the two halves, until `count` lanes are left."""
    while (size := lanes.type.count) > count:
        halves = range(size // 2), range(size // 2, size)
        lanes = combine(*(_pick(builder, lanes, lanes, half) for half in halves))
    return lanes


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _all(number: float) -> Any:
    return _VECTOR([number] * LANES)


def _multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(first, second, flags=_FUSABLE), addend, flags=_FUSABLE)


def _shortened(series: list[float], reach: float, n_terms: int) -> list[float]:
    """Nearly the best polynomial of `n_terms` for a power series, within `reach` of zero."""
    powers = reach ** np.arange(len(series))
    dropped = chebyshev.poly2cheb(series * powers)
    dropped[:n_terms] = 0
    correction = chebyshev.cheb2poly(dropped)[:n_terms] / powers[:n_terms]
    return [float(term) for term in series[:n_terms] - correction]


def _polynomial(builder: Any, x: Any, series: list[float]) -> Any:
    """Lowest power first."""
    result = _all(series[-1])
    for term in series[-2::-1]:
        result = _multiply_add(builder, result, x, _all(term))
    return result


@_instruction(_LANES)
def load(builder: Any, array: _Memory, at: Any) -> Any:
    return builder.load(array.address(at, LANES), align=8)


@_instruction(types.none)
def store(builder: Any, array: _Memory, at: Any, lanes: Any) -> None:
    builder.store(lanes, array.address(at, LANES), align=8)


@_instruction(_LANES)
def spread(builder: Any, number: Any) -> Any:
    """A float in every lane."""
    lanes = builder.insert_element(_VECTOR(None), number, _INDEX(0))
    return _pick(builder, lanes, lanes, [0] * LANES)


@_instruction(_LANES)
def load_spread(builder: Any, array: _Memory, at: Any) -> Any:
    """One element in every lane."""
    number = builder.load(array.address(at, 1), align=8)
    return _pick(builder, number, number, [0] * LANES)


@_instruction(_LANES)
def where_positive(builder: Any, tested: Any, positive: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", tested, _all(0.0)), positive, otherwise)


@_instruction(_LANES)
def larger(builder: Any, first: Any, second: Any) -> Any:
    return _larger(builder, first, second)


@_instruction(types.float64)
def largest(builder: Any, lanes: Any) -> Any:
    folded = _fold(builder, lanes, lambda first, second: _larger(builder, first, second), 1)
    return builder.extract_element(folded, _INDEX(0))


@_instruction(types.float64)
def total(builder: Any, lanes: Any) -> Any:
    return builder.extract_element(_fold(builder, lanes, builder.fadd, 1), _INDEX(0))


@_instruction(types.none)
def store_totals(builder: Any, array: _Memory, at: Any, *four: Any) -> None:
    """The totals of four sets of lanes, side by side, for half the work of taking each alone."""

    def merge(first: Any, second: Any, *orders: list[int]) -> Any:
        return builder.fadd(*(_pick(builder, first, second, order) for order in orders))

    a, b, c, d = (_fold(builder, lanes, builder.fadd, 4) for lanes in four)
    pairs = [0, 4, 2, 6], [1, 5, 3, 7]
    totals = merge(merge(a, b, *pairs), merge(c, d, *pairs), [0, 1, 4, 5], [2, 3, 6, 7])
    builder.store(totals, array.address(at, 4), align=8)


@_instruction(_LANES)
def exp(builder: Any, x: Any) -> Any:
    """For x up to 0, as 2**k × exp(remainder). It stops at 1e-87, so no product underflows."""
    x = _larger(builder, x, _all(-200.0))
    rounded = _multiply_add(builder, x, _all(1 / _LN2), _all(_ROUNDER))
    remainder = _multiply_add(builder, builder.fsub(rounded, _all(_ROUNDER)), _all(-_LN2), x)
    series = _shortened([1 / math.factorial(power) for power in range(1, 16)], _LN2 / 2, 10)
    bits = builder.bitcast(_polynomial(builder, remainder, [1.0, *series]), _BITS)
    exponent = builder.shl(builder.bitcast(rounded, _BITS), _BITS([52] * LANES))
    return builder.bitcast(builder.add(bits, exponent), _VECTOR)


@_instruction(_LANES)
def log(builder: Any, x: Any) -> Any:
    """For x from 1, as k log 2 + 2 atanh((m - 1) / (m + 1)) with x = 2**k × m."""
    bits, width = builder.bitcast(x, _BITS), _BITS([52] * LANES)
    k = builder.lshr(builder.sub(bits, _BITS([_SQRT_HALF_BITS] * LANES)), width)
    m = builder.bitcast(builder.sub(bits, builder.shl(k, width)), _VECTOR)
    ratio = builder.fdiv(builder.fsub(m, _all(1.0)), builder.fadd(m, _all(1.0)))
    terms = [2 / power * (power % 2) for power in range(1, 24)]
    terms = _shortened(terms, 3 - math.sqrt(8), 14)[::2]
    series = _polynomial(builder, builder.fmul(ratio, ratio), terms)
    rounded = builder.bitcast(builder.or_(k, builder.bitcast(_all(_ROUNDER), _BITS)), _VECTOR)
    whole = builder.fmul(builder.fsub(rounded, _all(_ROUNDER)), _all(_LN2))
    return _multiply_add(builder, ratio, series, whole)
