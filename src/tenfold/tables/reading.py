"""What the user says about a table, and what a reader of any format makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tenfold.core.dates import ORDERS
from tenfold.core.errors import InputError, unknown

MISSING = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "NaT", "\\N"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)


@dataclass(frozen=True)
class Reading:
    """How to read a table. Columns are named as the user typed them."""

    target: str | None = None
    groups: str | None = None
    strata: str | None = None
    time: Sequence[str] = ()
    weights: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")
        if self.date_order not in (None, *ORDERS):
            raise unknown("date order", self.date_order, ORDERS)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise InputError(f"There is no encoding {self.encoding!r}; try cp1251.") from error

    @property
    def marks(self) -> set[str]:
        """Of a missing value, in any column."""
        return {*MISSING, *self.missing} - {*self.not_missing}


@dataclass(frozen=True)
class RawTable:
    """The cells under the header, by their row in the file. A column may mix text and numbers.

    `form` has a few words for each thing that was found out about the file.
    """

    frame: pd.DataFrame
    form: Sequence[str]
    decimal: str | None = None
