"""A short vector that stays in registers.

Numba vectorises only innermost loops, so a sum over columns for many rows would go through memory
at every column. These operations are plain LLVM, which splits them to suit the processor.
"""

import math
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 32


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes.dtype))


register_model(Lanes)(_Model)


def _vector(dtype: Any) -> Any:
    return ir.VectorType(ir.FloatType() if dtype == types.float32 else ir.DoubleType(), WIDTH)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _vector(kind.dtype).as_pointer())


def _cast(builder: Any, value: Any, dtype: Any) -> Any:
    if value.type == _vector(dtype):
        return value
    return (builder.fptrunc if dtype == types.float32 else builder.fpext)(value, _vector(dtype))


def _fused(builder: Any, *terms: Any) -> Any:
    kind = terms[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fmuladd.{suffix}"
    )
    return builder.call(function, terms)


def _load(_: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, *given), align=4)

    return Lanes(array.dtype)(array, types.intp), build


def _store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        address = _address(context, builder, array, *given[:2])
        builder.store(_cast(builder, given[2], array.dtype), address, align=4)

    return types.void(array, types.intp, lanes), build


def _repeat(_: Any, value: Any, like: Any) -> Any:
    """`value` in every lane, in the precision of `like`."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        blank, zero = _vector(like.dtype)(ir.Undefined), ir.IntType(32)(0)
        first = builder.insert_element(blank, given[0], zero)
        return builder.shuffle_vector(first, blank, ir.VectorType(zero.type, WIDTH)(None))

    return Lanes(like.dtype)(like.dtype, like), build


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, which rounds alike for lanes and for single numbers."""
    return c(c, c, c), lambda context, builder, _, given: _fused(builder, *given)


def _through_single(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return _cast(builder, _cast(builder, given[0], types.float32), lanes.dtype)

    return lanes(lanes), build


def _exp2(_: Any, lanes: Any) -> Any:
    """2**x as 2**k × 2**remainder. Results below 2**-80 are not resolved."""
    n_bits = lanes.dtype.bitwidth
    # Each series is cut where its next term is within the format's rounding.
    n_fraction_bits, degree = (23, 6) if n_bits == 32 else (52, 12)
    floats, integers = _vector(lanes.dtype), ir.VectorType(ir.IntType(n_bits), WIDTH)

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        least, rounder = floats([-80.0] * WIDTH), floats([1.5 * 2**n_fraction_bits] * WIDTH)
        x = builder.select(builder.fcmp_ordered(">", given[0], least), given[0], least)
        # This sum has no room for a fraction, so its lowest bits are k.
        rounded = builder.fadd(x, rounder)
        remainder = builder.fsub(x, builder.fsub(rounded, rounder))
        series, *terms = (
            floats([math.log(2) ** power / math.factorial(power)] * WIDTH)
            for power in range(degree, -1, -1)
        )
        for term in terms:
            series = _fused(builder, series, remainder, term)
        k = builder.shl(builder.bitcast(rounded, integers), integers([n_fraction_bits] * WIDTH))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), k), floats)

    return lanes(lanes), build


def _arithmetic(instruction: str) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, _, given: getattr(builder, instruction)(*given)

    return intrinsic(typed)


add, subtract, multiply = _arithmetic("fadd"), _arithmetic("fsub"), _arithmetic("fmul")
load, store, repeat = intrinsic(_load), intrinsic(_store), intrinsic(_repeat)
multiply_add = intrinsic(_multiply_add)
through_single, exp2 = intrinsic(_through_single), intrinsic(_exp2)
