"""A grid, and numbers of features, as they are typed."""

import re
from collections.abc import Sequence
from typing import Any

from tenfold.core.errors import InputError
from tenfold.models.grids import steps_between
from tenfold.models.spec import literal, split_outside_brackets
from tenfold.tasks.search_space import MOST_CANDIDATES

_RANGE = re.compile(r"([^:]*[^:.])\.\.([^:]+)(?::(\d+))?")
_STEPS = 10


def parse_grid(given: Sequence[str]) -> dict[str, list[Any]] | str | None:
    if [text.strip().lower() for text in given] == ["default"]:
        return "default"
    grid: dict[str, list[Any]] = {}
    for text in given:
        name, _, values = (part.strip() for part in text.partition("="))
        if not (name and values) or "=" in values:
            raise InputError(
                f"--grid takes one parameter and its values, as in C=0.1,1,10, or 'default' alone; "
                f"not {text!r}."
            )
        for part in split_outside_brackets(values, ","):
            grid.setdefault(name, []).extend(_values(part))
    return grid or None


def parse_sizes(parts: Sequence[str]) -> list[int | float]:
    """Counts, and shares written as percentages."""
    sizes: list[int | float] = []
    for part in parts:
        value = literal(part.removesuffix("%").strip())
        if part.endswith("%") and isinstance(value, int | float) and 0 < value <= 100:
            sizes.append(value / 100)
        elif part.isdecimal() and int(part):
            sizes.append(int(part))
        else:
            raise InputError(f"--keep takes counts or percentages, as in 5,20,50%; not {part!r}.")
    return sizes


def _values(text: str) -> Sequence[Any]:
    if not (span := _RANGE.fullmatch(text)):
        return [literal(text)]
    first, last = literal(span[1]), literal(span[2])
    are_whole = isinstance(first, int) and isinstance(last, int)
    if are_whole and span[3] is None and 0 <= last - first < MOST_CANDIDATES:
        return range(first, last + 1)
    count = int(span[3] or (0 if are_whole else _STEPS))
    if not (1 < count <= MOST_CANDIDATES and all(map(_is_positive, (first, last)))):
        raise InputError(
            f"{text!r} is no range: write 1..20 for whole numbers, or 0.01..100:9 for nine "
            f"positive numbers in equal ratios, with at most {MOST_CANDIDATES:,} values."
        )
    steps = steps_between(first, last, count)
    return list(dict.fromkeys(map(round, steps))) if are_whole else steps


def _is_positive(value: Any) -> bool:
    return isinstance(value, int | float) and 0 < value < 1e300
