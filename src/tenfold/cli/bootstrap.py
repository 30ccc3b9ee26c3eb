"""`bootstrap`: from options to some columns of a table, or a model of them, and one report."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from tenfold.cli.output import Output
from tenfold.cli.progress import running
from tenfold.cli.reading import describe, reading_of
from tenfold.core.errors import InputError, listing
from tenfold.core.summary import Note
from tenfold.tables.load import LoadedTable, load_columns, load_table
from tenfold.tasks.bootstrap import bootstrap
from tenfold.tasks.bootstrap_results import BootstrapEstimate, Coefficients
from tenfold.tasks.inputs import infer_task

_OF_A_STATISTIC = ("statistic", "by", "independent", "q", "null")
_OF_A_MODEL = ("target", "model", "draw", "features", "drop")


def run(verb: str, options: Mapping[str, Any]) -> None:
    is_statistic = bool(options["column"])
    if not (is_statistic or any(options[name] for name in _OF_A_MODEL)):
        raise InputError("Name the data with --column, or a model's target with --target.")
    for name in _OF_A_MODEL if is_statistic else _OF_A_STATISTIC:
        if options[name] not in (None, (), []) and options[name] is not False:
            raise InputError(f"--{name} goes with --{'target' if is_statistic else 'column'}.")
    same_name = "method", "level", "positive", "blocks", "block_length"
    shared = {name: options[name] for name in same_name}
    shared["missing"] = "drop"
    if options["resamples"] is not None:
        shared["n_resamples"] = options["resamples"]
    output, reading = Output(options), reading_of(options)
    if is_statistic:
        table = load_columns(options["table"], options["column"], options["by"], reading)
    else:
        table = load_table(options["table"], reading)
    describe(table, None if is_statistic else infer_task(table.y))
    notes = list(table.notes)
    with running(options) as how:
        shared |= how
        result = (
            _statistic(options, table, shared, notes)
            if is_statistic
            else _model(options, table, shared)
        )
    output.write(result, table, notes)


def _statistic(
    options: Mapping[str, Any], table: LoadedTable, shared: dict[str, Any], notes: list[Note]
) -> BootstrapEstimate:
    columns = [column for _, column in table.X.items()]
    structure: dict[str, Any] = {
        "groups": table.groups,
        "strata": table.strata,
        "time": table.times,
    }
    of, is_paired = listing(table.X.columns), not options["independent"]
    if options["by"]:
        if len(columns) > 1 or not is_paired:
            raise InputError("--by compares one column between two groups of rows.")
        sides = _sides(table.y, notes)
        columns, is_paired = [columns[0][rows] for rows in sides.values()], False
        structure = {
            n: None if v is None else tuple(v[rows] for rows in sides.values())
            for n, v in structure.items()
        }
        first, second = sides
        against = "over" if options["statistic"] == "ratio" else "less"
        of += f", {table.y.name} {first!r} {against} {second!r},"
    elif not is_paired:
        structure = {n: None if v is None else (v,) * len(columns) for n, v in structure.items()}
    name = (options["statistic"] or "mean").strip().lower()
    found = bootstrap(
        tuple(columns),
        name,
        paired=is_paired,
        q=options["q"],
        null=options["null"],
        **structure,
        **shared,
    )
    heading = f"{found.summary.heading} of {of}"
    return replace(found, summary=replace(found.summary, heading=heading))


def _sides(by: pd.Series, notes: list[Note]) -> dict[str, pd.Series]:
    """The rows of each of two values, in sorted order."""
    if len(values := sorted(by.dropna().unique())) != 2:
        raise InputError(
            f"--by needs a column of two values, but {by.name!r} has {listing(values) or 'none'}."
        )
    if (numbers := pd.to_numeric(pd.Series(values), errors="coerce")).notna().all():
        values = [values[at] for at in numbers.argsort()]
    if n_missing := by.isna().sum():
        words = f"Left out {n_missing:,} of {len(by):,} rows, which have no {by.name}."
        notes.append(Note("rows-left-out", words))
    return {value: by == value for value in values}


def _model(options: Mapping[str, Any], table: LoadedTable, shared: dict[str, Any]) -> Coefficients:
    from tenfold.tasks.coefficients import coefficients

    usual = "logistic" if infer_task(table.y) == "classification" else "linear"
    name, draw = (options["model"] or usual).strip().lower(), options["draw"] or "pairs"
    shared |= {"groups": table.groups, "strata": table.strata, "time": table.times, "draw": draw}
    return coefficients(name, table.X, table.y, **shared)
