"""Times as people write them. Text is never sorted as text, which puts April before January."""

from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Array
from tenfold.core.dates import ADVICE, date_readings, have_one_order
from tenfold.core.errors import InputError

_MONTHS = "january february march april may june july august september october november december"
_EARLIEST_YEAR, _LATEST_YEAR = 1800, 2100


def from_text(texts: list[str]) -> "pd.Index[Any]":
    """Distinct texts as numbers, months or dates, which sort in the order of time."""
    if not (numbers := pd.to_numeric(pd.Series(texts), errors="coerce")).hasnans:
        refuse_packed_dates(numbers.to_numpy())
        return pd.Index(numbers)
    if min(months := list(map(_month, texts))) >= 0:
        return pd.Index(months)
    first, *others = readings = date_readings(texts, "time")
    if not others:
        return first
    if have_one_order(readings):
        # The order is certain, though the lengths of time are not.
        return pd.Index(pd.factorize(first, sort=True)[0])
    raise InputError(
        f"Dates in time such as {texts[0]!r} may have the day or the month first; {ADVICE}."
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
            f"time holds numbers such as {numbers[0]:.10g} that end in a year; {ADVICE}."
        )


def _month(text: str) -> int:
    stem = text.lower().rstrip(".")
    found = (at for at, name in enumerate(_MONTHS.split()) if name.startswith(stem))
    return next(found, -1) if len(stem) >= 3 else -1
