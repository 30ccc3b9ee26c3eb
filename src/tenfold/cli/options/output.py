"""Where the results go."""

from typing import Annotated

from typer import Option


def forms(
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        str | None,
        Option(metavar="FILE.html", help="Also write one self-contained page, with plots."),
    ] = None,
) -> None: ...


def files(
    predictions: Annotated[
        str | None,
        Option(metavar="FILE.csv", help="Write each row's held-out prediction, by its row number."),
    ] = None,
    save_model: Annotated[
        str | None,
        Option(metavar="FILE", help="Fit the winner on all rows, and write it as a pipeline."),
    ] = None,
) -> None: ...
