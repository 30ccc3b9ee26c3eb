"""A search's grid, checked against its model: values listed, and names spelled out in full."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from tenfold.core.errors import InputError, listing, unknown
from tenfold.core.variants import variants
from tenfold.models.grids import flexibility

Grid = Mapping[str, Sequence[Any]]


def checked_grids(grid: Any) -> list[Grid]:
    grids = [grid] if isinstance(grid, Mapping) else grid
    if not (isinstance(grids, list | tuple) and all(isinstance(one, Mapping) for one in grids)):
        raise InputError(
            'The grid must be a dict from parameters to lists of values, such as {"C": [1, 10]}, '
            f"a list of such dicts, or None; not {type(grid).__name__}."
        )
    if not grids:
        raise InputError("The list of grids is empty.")
    return [{name: _listed(name, values) for name, values in one.items()} for one in grids]


def count_settings(grids: Iterable[Grid]) -> int:
    return sum(math.prod(map(len, grid.values())) for grid in grids)


def ranked_settings(grid: Grid) -> Iterable[tuple[dict[str, Any], list[float]]]:
    """Each combination of values, and how flexible each of them makes the model."""
    axes = [zip(values, flexibility(name, values), strict=True) for name, values in grid.items()]
    for pairs in product(*axes):
        yield {n: value for n, (value, _) in zip(grid, pairs, strict=True)}, [r for _, r in pairs]


def full_names(estimator: Any, grid: Grid) -> dict[str, str]:
    """A parameter may go by its last part alone. That of the final step is then meant first."""
    known = dict.fromkeys(estimator.get_params())
    for name, values in grid.items():
        # A step that the grid puts in brings its own parameters.
        swaps = [{name: value} for value in values if name in known and is_estimator(value)]
        for swapped in variants(estimator, swaps):
            known |= dict.fromkeys(swapped.get_params())
    final = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
    found = {name: _full_name(name, list(known), final) for name in grid}
    if len(set(found.values())) < len(found):
        raise InputError(f"The grid names a parameter twice among {listing(grid)}.")
    return found


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _full_name(name: str, known: Sequence[str], final: str) -> str:
    if name in known:
        return name
    matches = [full for full in known if full.endswith(f"__{name}")]
    matches = [full for full in matches if full.startswith(final)] or matches
    if len(matches) > 1:
        raise InputError(f"The parameter {name!r} could be {listing(matches)}; name one in full.")
    if not matches:
        last_first = sorted(known, key=lambda full: not full.startswith(final))
        short = dict.fromkeys(full.rpartition("__")[2] for full in last_first)
        raise unknown("parameter", name, known if "__" in name else short)
    return matches[0]


def _listed(name: Any, values: Any) -> Sequence[Any]:
    if not isinstance(name, str):
        raise InputError(f"A grid's keys must be names of parameters, not {name!r}.")
    if isinstance(values, np.ndarray) or hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | Mapping | set) or not isinstance(values, Iterable):
        shown = "a sample of it in a list" if hasattr(values, "rvs") else "a list"
        raise InputError(f"The grid's values of {name!r} must be given as {shown}, not {values!r}.")
    if not (listed := values if isinstance(values, range) else list(values)):
        raise InputError(f"The grid has no values of {name!r}.")
    return listed
