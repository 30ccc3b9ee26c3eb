"""What a study runs."""

from typing import Annotated

from typer import Option


def rounds(
    schemes: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="To set against 10-fold: leave-one-out, split-70/30, bootstrap-70/30, "
            "split-50/30, bootstrap-30/70, split-26/70, .632+. By default all, but for "
            "leave-one-out where a model would take over a minute.",
        ),
    ] = None,
    seeds: Annotated[int, Option(help="Runs of each scheme on the whole table.")] = 5,
    samples: Annotated[
        int, Option(help="Samples that stand in for the table, while the rest give the truth.")
    ] = 50,
    sample_size: Annotated[
        int | None, Option(help="Their rows; by default a quarter of the table, up to 1,000.")
    ] = None,
) -> None: ...
