"""The terminal's tables and words as HTML. Whatever a template is given is escaped."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.table import Table
from rich.text import Text

from tenfold.core.text import printable
from tenfold.report.outline import AnySummary, outline


def as_fragment(summary: AnySummary) -> str:
    """For a notebook: what the terminal shows, in the notebook's own colours."""
    return render("fragment.html", summary=summary, outline=outline(summary))


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tenfold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters |= {"pieces": _pieces, "cells": _cells}
    environment.tests["table"] = lambda block: isinstance(block, Table)
    return environment


def _visible(value: Any) -> Any:
    """Characters that cannot be seen, or that turn the text around, are spelled out."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _pieces(text: Text | str) -> Iterator[tuple[str, str]]:
    """Stretches of the text, each with the name of its style or none."""
    if isinstance(text, str):
        text = Text(text)
    ends = sorted({end for span in text.spans for end in (span.start, span.end)})
    for piece in filter(None, text.divide(ends)):
        yield piece.plain, str(piece.spans[-1].style if piece.spans else piece.style)


def _cells(table: Table) -> Iterator[tuple[Any, ...]]:
    """By row."""
    return zip(*(column.cells for column in table.columns), strict=True)
