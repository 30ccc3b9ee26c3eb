"""Numbers as people write them: with either decimal mark, thousands, a currency or a percent."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from itertools import islice

from tenfold.core.errors import InputError

_MOST_ASKED = 20_000
_SPACES = " \u00a0\u202f'\u2019"
_SYMBOL = re.compile(r"\s?[$€£¥₹%]\s?")
_MEASUREMENT = re.compile(r"[A-Z]{3} -?[\d.,]+|[<>~-]? ?[\d.,]+ ?(?:[^\W\d_]|[°/*]){0,6}")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    group = f"[{thousands}{_SPACES}]"
    # In India, all groups but the last have two digits.
    indian = f"[{thousands}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{indian}\d\d)+{indian}\d{{3}})"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d{{1,3}})?"
    return re.compile(rf"[-+−]?(?:{digits}|inf(?:inity)?)|\({digits}\)", re.IGNORECASE | re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_number(text: str, marks: str = ".,") -> bool:
    """With any of these decimal marks."""
    bare = _SYMBOL.sub("", text, count=1)
    return any(_NUMBER[mark].fullmatch(bare) for mark in marks)


def is_measurement(text: str) -> bool:
    """Such as 86 kg, or <0.5."""
    return is_number(text) or bool(_MEASUREMENT.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most numbers need; None if none tells, as 1,234 does not."""
    marked = (cell.strip() for cell in cells if "." in cell or "," in cell)
    lead = sum(is_number(cell, ".") - is_number(cell, ",") for cell in islice(marked, _MOST_ASKED))
    return "." if lead > 0 else "," if lead < 0 else None


def refuse_unclear(cells: Iterable[str], mark: str, where: str) -> None:
    for cell in map(str.strip, cells):
        if mark in cell and is_number(cell, ".") and is_number(cell, ","):
            raise InputError(
                f"In {where}, the {mark!r} in {cell!r} may mark decimals or thousands; "
                "give the decimal mark with --decimal , or --decimal ."
            )


def to_numbers(texts: Collection[str], decimal: str | None, where: str) -> list[float] | None:
    """None unless each is a number, with one currency at most, and all or none are percentages."""
    if not all(map(is_number, texts)):
        return None
    mark = decimal or decimal_mark(texts)
    if mark is None:
        refuse_unclear(texts, ",", where)
    mark = mark or "."
    symbols = {"".join(_SYMBOL.findall(text)).strip(): text for text in texts}
    units = symbols.keys() if "%" in symbols else symbols.keys() - {""}
    if len(units) > 1:
        first, second, *_ = (symbols[unit] for unit in sorted(units))
        raise InputError(f"In {where}, {first!r} and {second!r} have different units; use one.")
    if (odd := next((text for text in texts if not is_number(text, mark)), None)) is not None:
        raise InputError(
            f"In {where}, {odd!r} does not have {mark!r} as its decimal mark, as other numbers "
            "do; correct it, or give the mark with --decimal."
        )
    # Accountants put a negative number in brackets.
    plain = str.maketrans(f"{mark}−(", ".--", _SPACES + ")" + ".,".replace(mark, ""))
    digits = (_SYMBOL.sub("", text).translate(plain) for text in texts)
    return [float(Decimal(text).scaleb(-2) if "%" in symbols else text) for text in digits]
