"""Operations across lanes: reductions, reordering, and a bit for each lane."""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tenfold.engines.lanes.operation import Operation, among, operation
from tenfold.engines.lanes.value import INDEX, Value

_Combine = Callable[[Value, Value], Value]


def _fold(lanes: Value, combine: _Combine, width: int) -> Value:
    """Combine the two halves, until `width` lanes are left."""
    while (size := lanes.kind.width) > width:
        lanes = combine(lanes.pick(range(size // 2)), lanes.pick(range(size // 2, size)))
    return lanes


def _add(first: Value, second: Value) -> Value:
    """Never fused with the products that the lanes came from."""
    add = first.builder.add if first.kind.is_whole else first.builder.fadd
    return first.new(add(first.code, second.code))


def _reduction(combine: _Combine) -> Operation:
    @operation(lambda lanes: types.int64 if lanes.is_whole else types.float64)
    def reduce(lanes: Value) -> Value:
        code = lanes.builder.extract_element(_fold(lanes, combine, 1).code, INDEX(0))
        return lanes.new(code, lanes.kind.element)

    return reduce


smallest, largest, total = _reduction(Value.smaller), _reduction(Value.larger), _reduction(_add)


@operation(lambda array, at, a, b, c, d: types.none)
def store_totals(array: Value, at: Value, *four: Value) -> None:
    """The totals of four sets of lanes, side by side, for half the work of taking each alone."""

    def merge(first: Value, second: Value, *orders: list[int]) -> Value:
        return _add(*(first.pick(order, second) for order in orders))

    a, b, c, d = (_fold(lanes, _add, 4) for lanes in four)
    pairs = [0, 4, 2, 6], [1, 5, 3, 7]
    array.write(at, merge(merge(a, b, *pairs), merge(c, d, *pairs), [0, 1, 4, 5], [2, 3, 6, 7]))


@operation(among)
def running_sum(lanes: Value, before: Value) -> Value:
    """Each lane plus all lanes below it, carrying on from the last lane of `before`."""
    width, gap = lanes.kind.width, 1
    while gap < width:
        lanes += lanes.pick([width] * gap + list(range(width - gap)), lanes.alike(0))
        gap *= 2
    return lanes + before.pick([width - 1] * width)


@operation(lambda lanes, picks: lanes)
def permute(lanes: Value, picks: Value) -> Value:
    """`lanes[picks[lane]]`."""
    builder, code = lanes.builder, lanes.alike(0).code
    for lane in map(INDEX, range(lanes.kind.width)):
        picked = builder.extract_element(lanes.code, builder.extract_element(picks.code, lane))
        code = builder.insert_element(code, picked, lane)
    return lanes.new(code)


@operation(lambda lanes, limit: types.int64)
def bits_at_most(lanes: Value, limit: Value) -> Value:
    """A bit for each lane that is at most `limit`."""
    bits = lanes.builder.bitcast(lanes.compare("<=", limit), ir.IntType(lanes.kind.width))
    return lanes.new(lanes.builder.zext(bits, ir.IntType(64)), types.int64)


@operation(lambda bits: types.int64)
def lowest_bit(bits: Value) -> Value:
    """Its place. Some bit must be set."""
    return bits.new(bits.builder.cttz(bits.code, cgutils.true_bit))


@operation(lambda bits: types.int64)
def count_bits(bits: Value) -> Value:
    return bits.new(bits.builder.ctpop(bits.code))
