"""Make a function that kernels can call from one that writes its instructions."""

from collections.abc import Callable
from itertools import count
from typing import Any

from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

from tenfold.engines.lanes.value import LanesType, Style, Value

Operation = Callable[..., Any]
_SERIALS = count()


def operation(result: Operation, style: Style | None = None) -> Callable[[Operation], Operation]:
    """`result` maps the arguments' types to the result's, or to None if they do not suit.

    The function is given a `Value` for each argument, and the one that it returns is converted to
    the result's type. `style` is for an operation that may be given no lanes.
    """

    def register(write: Operation) -> Operation:
        key = f"lanes.{write.__name__}.{next(_SERIALS)}"
        infer_global(write, typing_key=key)(typing(result))
        lower_builtin(key, types.VarArg(types.Any))(lowering(write, style))
        return write

    return register


def typing(result: Operation) -> type:
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            kind = result(*kinds)
            return None if kind is None else signature(kind, *kinds)

    return Typing


def lowering(write: Operation, style: Style | None = None) -> Operation:
    def lower(context: Any, builder: Any, call: Any, codes: Any) -> Any:
        styles = [style, *(kind.style for kind in call.args if isinstance(kind, LanesType))]
        if any(one and one.is_compact for one in styles):
            builder.function.attributes.add("optsize")
        made = write(*(Value(context, builder, *one) for one in zip(call.args, codes, strict=True)))
        return context.get_dummy_value() if made is None else made.to(call.return_type).code

    return lower


def among(*kinds: Any) -> Any:
    """The one type of lanes among these types, if there is just one."""
    found = {kind for kind in kinds if isinstance(kind, LanesType)}
    return found.pop() if len(found) == 1 else None


def as_lanes(*values: Value) -> list[Value]:
    kind = among(*(value.kind for value in values))
    return [value.to(kind) for value in values]
