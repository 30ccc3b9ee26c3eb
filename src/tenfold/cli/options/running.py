"""How the work is run."""

from typing import Annotated

from typer import Option


def cores(
    seed: Annotated[int, Option(help="Seeds the splits and the models.")] = 0,
    jobs: Annotated[int, Option(help="Cores to use; -1 is all.")] = -1,
) -> None: ...
