"""Where the results go."""

from typing import Annotated

from typer import Option


def forms(
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None: ...
