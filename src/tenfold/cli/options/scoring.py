"""How models are resampled and scored."""

from typing import Annotated

from typer import Option

from tenfold.cli.options import columns


def metrics(
    scoring: Annotated[
        list[str] | None,
        Option(
            metavar="METRICS", help="scikit-learn's names, separated by commas. The first ranks."
        ),
    ] = None,
) -> None: ...


def scheme(
    cv: Annotated[
        str | None,
        Option(
            metavar="SCHEME",
            help="kfold, loo, split, bootstrap, forward, or a number of folds. "
            "By default, chosen from the table's size and structure.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            help="For folds and splits: row-variance (the default), corrected-t, conservative-z "
            "or nested-cv. For the bootstrap: .632+ (the default), .632, oob or optimism.",
        ),
    ] = None,
    folds: Annotated[int | None, Option(help="For kfold (10) and forward (5).")] = None,
    repeats: Annotated[int | None, Option(help="For kfold (1).")] = None,
    resamples: Annotated[int | None, Option(help="For split (25) and bootstrap (200).")] = None,
    train_size: Annotated[
        float | None, Option(help="Rows to train on: a share up to 1, or a count.")
    ] = None,
    test_size: Annotated[
        float | None, Option(help="Rows to test on: a share up to 1, or a count.")
    ] = None,
    time: Annotated[
        list[str] | None, columns("When each row happened; train on the past, test on the future.")
    ] = None,
    horizon: Annotated[
        str | None, Option(metavar="SPAN", help="Time stamps in each forward test, or as '7 days'.")
    ] = None,
    gap: Annotated[
        str | None, Option(metavar="SPAN", help="Time stamps to skip before each forward test.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="Predict the positive class from this probability up.")
    ] = None,
) -> None: ...


def rows(
    groups: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep rows with the same value on one side of each split."),
    ] = None,
    sample_weight: Annotated[
        str | None, Option(metavar="COLUMN", help="Weights for fitting and scoring.")
    ] = None,
    positive: Annotated[
        str | None,
        Option(
            metavar="CLASS", help="The class that binary metrics look at; by default the rarer."
        ),
    ] = None,
) -> None: ...


def level(
    level: Annotated[float, Option(help="The confidence level of the intervals.")] = 0.95,
) -> None: ...
