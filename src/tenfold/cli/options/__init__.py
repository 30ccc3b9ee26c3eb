"""The commands' options, in groups. A group is a function that has them as its parameters."""

from typing import Any

from typer import Option


def columns(help_text: str) -> Any:
    return Option(metavar="COLUMNS", help=help_text)
