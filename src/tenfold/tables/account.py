"""How a table was read, in a few short lines whatever its size."""

from collections.abc import Iterable
from itertools import accumulate
from typing import TYPE_CHECKING

import pandas as pd

from tenfold.core.text import counted

if TYPE_CHECKING:
    from tenfold.tables.load import LoadedTable

_ROOM, _LONGEST_NAME = 70, 40
_LEFT_OUT = ("rows-left-out", "column-left-out")


def account_of(table: "LoadedTable") -> dict[str, str]:
    """Words under each heading that applies."""
    kinds: dict[str, list[str]] = {"Numbers": [], "Categories": [], "Dates": []}
    for name, column in table.X.items():
        if column.dtype.kind == "M":
            kinds["Dates"].append(f"{short(name)} ({_period(column)})")
        elif column.dtype == object:
            kinds["Categories"].append(f"{short(name)} ({column.nunique():,})")
        else:
            kinds["Numbers"].append(short(name))
    gaps = table.X.isna().sum()
    left_out = (note.message for note in table.notes if note.code in _LEFT_OUT)
    lines = {
        "Table": table.origin,
        "Rows": f"{len(table.X):,}",
        **{
            kind: f"{counted(len(names), 'column')}: {first_few(names)}"
            for kind, names in kinds.items()
            if names
        },
        "Missing": first_few(with_counts(gaps[gaps > 0].sort_values(ascending=False))),
        "Groups": _codes(table.groups),
        "Strata": _codes(table.strata),
        "Time": "" if table.times is None else first_few(map(short, table.times)),
        "Weights": "" if table.weights is None else short(table.weights.name),
        "Left out": "; ".join(
            words.removeprefix("Left out ").removesuffix(".") for words in left_out
        ),
    }
    return {heading: words for heading, words in lines.items() if words}


def with_counts(counts: pd.Series) -> list[str]:
    return [f"{short(name)} ({count:,})" for name, count in counts.items()]


def first_few(items: Iterable[str]) -> str:
    """As many as fit on a line."""
    items = list(items)
    n_shown = max(1, sum(end <= _ROOM for end in accumulate(len(item) + 2 for item in items)))
    more = len(items) - n_shown
    return ", ".join(items[:n_shown]) + (f" and {more:,} more" if more > 0 else "")


def short(name: object) -> str:
    text = str(name)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."


def _period(dates: pd.Series) -> str:
    return f"{dates.min().date()} to {dates.max().date()}"


def _codes(column: pd.Series | None) -> str:
    return "" if column is None else f"{short(column.name)} ({column.nunique():,})"
