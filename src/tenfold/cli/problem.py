"""The options' scheme, and a table as the verbs will see it."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from tenfold.core.errors import InputError
from tenfold.inference.choose import scheme_for
from tenfold.resampling.schemes import Scheme
from tenfold.tables.load import LoadedTable
from tenfold.tasks.problem import Options, Problem
from tenfold.tasks.verbs import compare


def problem_of(table: LoadedTable, task: str, **options: Any) -> Problem:
    """The other `options` are those of `compare`."""
    rows = {"groups": table.groups, "time": table.times, "sample_weight": table.weights}
    given = {**(compare.__kwdefaults__ or {}), **rows, "task": task, **options}
    return Problem(
        [], table.X, table.y, Options(**{f.name: given[f.name] for f in fields(Options)})
    )


def scheme_of(options: Mapping[str, Any]) -> Scheme:
    settings = {name: options[name] for name in ("folds", "repeats", "resamples")}
    if (cv := options["cv"]) is not None and cv.isdecimal():
        if settings["folds"] is not None:
            raise InputError("Give the number of folds once, in --cv or in --folds.")
        settings.update(
            folds=int(cv), repeats=1 if options["repeats"] is None else options["repeats"]
        )
    else:
        settings["name"] = cv
    for name in ("train_size", "test_size"):
        # 1 is all of the rows, as nobody trains or tests on one.
        size = options[name]
        settings[name] = int(size) if size is not None and size > 1 and size.is_integer() else size
    return scheme_for(options["method"], bool(options["time"]), settings)
