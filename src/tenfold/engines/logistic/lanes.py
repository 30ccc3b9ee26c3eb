"""Eight numbers that a kernel holds in vector registers.

Numba vectorises only long loops, and a table's rows and a model's classes are short. LLVM maps
these instructions to whatever registers the processor has. Arrays are C-ordered float64, indexed as
if flat.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)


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
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second)


@_instruction(_LANES)
def multiply(builder: Any, first: Any, second: Any) -> Any:
    return builder.fmul(first, second)


@_instruction(_LANES)
def add_product(builder: Any, start: Any, first: Any, second: Any) -> Any:
    fusable = ["contract"]
    return builder.fadd(start, builder.fmul(first, second, flags=fusable), flags=fusable)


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
