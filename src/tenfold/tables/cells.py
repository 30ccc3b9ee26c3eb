"""A column of text as people type it, made into numbers or tidy categories."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tenfold.core.errors import InputError

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "?")
# These can be real categories, so they count as missing only among numbers.
_MISSING_NUMBER = {"-", "--", "–", ".", "none", "missing", "na", *map(str.lower, MISSING)}
_SPACES = " \u00a0\u202f'"
_WITH_UNIT = re.compile(r"[-+(]?(?:[$€£¥] ?-?[\d.,\s]+|[\d.,\s]+ ?[%$€£¥])\)?")
_MEASUREMENT = re.compile(r"[A-Z]{3} -?[\d.,]+|[<>-]?[\d.,]+ ?[^\W\d_]{0,6}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}[-/. ](?:\d\d?|{_MONTH})[-/. ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
    r"|(?:19|20)\d\d-(?:0\d|1[012]))(?:[ T].*)?",
    re.IGNORECASE,
)
# A column with at least this share of numbers was meant to hold nothing else.
_MOSTLY = 0.8
_MANY_VALUES = 20


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return re.compile(rf"[-+−]?(?:{digits}|inf(?:inity)?)", re.IGNORECASE | re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most numbers need; None if none tells, as 1,234 does not."""
    lead = 0
    for cell in map(str.strip, cells):
        if "." in cell or "," in cell:
            lead += bool(_NUMBER["."].fullmatch(cell)) - bool(_NUMBER[","].fullmatch(cell))
    return "." if lead > 0 else "," if lead < 0 else None


def refuse_unclear(cells: Iterable[str], mark: str, where: str) -> None:
    for cell in map(str.strip, cells):
        if mark in cell and all(pattern.fullmatch(cell) for pattern in _NUMBER.values()):
            raise InputError(
                f"In {where}, the {mark!r} in {cell!r} may mark decimals or thousands; "
                "give the decimal mark with --decimal , or --decimal ."
            )


def typed(column: pd.Series, decimal: str | None, missing: Sequence[str]) -> pd.Series:
    """Numbers if the column holds them, and else text. A column of numbers never becomes text."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = as_text(column, missing)
    counts = text.value_counts()
    counts = counts[[str(value).lower() not in _MISSING_NUMBER for value in counts.index]]
    values = [str(value) for value in counts.index]
    mark = decimal or decimal_mark(values)
    is_number = np.array(
        [bool(_NUMBER[mark or "."].fullmatch(value)) for value in values], dtype=bool
    )
    if is_number.all() and values:
        if mark is None:
            refuse_unclear(values, ",", f"column {column.name!r}")
        return text.map({value: _to_number(value, mark or ".") for value in values}).astype(float)

    if holds_dates(text):
        return text
    looks_numeric = [
        any(pattern.fullmatch(value) for pattern in (*_NUMBER.values(), _WITH_UNIT))
        for value in values
    ]
    # Codes such as 3A or 36 months are few; measurements have many values.
    measured = counts[
        is_number | np.array([bool(_MEASUREMENT.fullmatch(value)) for value in values], dtype=bool)
    ]
    if counts[looks_numeric].sum() > _MOSTLY * counts.sum() or (
        len(measured) > _MANY_VALUES and 2 * measured.sum() > counts.sum()
    ):
        raise InputError(
            f"Column {column.name!r} holds numbers but also {values[is_number.argmin()]!r}; "
            "correct that, mark it missing with --na, or list the column in --categorical."
        )
    return one_spelling(text)


def as_text(column: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Each cell's text without spaces around it; NaN where it is missing."""
    distinct = column.dropna().unique()
    texts = (f"{v:.15g}" if isinstance(v, float) else str(v).strip() for v in distinct)
    kept = {
        v: text for v, text in zip(distinct, texts, strict=True) if text not in (*MISSING, *missing)
    }
    return column.map(kept).astype(object)


def holds_dates(column: pd.Series) -> bool:
    return column.dtype == object and all(map(_DATE.fullmatch, column.dropna().unique()))


def _to_number(text: str, decimal: str) -> float:
    separators = _SPACES + ("," if decimal == "." else ".")
    return float(text.translate(str.maketrans(decimal + "−", ".-", separators)))


def one_spelling(text: pd.Series) -> pd.Series:
    """Words that differ only in case take their commonest spelling. Codes such as Aa do not."""
    commonest: dict[str, str] = {}
    spelling = {}
    for value in map(str, text.value_counts().index):
        key = value.casefold() if len(value) > 2 or value.lower() == "no" else value
        spelling[value] = commonest.setdefault(key, value)
    return text.map(spelling).astype(object)
