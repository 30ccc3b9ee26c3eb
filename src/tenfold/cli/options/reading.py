"""Which table is read, and how."""

from typing import Annotated

from typer import Argument, Option

from tenfold.cli.options import columns


def table(
    table: Annotated[
        str,
        Argument(
            help="A CSV, TSV, Excel or Parquet file; - for standard input; "
            "or breast_cancer, diabetes, digits, iris or wine."
        ),
    ],
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
) -> None: ...


def task(
    task: Annotated[
        str | None, Option(help="classification or regression, if it is inferred wrongly.")
    ] = None,
) -> None: ...


def cells(
    features: Annotated[list[str] | None, columns("Learn from these alone.")] = None,
    drop: Annotated[list[str] | None, columns("Leave these out.")] = None,
    categorical: Annotated[list[str] | None, columns("Read these as categories.")] = None,
    na: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Another mark for a missing value.")
    ] = None,
    not_na: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A usual mark, such as NA, that is a value.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Such as cp1251, if not Unicode or Windows-1252.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, if the file leaves it unclear.")
    ] = None,
    date_order: Annotated[
        str | None, Option(metavar="ORDER", help="dmy, mdy or ymd, for dates such as 01/02/03.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet, if several of a workbook hold data.")
    ] = None,
) -> None: ...
