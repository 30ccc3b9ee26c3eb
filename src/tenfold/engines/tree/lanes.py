"""Eight numbers at a time, and arrays as bare addresses, for use inside kernels.

Most nodes have a handful of rows. Loops that short are never vectorised by the compiler, and
counting references to their arrays would cost more than the work. `Lanes` take + - * / >> << & and
^, with one another or with a number.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import config, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

from tenfold.engines.jit import Function

WIDTH = 8
Lanes: TypeAlias = Any
_INDEX = ir.IntType(32)
_SINGLES = ir.FloatType(), _INDEX
_SQRT_HALF_BITS = 0x3F3504F3
_ATANH_SERIES = [2 / math.log(2) / power for power in (7, 5, 3, 1)]


def step(function: Function) -> Function:
    """A part of a kernel, rounded as written. It has no entry from Python, so may take lanes."""
    options = {"forceinline": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, register_jitable(fastmath=False, **options)(function))


class _LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        self.is_whole = isinstance(element, types.Integer)
        super().__init__(f"Lanes({element})")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


register_model(_LanesType)(_LanesModel)


class _Call:
    """One use of an operation, as its instructions are written."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type
        # Unrolling and vectorising these short loops again would only slow them, and the compiler.
        builder.function.attributes.add("optsize")

    def zeros(self, kind: _LanesType) -> Any:
        return ir.Constant(self.context.get_value_type(kind), None)

    def shuffle(self, first: Any, second: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INDEX, WIDTH)(picks))

    def number(self, which: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[which], self.kinds[which], kind)

    def lanes(self, which: int, kind: _LanesType) -> Any:
        """An argument, repeated in every lane if it is a number."""
        if isinstance(self.kinds[which], _LanesType):
            return self.values[which]
        number = self.number(which, kind.element)
        alone = self.builder.insert_element(self.zeros(kind), number, _INDEX(0))
        return self.shuffle(alone, alone, [0] * WIDTH)

    def address(self, which: int, at: Any, width: int) -> Any:
        start, kind = self.values[which], self.kinds[which]
        if isinstance(kind, types.Array):
            array = self.context.make_array(kind)(self.context, self.builder, start)
            for end in (at, self.builder.add(at, at.type(width - 1))):
                cgutils.do_boundscheck(self.context, self.builder, end, array.nitems)
            start = array.data
        return self.builder.gep(start, [at])

    def lanes_address(self) -> Any:
        """Of the lanes that the first two arguments, an array and an index, point to."""
        lanes = self.context.get_value_type(_LanesType(self.kinds[0].dtype))
        first = self.address(0, self.number(1, types.intp), WIDTH)
        return self.builder.bitcast(first, lanes.as_pointer())

    def compare(self, how: str, kind: _LanesType, first: Any, second: Any) -> Any:
        compare = self.builder.icmp_signed if kind.is_whole else self.builder.fcmp_ordered
        return compare(how, first, second)

    def smaller(self, kind: _LanesType, first: Any, second: Any) -> Any:
        return self.builder.select(self.compare("<", kind, first, second), first, second)

    def larger(self, kind: _LanesType, first: Any, second: Any) -> Any:
        return self.builder.select(self.compare(">", kind, first, second), first, second)

    def add(self, kind: _LanesType, first: Any, second: Any) -> Any:
        return (self.builder.add if kind.is_whole else self.builder.fadd)(first, second)


def _typed(result: Any, kinds: tuple[Any, ...], write: Callable[[_Call], Any]) -> Any:
    return result(*kinds), lambda *parts: write(_Call(*parts))


def _operation(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(function))


def _among(*kinds: Any) -> Any:
    """The one type of lanes among these types, if there is just one."""
    found = {kind for kind in kinds if isinstance(kind, _LanesType)}
    return found.pop() if len(found) == 1 else None


