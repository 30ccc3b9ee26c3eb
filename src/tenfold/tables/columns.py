"""The columns of a table in any format, found by the names that the user types, and typed."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from tenfold.core.errors import InputError, unknown
from tenfold.tables.cells import as_text, one_spelling, typed
from tenfold.tables.dates import as_dates
from tenfold.tables.reading import Reading
from tenfold.tables.rows import only_data
from tenfold.tables.source import name_of, read_source


class Columns:
    """`frame` has the rows of data, still untyped, and `notes` tell of the other rows."""

    def __init__(self, source: str, reading: Reading) -> None:
        raw = read_source(source, reading)
        self.source, self.form = name_of(source), raw.form
        self.reading = replace(reading, decimal=reading.decimal or raw.decimal)
        self.frame, self.notes = only_data(raw.frame, self.reading)
        if self.frame.empty:
            raise InputError(f"The table in {self.source} has no rows under its header.")
        self.categorical = self.find_all(reading.categorical)
        self.time = self.find_all(reading.time)

    def find(self, name: str) -> str:
        names = self.frame.columns
        if name in names:
            return name
        alike = [other for other in names if other.casefold() == name.strip().casefold()]
        if len(alike) != 1:
            raise unknown("column", name, names)
        return alike[0]

    def find_all(self, given: Sequence[str]) -> list[str]:
        """From repeated options and comma-separated lists. A name may hold a comma itself."""
        lists = ([text] if text in self.frame.columns else text.split(",") for text in given)
        return [self.find(name) for names in lists for name in names if name.strip()]

    def values(self, name: str) -> pd.Series:
        """Numbers or text."""
        if name in self.categorical:
            return as_text(self.frame[name], self.reading)
        return typed(self.frame[name], self.reading)

    def feature(self, name: str, is_time: bool = False) -> pd.Series:
        """Numbers, text or dates."""
        if name not in self.categorical:
            dates = as_dates(self.frame[name], self.reading, is_time)
            if dates is not None:
                return dates
        return self.values(name)

    def codes(self, name: str | None) -> pd.Series | None:
        """Text, even where it looks like numbers."""
        if not name:
            return None
        return one_spelling(as_text(self.frame[self.find(name)], self.reading))

    def times(self) -> pd.DataFrame | None:
        columns = {name: self.feature(name, is_time=True) for name in self.time}
        return pd.DataFrame(columns) if columns else None
