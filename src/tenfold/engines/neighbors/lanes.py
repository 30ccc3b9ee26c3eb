"""`WIDTH` single-precision numbers as one value, for use inside kernels.

A loop that Numba vectorises keeps its running sums in memory, and cannot turn comparisons into
bits. These stay in registers. LLVM fits them to whatever vector instructions the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 64
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FLAT = types.float32[::1]
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    """The type of such a value."""


_LANES = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _operation(result: Any, *arguments: Any) -> Callable[[Any], Any]:
    """Make a function for kernels from one that emits its code. An array is flat and float32."""

    def decorate(emit: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data if kind == _FLAT else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *values)

        typed = result(*arguments), generate
        typers = [lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed]
        return intrinsic(typers[len(arguments) - 1])

    return decorate


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **options)


def _address(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, WIDTH)(None))


spread = _operation(_LANES, types.float32)(_spread)


@_operation(_LANES, _FLAT, types.intp)
def load(builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_address(builder, data, at), align=4)


@_operation(types.none, _FLAT, types.intp, _LANES)
def store(builder: Any, data: Any, at: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(builder, data, at), align=4)
    return cgutils.voidptr_t(None)


@_operation(_LANES, _LANES, _LANES, _LANES)
def multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", _VECTOR, first, second, addend)


@_operation(_LANES, _LANES, _LANES, _LANES)
def clamp(builder: Any, lanes: Any, low: Any, high: Any) -> Any:
    lanes = builder.select(builder.fcmp_ordered(">", lanes, low), lanes, low)
    return builder.select(builder.fcmp_ordered("<", lanes, high), lanes, high)


@_operation(types.float32, _LANES)
def smallest(builder: Any, lanes: Any) -> Any:
    name = f"llvm.vector.reduce.fmin.v{WIDTH}f32"
    return _call(builder, name, ir.FloatType(), lanes, fastmath=("nnan", "nsz"))


@_operation(types.int64, _LANES, types.float32)
def at_most(builder: Any, lanes: Any, bound: Any) -> Any:
    """A bit for each lane."""
    flags = builder.fcmp_ordered("<=", lanes, _spread(builder, bound))
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), _INT64)


@_operation(types.int64, types.int64)
def first_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))
