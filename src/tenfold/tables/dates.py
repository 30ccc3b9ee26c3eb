"""A column of dates, however they are spelled."""

import re

import pandas as pd

from tenfold.core.dates import ORDERS, date_readings, have_one_order
from tenfold.core.errors import InputError
from tenfold.tables.cells import MOSTLY, as_text, has_value, only, refuse_strays, some_cells
from tenfold.tables.reading import Reading

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"[12]\d{3}"
_FORMS = (
    rf"{_YEAR}[-/. ](?:\d\d?|{_MONTH})[-/. ]\d\d?",
    rf"\d\d?[-/. ] ?\d\d?[-/. ] ?{_YEAR}",
    # With points and single digits, it is more often the version of a program.
    r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d",
    rf"{_DAY}[-/ ]?{_MONTH},?[-/ ]?(?:{_YEAR}|\d\d)",
    rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    rf"{_MONTH}[-/ ]{_YEAR}|(?:19|20)\d\d[-/](?:0\d|1[012])|(?:0?\d|1[012])/(?:19|20)\d\d",
)
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{'|'.join(_FORMS)})(?:,?[ T]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind == "M"
    cells = some_cells(column)
    return only(cells, _DATE.fullmatch).total() > MOSTLY * cells.total()


def as_dates(column: pd.Series, reading: Reading, is_time: bool = False) -> pd.Series | None:
    """In UTC if they have a zone; None if the column holds something else.

    For the time, text that may be read in two ways will do if both put the rows in one order.
    """
    if column.dtype.kind == "M":
        return _plain(column)
    if column.dtype.kind != "O" or not holds_dates(text := as_text(column, reading)):
        return None
    refuse_strays(text, "dates", _DATE.fullmatch)
    where, cells = f"column {column.name!r}", list(filter(has_value, text.dropna().unique()))
    first, *others = readings = date_readings(cells, where, reading.date_order)
    if not others:
        return _plain(text.map(pd.Series(first, pd.Index(cells, dtype=object))))
    if is_time and have_one_order(readings):
        return text
    at = int((first != others[0]).argmax())
    raise InputError(
        f"In {where}, {cells[at]!r} may be {first[at]:%d %B %Y} or {others[0][at]:%d %B %Y}; "
        "give the order of day, month and year with --date-order dmy, mdy or ymd."
    )


def order_of(column: pd.Series, dates: pd.Series) -> str | None:
    """That in which cells such as 01/02/03 were read as `dates`, if any shows it."""
    if column.dtype.kind != "O":
        return None
    leading = column.astype(str).str.extract(r"^\s*(\d\d?)[-/. ] ?\d")[0].dropna().astype(int)
    parts = {order: getattr(dates[leading.index].dt, part) % 100 for order, part in ORDERS.items()}
    fitting = [order for order, part in parts.items() if (part == leading).all()]
    return fitting[0] if len(fitting) == 1 else None


def _plain(dates: pd.Series) -> pd.Series:
    return pd.to_datetime(dates, utc=True).dt.tz_localize(None).dt.as_unit("us")
