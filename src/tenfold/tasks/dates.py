"""Times as people write them. Text is never sorted as text, which puts April before January."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tenfold.core.arrays import Array
from tenfold.core.errors import InputError

_MONTHS = "january february march april may june july august september october november december"
_ADVICE = "write dates as 2024-01-31"
_STARTS_WITH_TWO_NUMBERS = re.compile(r"(\d\d?)[-/. ]\d")
_HAS_CENTURY = re.compile(r"\d{4}")
_MOST_YEARS_WITHOUT_CENTURY = 50
_EARLIEST_YEAR, _LATEST_YEAR = 1800, 2100


def from_text(texts: list[str]) -> "pd.Index[Any]":
    """Distinct texts as numbers, months or dates, which sort in the order of time."""
    if not (numbers := pd.to_numeric(pd.Series(texts), errors="coerce")).hasnans:
        refuse_packed_dates(numbers.to_numpy())
        return pd.Index(numbers)
    if min(months := list(map(_month, texts))) >= 0:
        return pd.Index(months)
    if not (iso := _parsed(texts, "ISO8601")).hasnans:
        return iso
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        first, *others = _by_one_format(texts) or _one_by_one(texts)
    years = first.year.max() - first.year.min()
    if years > _MOST_YEARS_WITHOUT_CENTURY and not _HAS_CENTURY.search(texts[0]):
        raise InputError(f"Dates in time such as {texts[0]!r} do not tell the century; {_ADVICE}.")
    if all(dates.equals(first) for dates in others):
        return first
    if all((dates.argsort() == first.argsort()).all() for dates in others):
        # The order is certain, though the lengths of time are not.
        return pd.Index(pd.factorize(first, sort=True)[0])
    raise InputError(
        f"Dates in time such as {texts[0]!r} may have the day or the month first; {_ADVICE}."
    )


def refuse_packed_dates(numbers: Array) -> None:
    """As numbers, 21012021 and 9.2002 would be sorted by their day or month."""
    numbers = numbers.astype(np.float64)
    is_whole = (numbers % 1 == 0).all()
    if not np.isfinite(numbers).all() or np.abs(numbers).max() >= 10**8:
        return
    front, year = np.divmod(numbers if is_whole else (numbers * 10_000).round(6), 10_000)
    if not (front.min() > 0 and year.min() >= _EARLIEST_YEAR and year.max() <= _LATEST_YEAR):
        return
    # Unless the two orders differ, no harm is done.
    by_year = np.lexsort((front, year))
    is_date = front.max() <= 12 or np.maximum(*np.divmod(front, 100)).max() <= 31
    if is_date and (np.diff(numbers[by_year]) < 0).any():
        raise InputError(
            f"time holds numbers such as {numbers[0]:.10g} that end in a year; {_ADVICE}."
        )


def _month(text: str) -> int:
    stem = text.lower().rstrip(".")
    found = (at for at, name in enumerate(_MONTHS.split()) if name.startswith(stem))
    return next(found, -1) if len(stem) >= 3 else -1


def _by_one_format(texts: list[str]) -> list[pd.DatetimeIndex]:
    """Each reading that fits all the texts, among the formats that pandas sees in the first."""
    forms = {guess_datetime_format(texts[0], dayfirst=first) for first in (False, True)}
    if not _HAS_CENTURY.search(texts[0]):
        forms = {"%b-%y"}
    readings = (_parsed(texts, form) for form in sorted(filter(None, forms)))
    return [dates for dates in readings if not dates.hasnans]


def _one_by_one(texts: list[str]) -> list[pd.DatetimeIndex]:
    """pandas swaps day and month where it must, so a reading counts only if it never had to."""
    starts = [_STARTS_WITH_TWO_NUMBERS.match(text) for text in texts]
    leading = np.array([int(start[1]) if start else -1 for start in starts])
    readings, faults = [], []
    for part, options in {
        "month": {},
        "day": {"dayfirst": True},
        "year": {"yearfirst": True},
    }.items():
        dates = _parsed(texts, "mixed", **options)
        is_swapped = (leading >= 0) & (leading != getattr(dates, part) % 100)
        # A word alone, such as a day of the week, would be placed near today.
        is_word = [not any(map(str.isdigit, text)) for text in texts]
        faults.append(np.flatnonzero(dates.isna() | is_swapped | is_word))
        readings += [] if len(faults[-1]) else [dates]
        # A year of two digits comes first only in the form 24-01-31.
        if part == "day" and not re.match(r"\d\d-\d", texts[0]):
            break
    if not readings:
        odd = texts[min(faults, key=len)[0]]
        raise InputError(
            f"time must be numbers or dates of one form, but holds {odd!r}; {_ADVICE}."
        )
    return readings


def _parsed(texts: list[str], form: str, **options: Any) -> pd.DatetimeIndex:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True, **options)
