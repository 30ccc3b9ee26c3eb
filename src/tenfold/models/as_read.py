"""A saved model's first step: from a frame that pandas read, to the columns that were scored.

It must load without Tenfold, so its functions are all those of pandas or of Python itself.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial, reduce
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

_THREE_NUMBERS = r"^\s*(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d\d(?:\d\d)?)(?!\d)"
_SHORT_YEAR = r"^(\s*\d\d?[-/ ]\w+[-/ ])(?=(?:{years})(?!\d))"
# What `str` makes of a gap.
_GAPS = ("nan", "<NA>")
_TRIM: tuple[Callable[[str], str], ...] = (str, partial(re.compile(r"\s+").sub, " "), str.strip)


class Spelling(NamedTuple):
    """`missing` marks a gap in any column, and `no_value` only among numbers or dates."""

    missing: Collection[str]
    no_value: Collection[str]
    decimal: str
    date_orders: Mapping[str, str | None]


def as_read(X: pd.DataFrame, spelling: Spelling) -> Pipeline:
    """Fitted. It takes the columns of `X` by name, and passes over any others."""
    numbers, dates = (
        [name for name, dtype in X.dtypes.items() if dtype.kind in kinds] for kinds in ("biuf", "M")
    )
    to_numbers = [*_to_gaps(spelling), *_to_numbers(spelling.decimal)]
    # A model that met no gap in training has no step of its own for one.
    if not X[numbers].isna().any(axis=None):
        to_numbers.append(
            _step(pd.DataFrame.fillna, value=X[numbers].astype(float).median().to_dict())
        )
    branches = [("numbers", make_pipeline(*to_numbers), numbers)]
    for place, name in enumerate(dates):
        steps = *_to_gaps(spelling), *_to_dates(spelling.date_orders[str(name)])
        branches.append((f"date_{place}", make_pipeline(*steps), [name]))
    for place, name in enumerate(X.columns.difference([*numbers, *dates], sort=False)):
        branches.append((f"text_{place}", _to_levels(X[name], spelling.missing), [name]))
    cells = ColumnTransformer(branches, verbose_feature_names_out=False)
    headings = [
        FunctionTransformer(pd.DataFrame.rename, kw_args={"columns": f})
        for f in _renamings(list(X.columns))
    ]
    return make_pipeline(*headings, cells.set_output(transform="pandas")).fit(X.head())


def _renamings(names: list[str]) -> list[Any]:
    """From what pandas makes of a heading, in any case, to its name here."""
    fold = str.casefold if len({name.casefold() for name in names}) == len(names) else str
    known = {fold(f"{name} 00:00:00"): name for name in names}
    for name in names:
        if blank := re.fullmatch(r"column (\d+)", name):
            known[fold(f"Unnamed: {int(blank[1]) - 1}")] = name
    return [*_TRIM, fold, known | {fold(name): name for name in names}]


def _to_dates(order: str | None) -> list[FunctionTransformer]:
    """Three numbers are put in pandas' own order; with none known, they are made unreadable."""
    places = [order.index(part) + 1 for part in "mdy"] if order else None
    rewritings = {
        _THREE_NUMBERS: (
            r"\{}/\{}/\{}".format(*places) if places else r"day or month first: \g<0>"
        ),
        # The century of a short year, as the table was read.
        _SHORT_YEAR.format(years=r"69|[7-9]\d"): r"\g<1>19",
        _SHORT_YEAR.format(years=r"\d\d"): r"\g<1>20",
    }
    parse = _step(pd.DataFrame.apply, func=partial(pd.to_datetime, format="mixed", utc=True))
    return [*(_replace(*rewriting) for rewriting in rewritings.items()), parse]


def _to_gaps(spelling: Spelling) -> list[FunctionTransformer]:
    marks = "|".join(map(re.escape, sorted({*spelling.missing, *spelling.no_value})))
    codes = [number for mark in spelling.missing for number in _as_numbers(mark)]
    return [
        _replace(rf"(?i)^\s*(?:{marks})\s*$", np.nan),
        _step(pd.DataFrame.replace, to_replace=codes, value=np.nan),
    ]


def _to_numbers(decimal: str) -> list[FunctionTransformer]:
    """For cells that pandas left as text. One that is still no number is an error."""
    thousands = re.escape(".,".replace(decimal, ""))
    rewritings = {
        rf"[\s$€£¥₹'\u2019)]|{thousands}(?=(?:\d\d,)*\d{{3}}(?!\d))": "",
        re.escape(decimal): ".",
        "[−(]": "-",
        "%": "e-2",
        "(?i)^true$": "1",
        "(?i)^false$": "0",
    }
    steps = [_replace(*rewriting) for rewriting in rewritings.items()]
    return [*steps, _step(pd.DataFrame.astype, dtype=float)]


def _to_levels(column: pd.Series, missing: Collection[str]) -> Pipeline:
    """Each cell becomes the level that it spells, a gap, or "", which is no level."""
    levels = list(column.dropna().unique())
    # Codes that were kept apart, such as Aa and AA, stay apart.
    tidy: list[Callable[[str], str]] = [*_TRIM, partial(normalize, "NFC"), str.casefold]
    while len({_through(tidy, level) for level in levels}) < len(levels):
        tidy.pop()
    # pandas reads the category "None" as a gap, so a gap is the commoner of the two.
    gap = "None" if (column == "None").sum() > column.isna().sum() else np.nan
    spellings: list[tuple[Any, Any]] = [
        *((form, np.nan) for mark in missing for form in (mark, *_as_numbers(mark))),
        *((mark, gap) for mark in _GAPS),
        *((number, level) for level in levels for number in _as_numbers(level)),
        *((level, level) for level in levels),
    ]
    lookup = defaultdict[str, Any](str, {_through(tidy, cell): to for cell, to in spellings})
    return make_pipeline(
        *(_step(pd.DataFrame.map, func=func) for func in (*tidy, lookup.__getitem__)),
        _step(pd.DataFrame.astype, dtype=object),
    )


def _through(functions: Collection[Callable[[str], str]], cell: Any) -> str:
    return reduce(lambda text, function: function(text), functions, cell)


def _as_numbers(text: str) -> list[float]:
    """What pandas may make of a code such as 007."""
    found: list[float] = []
    with suppress(ValueError):
        found += [float(text)] if np.isfinite(float(text)) else []
        found.append(int(text))
    return found


def _replace(pattern: str, value: Any) -> FunctionTransformer:
    return _step(pd.DataFrame.replace, regex=re.compile(pattern), value=value)


def _step(method: Callable[..., Any], **arguments: Any) -> FunctionTransformer:
    return FunctionTransformer(method, kw_args=arguments, feature_names_out="one-to-one")
