"""From options to models."""

from collections.abc import Mapping
from typing import Any

from tenfold.cli.defaults import default_models
from tenfold.cli.grid_text import parse_grid, parse_sizes
from tenfold.cli.lists import listed
from tenfold.core.errors import InputError, unknown
from tenfold.core.summary import Note
from tenfold.models.named import NAMED, named_model
from tenfold.models.spec import split_specs
from tenfold.models.transforms import check_transform
from tenfold.tables.load import LoadedTable
from tenfold.tasks.candidates import task_of_models
from tenfold.tasks.inputs import infer_task


class Choice:
    """The models that the options name. What can be checked without the table is, at once."""

    def __init__(self, verb: str, options: Mapping[str, Any]) -> None:
        self._verb, self._options = verb, options
        names, transforms = split_specs(options["models"] or ()), listed(options["transform"])
        if verb in ("evaluate", "tune") and len(names) > 1:
            raise InputError(f"{verb} takes one model; use compare for several.")
        if verb != "tune" and (len(transforms) > 1 or transforms == ["all"]):
            raise InputError(f"{verb} takes one transform; use tune to choose among several.")
        for transform in [] if transforms == ["all"] else transforms:
            check_transform(transform)
        if options["task"] not in (None, *NAMED):
            raise unknown("task", options["task"], NAMED)
        self._names, self._transforms, self._task = names, transforms, task_of_models(names)
        self.search = _search(options, transforms) if verb == "tune" else None

    def task(self, table: LoadedTable) -> str:
        return self._options["task"] or self._task or infer_task(table.y)

    def models(self, table: LoadedTable) -> tuple[dict[str, Any], list[Note]]:
        """Also notes on the default models that are left out. `tune` builds its own from a name."""
        task, names, notes = self.task(table), self._names, list[Note]()
        if not names:
            names, notes = default_models(self._verb, task, table, self._options)
        if self.search is not None:
            return {name: name for name in names}, notes
        return {name: named_model(name, task, table.X, *self._transforms) for name in names}, notes


def _search(options: Mapping[str, Any], transforms: list[str]) -> dict[str, Any]:
    return {
        "grid": parse_grid(options["grid"] or ()),
        "anova": parse_sizes(listed(options["keep"])) or options["anova"],
        "transform": "all" if transforms == ["all"] else transforms or None,
        "rule": options["rule"],
    }
