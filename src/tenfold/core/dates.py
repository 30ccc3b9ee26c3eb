"""Dates as people write them, in every way that they can be read."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tenfold.core.errors import InputError

# What comes first in a date such as 01/02/03.
ORDERS = {"mdy": "month", "dmy": "day", "ymd": "year"}
ADVICE = "write dates as 2024-01-31"
_STARTS_WITH_TWO_NUMBERS = re.compile(r"(\d\d?)[-/. ]\d")
_HAS_CENTURY = re.compile(r"\d{4}")
_BEFORE_YEAR = re.compile(r"^\d\d?[-/. ]\w+[-/. ]")
_MOST_YEARS_WITHOUT_CENTURY = 50
_TRIED = 100


def date_readings(
    texts: Sequence[str], where: str, order: str | None = None
) -> list[pd.DatetimeIndex]:
    """Each different way in which all the texts are dates, in UTC. There is at least one."""
    iso = _parsed(texts, "ISO8601")
    if not (rest := [text for text, is_left in zip(texts, iso.isna(), strict=True) if is_left]):
        return [iso]
    # A year of two digits comes first only in the form 24-01-31, unless the user says so.
    orders = [order] if order else list(ORDERS)[: 3 if re.match(r"\d\d-\d", rest[0]) else 2]
    with warnings.catch_warnings(action="ignore"):
        found = _by_one_format(rest, orders) or _one_by_one(rest, orders, where)
    years = found[0].year.max() - found[0].year.min()
    if years > _MOST_YEARS_WITHOUT_CENTURY and not _HAS_CENTURY.search(rest[0]):
        raise InputError(f"Dates in {where} such as {rest[0]!r} do not tell the century; {ADVICE}.")
    readings: list[pd.DatetimeIndex] = []
    for dates in found:
        merged = pd.Series(iso.as_unit(dates.unit))
        merged[iso.isna()] = dates
        if not any(map((whole := pd.DatetimeIndex(merged)).equals, readings)):
            readings.append(whole)
    return readings


def have_one_order(readings: Sequence[pd.DatetimeIndex]) -> bool:
    return all((dates.argsort() == readings[0].argsort()).all() for dates in readings)


def _by_one_format(texts: Sequence[str], orders: Sequence[str]) -> list[pd.DatetimeIndex]:
    """Each reading that fits all the texts, among the formats that pandas sees in the first."""
    forms = dict.fromkeys(["%b-%y", *(_format(texts[0], order) for order in orders)])
    fitting = (form for form in forms if form and not _parsed(texts[:_TRIED], form).hasnans)
    readings = (_parsed(texts, form) for form in fitting)
    return [dates for dates in readings if not dates.hasnans]


def _format(text: str, order: str) -> str | None:
    # pandas sees no format without a century.
    is_short = not _HAS_CENTURY.search(text)
    if is_short:
        text = f"20{text}" if order == "ymd" else _BEFORE_YEAR.sub(r"\g<0>20", text)
    if not (form := guess_datetime_format(text, dayfirst=order == "dmy")):
        return None
    # It guesses against the order that it is given if it must, and even year, day, month.
    found = re.sub("[^dmy]", "", form.replace("%Y", "y"))
    if len(found) == 3 and found not in (order, "ymd"):
        return None
    return form.replace("%Y", "%y") if is_short else form


def _one_by_one(texts: Sequence[str], orders: Sequence[str], where: str) -> list[pd.DatetimeIndex]:
    """pandas swaps day and month where it must, so a reading counts only if it never had to."""
    starts = [_STARTS_WITH_TWO_NUMBERS.match(text) for text in texts]
    leading = np.array([int(start[1]) if start else -1 for start in starts])
    # A word alone, such as a day of the week, would be placed near today.
    is_word = [not any(map(str.isdigit, text)) for text in texts]
    readings, faults = [], []
    for order in orders:
        dates = _parsed(texts, "mixed", dayfirst=order == "dmy", yearfirst=order == "ymd")
        is_swapped = (leading >= 0) & (leading != getattr(dates, ORDERS[order]) % 100)
        faults.append(np.flatnonzero(dates.isna() | is_swapped | is_word))
        readings += [] if len(faults[-1]) else [dates]
    if not readings:
        odd = texts[min(faults, key=len)[0]]
        raise InputError(f"Expected dates of one form, but {where} holds {odd!r}; {ADVICE}.")
    return readings


def _parsed(texts: Sequence[str], form: str, **options: Any) -> pd.DatetimeIndex:
    return pd.to_datetime(list(texts), format=form, errors="coerce", utc=True, **options)
