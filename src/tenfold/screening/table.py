"""Any part of any kind of table as numbers that are equal where its cells are."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tenfold.core.arrays import Floats, Ints, Mask, take_rows

_LARGEST_EXACT = 2.0**53


class Cells(NamedTuple):
    """A row of `values` for each column: numbers, or arbitrary codes for text. NaN is missing."""

    values: Floats
    is_text: Mask
    are_comparable: bool = True


@dataclass(frozen=True)
class Table:
    X: Any
    names: list[Any]

    def read(self, rows: Ints | None = None, columns: Ints | slice = slice(None)) -> Cells:
        part = self.X.iloc[:, columns] if hasattr(self.X, "iloc") else self.X[:, columns]
        part = part if rows is None else take_rows(part, rows)
        if hasattr(part, "get_columns"):
            part = pd.DataFrame(dict(enumerate(map(_from_polars, part.get_columns()))))
        part = part.toarray() if sparse.issparse(part) else part
        if isinstance(part, np.ndarray) and part.dtype.kind in "biuf":
            values = part.T.astype(np.float64, order="C")
            is_number = np.ones(len(values), dtype=bool)
        else:
            part = pd.DataFrame(part, dtype=object if _is_boxed(part) else None)
            is_number = np.array([dtype.kind in "biuf" for dtype in part.dtypes])
            numbers = part if is_number.all() else part.iloc[:, is_number]
            values = np.zeros(part.shape[::-1])
            values[is_number] = numbers.to_numpy(dtype=np.float64, na_value=np.nan).T
        is_text, are_comparable = np.zeros(len(values), dtype=bool), True
        for at in np.flatnonzero(~is_number | (np.abs(values) >= _LARGEST_EXACT).any(axis=1)):
            try:
                column = part.iloc[:, at] if hasattr(part, "iloc") else part[:, at]
                values[at], is_text[at] = _encoded(column)
            except TypeError:
                values[at], are_comparable = np.nan, False
        return Cells(values, is_text, are_comparable)

    def cell(self, row: int, column: int) -> Any:
        value = self.X.iloc[row, column] if hasattr(self.X, "iloc") else self.X[row, column]
        return value.item() if isinstance(value, np.generic) else value


def as_table(X: Any) -> Table:
    """Documents and records are one column, and an image is a column for each pixel."""
    if isinstance(X, pd.DataFrame) or hasattr(X, "get_columns"):
        return Table(X, list(X.columns))
    if isinstance(X, list | tuple):
        X = np.fromiter(X, dtype=object, count=len(X))
    X = X.tocsr() if sparse.issparse(X) else np.atleast_1d(np.asarray(X))
    X = X.reshape(X.shape[0], -1)
    if X.dtype.names:
        return as_table(pd.DataFrame(X[:, 0].tolist(), columns=X.dtype.names))
    return Table(X, list(range(X.shape[1])))


def _is_boxed(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype.kind not in "mM"


def _from_polars(column: Any) -> Any:
    # NumPy would make a matrix of nested cells, and round long integers that have gaps.
    is_plain = column.dtype.is_float() or (column.dtype.is_integer() and not column.has_nulls())
    return column.to_numpy() if is_plain else pd.Series(column.to_list(), dtype=object)


@np.errstate(over="ignore")
def _encoded(column: Any) -> tuple[Floats, bool]:
    """Boxed numbers keep their values, and dates and very large numbers their order."""
    codes, distinct = pd.factorize(column)
    kind = pd.api.types.infer_dtype(np.asarray(distinct))
    is_number = kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
    is_text = not (is_number or kind.startswith(("date", "time")))
    numbers = np.arange(len(distinct), dtype=np.float64)
    if is_number and np.abs(np.asarray(distinct)).max(initial=0) < _LARGEST_EXACT:
        numbers = np.asarray(distinct, dtype=np.float64)
    elif not is_text:
        numbers = numbers[np.argsort(np.argsort(distinct))]
    return np.append(numbers, np.nan)[codes], is_text