def _define(symbol: Any, for_whole: str, for_real: str) -> None:
    def write(*parts: Any) -> Any:
        call = _Call(*parts)
        instruction = getattr(call.builder, for_whole if call.result.is_whole else for_real)
        return instruction(call.lanes(0, call.result), call.lanes(1, call.result))

    type_callable(symbol)(lambda _: lambda first, second: _among(first, second))
    for pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *pair)(write)


_define(operator.add, "add", "fadd")
_define(operator.iadd, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "", "fdiv")
_define(operator.rshift, "ashr", "")
_define(operator.lshift, "shl", "")
_define(operator.and_, "and_", "")
_define(operator.xor, "xor", "")


@_operation
def unchecked(_: Any, arrays: Any) -> Any:
    """A named tuple with its flat arrays as addresses, unless Numba is checking indices."""
    kinds = [
        types.CPointer(kind.dtype)
        if isinstance(kind, types.Array) and not vars(config)["BOUNDSCHECK"]
        else kind
        for kind in arrays
    ]

    def write(call: _Call) -> Any:
        context, builder = call.context, call.builder
        fields = cgutils.unpack_tuple(builder, call.values[0])
        for at, kind in enumerate(arrays):
            if kind != kinds[at]:
                fields[at] = context.make_array(kind)(context, builder, fields[at]).data
        made = context.make_tuple(builder, call.result, fields)
        return impl_ret_borrowed(context, builder, call.result, made)

    return _typed(types.BaseTuple.from_types(kinds, arrays.instance_class), (arrays,), write)


@_operation
def zeros_like(_: Any, array: Any) -> Any:
    return _typed(_LanesType(array.dtype), (array,), lambda call: call.zeros(call.result))


@_operation
def load(_: Any, array: Any, at: Any) -> Any:
    def write(call: _Call) -> Any:
        return call.builder.load(call.lanes_address(), align=1)

    return _typed(_LanesType(array.dtype), (array, at), write)


@_operation
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def write(call: _Call) -> Any:
        call.builder.store(call.lanes(2, _LanesType(array.dtype)), call.lanes_address(), align=1)
        return call.context.get_dummy_value()

    return _typed(types.none, (array, at, lanes), write)


@_operation
def gather(_: Any, array: Any, offset: Any, indices: Any, at: Any) -> Any:
    """`array[offset + indices[at + lane]]`."""

    def write(call: _Call) -> Any:
        builder, lanes = call.builder, call.zeros(call.result)
        start, first = call.number(1, types.intp), call.number(3, types.intp)
        for lane in range(WIDTH):
            index = builder.load(call.address(2, builder.add(first, first.type(lane)), 1))
            address = call.address(0, builder.add(start, builder.sext(index, start.type)), 1)
            lanes = builder.insert_element(lanes, builder.load(address), _INDEX(lane))
        return lanes

    return _typed(_LanesType(array.dtype), (array, offset, indices, at), write)


@_operation
def real(_: Any, lanes: Any) -> Any:
    """Whole numbers in single precision; others as they are."""
    if not lanes.is_whole:
        return _typed(lanes, (lanes,), lambda call: call.values[0])

    def write(call: _Call) -> Any:
        return call.builder.sitofp(call.values[0], call.zeros(call.result).type)

    return _typed(_LanesType(types.float32), (lanes,), write)


@_operation
def log2(_: Any, lanes: Any) -> Any:
    """To single precision, from the exponent and a series in the rest. It is finite even at 0."""

    def write(call: _Call) -> Any:
        builder, reals, wholes = call.builder, *(ir.VectorType(one, WIDTH) for one in _SINGLES)
        is_single, values = lanes.element == types.float32, call.values[0]
        bits = builder.bitcast(values if is_single else builder.fptrunc(values, reals), wholes)
        exponent = builder.ashr(builder.sub(bits, wholes(_SQRT_HALF_BITS)), wholes(23))
        rest = builder.bitcast(builder.sub(bits, builder.shl(exponent, wholes(23))), reals)
        ratio = builder.fdiv(builder.fsub(rest, reals(1)), builder.fadd(rest, reals(1)))
        square, series = builder.fmul(ratio, ratio), reals(_ATANH_SERIES[0])
        for term in _ATANH_SERIES[1:]:
            series = builder.fadd(builder.fmul(series, square), reals(term))
        result = builder.fadd(builder.sitofp(exponent, reals), builder.fmul(ratio, series))
        return result if is_single else builder.fpext(result, values.type)

    return _typed(lanes, (lanes,), write)


