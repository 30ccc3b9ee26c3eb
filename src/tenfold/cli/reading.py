"""From a verb's options to the way that its table is read, and an account of it."""

import sys
import textwrap
from collections.abc import Mapping
from shutil import get_terminal_size
from typing import Any

import pandas as pd

from tenfold.core.text import printable
from tenfold.models.columns import levels_kept
from tenfold.tables.account import first_few, with_counts
from tenfold.tables.load import LoadedTable, Reading

_MARGIN, _NARROWEST = 12, 40


def reading_of(options: Mapping[str, Any]) -> Reading:
    """Not every verb has groups, strata, time or weights."""
    return Reading(
        target=options["target"],
        groups=options.get("groups"),
        strata=options.get("strata"),
        time=options.get("time") or (),
        weights=options.get("sample_weight"),
        features=options["features"] or (),
        drop=options["drop"] or (),
        categorical=options["categorical"] or (),
        missing=options["na"] or (),
        not_missing=options["not_na"] or (),
        encoding=options["encoding"],
        decimal=options["decimal"],
        date_order=options["date_order"],
        sheet=options["sheet"],
    )


def describe(table: LoadedTable, task: str | None) -> None:
    """Say on standard error how the table was read. Without a task it has no target."""
    lines = list(table.account.items())
    options = "--categorical or --na"
    if task is not None:
        lines[2:2] = _about_target(table.y, task).items()
        lines += _about_levels(table.X).items()
        options = f"--task, --features, {options}"
    width = max(get_terminal_size((110, 0)).columns, _NARROWEST)
    for heading, words in [*lines, ("To change", options)]:
        line = f"{heading:{_MARGIN}}{printable(words)}"
        wrapped = textwrap.fill(
            line, width, subsequent_indent=" " * _MARGIN, break_on_hyphens=False
        )
        print(wrapped, file=sys.stderr)
    print(file=sys.stderr)


def _about_target(y: pd.Series, task: str) -> dict[str, str]:
    lines = {"Task": f"{task} of {y.name}"}
    if task == "classification":
        counts = y.value_counts()
        lines["Classes"] = f"{len(counts):,}: {first_few(with_counts(counts))}"
    elif y.dtype.kind in "iuf":
        lines["Task"] += f", from {y.min():,.8g} to {y.max():,.8g}"
    return lines


def _about_levels(X: pd.DataFrame) -> dict[str, str]:
    n_levels = {str(name): X[name].nunique() for name in X.columns[X.dtypes == "object"]}
    most = levels_kept(list(n_levels.values()), X.shape)
    if not (merged := [name for name, count in n_levels.items() if count > most]):
        return {}
    return {"Merged": f"all but the {most - 1} commonest categories of {first_few(merged)}"}
