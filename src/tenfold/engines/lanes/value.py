"""The type of lanes, and the values from which an operation's instructions are written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

INDEX = ir.IntType(32)


class Style(NamedTuple):
    """`fuses` lets a product and a sum round as one.

    `is_compact` suits short loops, which unrolling would only slow, and the compiler too.
    """

    width: int
    fuses: bool
    is_compact: bool


class LanesType(types.Type):
    def __init__(self, element: Any, style: Style) -> None:
        self.element, self.style, self.width = element, style, style.width
        self.is_whole = isinstance(element, types.Integer)
        super().__init__(f"Lanes({element}, {', '.join(map(str, style))})")

    def of(self, element: Any) -> "LanesType":
        return LanesType(element, self.style)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def _operator(for_whole: str, for_real: str = "") -> Callable[["Value", "Operand"], "Value"]:
    def write(first: "Value", second: "Operand") -> "Value":
        codes = first.code, first.alike(second).code
        if first.kind.is_whole:
            return first.new(getattr(first.builder, for_whole)(*codes))
        flags = ["contract"] if first.kind.style.fuses else []
        return first.new(getattr(first.builder, for_real)(*codes, flags=flags))

    return write


@dataclass(frozen=True)
class Value:
    """Lanes, a number or an array in a kernel being compiled. `kind` is Numba's, `code` LLVM's."""

    context: Any
    builder: Any
    kind: Any
    code: Any

    __add__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __truediv__ = _operator("sdiv", "fdiv")
    __rshift__ = _operator("ashr")
    __lshift__ = _operator("shl")
    __and__ = _operator("and_")
    __xor__ = _operator("xor")

    def new(self, code: Any, kind: Any = None) -> "Value":
        return Value(self.context, self.builder, self.kind if kind is None else kind, code)

    def constant(self, number: float, kind: LanesType) -> "Value":
        return self.new(self.context.get_value_type(kind)([number] * kind.width), kind)

    def alike(self, other: "Operand") -> "Value":
        """`other` as lanes of this type."""
        return other.to(self.kind) if isinstance(other, Value) else self.constant(other, self.kind)

    def to(self, kind: Any) -> "Value":
        """A number as another or in every lane, or lanes as real ones of some precision."""
        builder = self.builder
        if kind == self.kind:
            return self
        if not isinstance(kind, LanesType):
            return self.new(self.context.cast(builder, self.code, self.kind, kind), kind)
        vector = self.context.get_value_type(kind)
        if not isinstance(self.kind, LanesType):
            alone = builder.insert_element(vector(None), self.to(kind.element).code, INDEX(0))
            return self.new(alone, kind).pick([0] * kind.width)
        if self.kind.is_whole:
            return self.new(builder.sitofp(self.code, vector), kind)
        resize = builder.fptrunc if kind.element == types.float32 else builder.fpext
        return self.new(resize(self.code, vector), kind)

    def view(self, element: Any) -> "Value":
        """The same bits as lanes of another type."""
        kind = self.kind.of(element)
        return self.new(self.builder.bitcast(self.code, self.context.get_value_type(kind)), kind)

    def pick(self, lanes: Iterable[int], more: "Value | None" = None) -> "Value":
        """Some of these lanes, and of `more`, whose numbers follow on."""
        chosen = list(lanes)
        order = ir.VectorType(INDEX, len(chosen))(chosen)
        code = self.builder.shuffle_vector(self.code, (more or self).code, order)
        kind = LanesType(self.kind.element, self.kind.style._replace(width=len(chosen)))
        return self.new(code, kind)

    def compare(self, how: str, other: "Operand") -> Any:
        """A flag for each lane. Nothing holds of NaN."""
        compare = self.builder.icmp_signed if self.kind.is_whole else self.builder.fcmp_ordered
        return compare(how, self.code, self.alike(other).code)

    def where(self, flags: Any, otherwise: "Value") -> "Value":
        return self.new(self.builder.select(flags, self.code, otherwise.code))

    def smaller(self, other: "Operand") -> "Value":
        return self.where(self.compare("<", other), self.alike(other))

    def larger(self, other: "Operand") -> "Value":
        return self.where(self.compare(">", other), self.alike(other))

    def address(self, at: Any, count: int = 1) -> Any:
        """Of `count` elements of this array, taken as flat."""
        context, builder, start = self.context, self.builder, self.code
        if isinstance(self.kind, types.Array):
            if self.kind.layout != "C":
                raise TypeError(f"lanes cannot be read from {self.kind}")
            array = context.make_array(self.kind)(context, builder, start)
            if context.enable_boundscheck:
                for end in (at, builder.add(at, at.type(count - 1))):
                    cgutils.do_boundscheck(context, builder, end, array.nitems)
            start = array.data
        return builder.gep(start, [at])

    def read(self, at: "Value", kind: LanesType) -> "Value":
        code = self.builder.load(self._lanes_at(at, kind), align=kind.element.bitwidth // 8)
        return self.new(code, kind)

    def write(self, at: "Value", lanes: "Value") -> None:
        kind = lanes.kind.of(self.kind.dtype)
        address = self._lanes_at(at, kind)
        self.builder.store(lanes.to(kind).code, address, align=kind.element.bitwidth // 8)

    def _lanes_at(self, at: "Value", kind: LanesType) -> Any:
        first = self.address(at.to(types.intp).code, kind.width)
        return self.builder.bitcast(first, self.context.get_value_type(kind).as_pointer())


Operand = Value | float