@_operation
def if_at_most(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    compared = _among(first, second)

    def write(call: _Call) -> Any:
        holds = call.compare("<=", compared, call.lanes(0, compared), call.lanes(1, compared))
        return call.builder.select(holds, call.lanes(2, call.result), call.lanes(3, call.result))

    return _typed(_among(then, otherwise), (first, second, then, otherwise), write)


@_operation
def bits_at_most(_: Any, lanes: Any, limit: Any) -> Any:
    """A bit for each lane that is at most `limit`."""

    def write(call: _Call) -> Any:
        holds = call.compare("<=", lanes, call.values[0], call.lanes(1, lanes))
        return call.builder.zext(call.builder.bitcast(holds, ir.IntType(WIDTH)), ir.IntType(64))

    return _typed(types.int64, (lanes, limit), write)


@_operation
def lowest_bit(_: Any, bits: Any) -> Any:
    def write(call: _Call) -> Any:
        return call.builder.cttz(call.number(0, types.int64), cgutils.true_bit)

    return _typed(types.int64, (bits,), write)


@_operation
def count_bits(_: Any, bits: Any) -> Any:
    return _typed(types.int64, (bits,), lambda call: call.builder.ctpop(call.values[0]))


@_operation
def permute(_: Any, lanes: Any, picks: Any) -> Any:
    def write(call: _Call) -> Any:
        builder, result = call.builder, call.zeros(lanes)
        for lane in map(_INDEX, range(WIDTH)):
            picked = builder.extract_element(
                call.values[0], builder.extract_element(call.values[1], lane)
            )
            result = builder.insert_element(result, picked, lane)
        return result

    return _typed(lanes, (lanes, picks), write)


@_operation
def running_sum(_: Any, lanes: Any, before: Any) -> Any:
    """Each lane plus all lanes below it, carrying on from the last lane of `before`."""

    def write(call: _Call) -> Any:
        sums = call.values[0]
        for gap in (1, 2, 4):
            picks = [lane - gap if lane >= gap else WIDTH for lane in range(WIDTH)]
            sums = call.add(lanes, sums, call.shuffle(sums, call.zeros(lanes), picks))
        return call.add(
            lanes, sums, call.shuffle(call.values[1], call.values[1], [WIDTH - 1] * WIDTH)
        )

    return _typed(lanes, (lanes, before), write)


def _reduction(combine: Callable[[_Call, _LanesType, Any, Any], Any]) -> Callable[..., Any]:
    def of_all(_: Any, lanes: Any) -> Any:
        def write(call: _Call) -> Any:
            merged = call.values[0]
            for gap in (4, 2, 1):
                others = call.shuffle(merged, merged, [lane ^ gap for lane in range(WIDTH)])
                merged = combine(call, lanes, merged, others)
            first = call.builder.extract_element(merged, _INDEX(0))
            return call.context.cast(call.builder, first, lanes.element, call.result)

        return _typed(types.int64 if lanes.is_whole else types.float64, (lanes,), write)

    return _operation(of_all)


def _by_lane(combine: Callable[[_Call, _LanesType, Any, Any], Any]) -> Callable[..., Any]:
    def of_two(_: Any, first: Any, second: Any) -> Any:
        kind = _among(first, second)

        def write(call: _Call) -> Any:
            return combine(call, kind, call.lanes(0, kind), call.lanes(1, kind))

        return _typed(kind, (first, second), write)

    return _operation(of_two)


smaller, smallest = _by_lane(_Call.smaller), _reduction(_Call.smaller)
larger, largest = _by_lane(_Call.larger), _reduction(_Call.larger)
total = _reduction(_Call.add)
