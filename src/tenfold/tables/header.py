"""Where a table starts among the rows of a text file or a sheet, and what its columns are named."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from tenfold.core.errors import InputError
from tenfold.tables.numbers import is_number

ROWS_SAMPLED = 200


@dataclass(frozen=True)
class Header:
    """`row` counts from 1, as a spreadsheet does."""

    row: int
    cells: Sequence[str]

    @property
    def names(self) -> list[str]:
        return column_names(self.cells)

    @property
    def form(self) -> list[str]:
        return [f"header in row {self.row}"] * (self.row > 1)

    def over(self, body: pd.DataFrame) -> pd.DataFrame:
        """The rows below, named and numbered, without the columns that are only a margin."""
        body.columns, body.index = pd.Index(self.names), body.index + self.row + 1
        unnamed = (name for name, cell in zip(body, self.cells, strict=True) if not cell.strip())
        return body.drop(columns=[name for name in unnamed if body[name].isna().all()])


def find_header(rows: Sequence[Sequence[str]], source: str, target: str | None) -> Header:
    """The first row that fills most of the table's width. Any above it are a title."""
    filled = [[cell.strip().casefold() for cell in row if cell.strip()] for row in rows]
    if not (width := max(map(len, filled), default=0)):
        raise InputError(f"There is no table in {source}, which is empty.")
    wide = [at for at, cells in enumerate(filled) if 2 * len(cells) > width]
    # A title can be wide too, but only the header names the target.
    naming = [at for at in wide if target and target.strip().casefold() in filled[at]]
    is_telling = len(naming) == 1 and not any(map(is_number, filled[naming[0]]))
    at = naming[0] if is_telling else wide[0]
    return Header(at + 1, rows[at])


def column_names(cells: Iterable[str]) -> list[str]:
    """Each on one line, so that it can be typed."""
    names = [" ".join(cell.split()) or f"column {at}" for at, cell in enumerate(cells, start=1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"The header names {name!r} {count} times; each column needs its own name."
            )
    return names
