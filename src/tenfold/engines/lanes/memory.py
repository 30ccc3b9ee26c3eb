"""Where lanes come from and go to. Arrays are C-ordered, and indexed as if flat."""

from typing import Any

from numba import config, types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed

from tenfold.engines.lanes.operation import operation
from tenfold.engines.lanes.value import INDEX, LanesType, Style, Value


class Source:
    """The operations that must be told a `Style`. Lanes carry it on to all the others."""

    def __init__(self, width: int, *, fuses: bool = True, is_compact: bool = False) -> None:
        style = Style(width, fuses, is_compact)

        def lanes_of(array: Any, *_: Any) -> LanesType:
            return LanesType(array.dtype, style)

        @operation(lambda number: LanesType(number, style), style)
        def spread(number: Value) -> Value:
            """A number in every lane."""
            return number

        @operation(lanes_of, style)
        def zeros_like(array: Value) -> Value:
            return array.constant(0, lanes_of(array.kind))

        @operation(lanes_of, style)
        def load(array: Value, at: Value) -> Value:
            return array.read(at, lanes_of(array.kind))

        @operation(lanes_of, style)
        def load_spread(array: Value, at: Value) -> Value:
            """One element in every lane, with no test for a negative index."""
            address = array.address(at.to(types.intp).code)
            return array.new(array.builder.load(address), array.kind.dtype)

        @operation(lanes_of, style)
        def gather(array: Value, offset: Value, indices: Value, at: Value) -> Value:
            """`array[offset + indices[at + lane]]`."""
            builder, zeros = array.builder, array.constant(0, lanes_of(array.kind))
            start, first, code = offset.to(types.intp).code, at.to(types.intp).code, zeros.code
            for lane in range(width):
                index = builder.load(indices.address(builder.add(first, first.type(lane))))
                address = array.address(builder.add(start, builder.sext(index, start.type)))
                code = builder.insert_element(code, builder.load(address), INDEX(lane))
            return zeros.new(code)

        @operation(lambda array, at, lanes: types.none, style)
        def store(array: Value, at: Value, lanes: Value) -> None:
            array.write(at, lanes.to(lanes_of(array.kind)))

        @operation(_with_addresses, style)
        def unchecked(arrays: Value) -> Value:
            """A named tuple with its flat arrays as addresses, unless Numba is checking indices.

            In short loops, counting references to arrays would cost more than the work.
            """
            context, builder, result = arrays.context, arrays.builder, _with_addresses(arrays.kind)
            fields = cgutils.unpack_tuple(builder, arrays.code)
            for at, kind in enumerate(arrays.kind):
                if kind != result[at]:
                    fields[at] = context.make_array(kind)(context, builder, fields[at]).data
            made = context.make_tuple(builder, result, fields)
            return arrays.new(impl_ret_borrowed(context, builder, result, made), result)

        self.spread, self.zeros_like = spread, zeros_like
        self.load, self.load_spread, self.gather = load, load_spread, gather
        self.store, self.unchecked = store, unchecked


def _with_addresses(arrays: Any) -> Any:
    if vars(config)["BOUNDSCHECK"]:
        return arrays
    kinds = [types.CPointer(one.dtype) if isinstance(one, types.Array) else one for one in arrays]
    return types.BaseTuple.from_types(kinds, arrays.instance_class)
