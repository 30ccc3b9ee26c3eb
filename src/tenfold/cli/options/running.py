"""How the work is run."""

from typing import Annotated

from typer import Option


def cores(
    seed: Annotated[int, Option(help="Seeds the splits and the models.")] = 0,
    jobs: Annotated[int, Option(help="Cores to use; -1 is all.")] = -1,
    time_limit: Annotated[
        str | None,
        Option(metavar="TIME", help="Stop after 90s, 5m or 2h, say, and report what has finished."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the fits on this Dask scheduler's workers.")
    ] = None,
) -> None: ...
