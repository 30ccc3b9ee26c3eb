"""From a verb's options to the way that its table is read."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console

from tenfold.tables.load import LoadedTable, Reading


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
        decimal=options["decimal"],
    )


def describe(table: LoadedTable, task: str | None) -> None:
    """Say on standard error how the table was read."""
    words = f"Read {len(table.X):,} rows" + (f" for {task}." if task else ".")
    Console(stderr=True).print(words)
