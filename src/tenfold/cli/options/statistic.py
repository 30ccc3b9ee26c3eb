"""What `bootstrap` estimates, and how it draws."""

from typing import Annotated

from typer import Option

from tenfold.cli.options import columns


def statistic(
    column: Annotated[
        list[str] | None,
        columns(
            "The data; for a metric, the truth and the predictions. One more than the statistic "
            "takes gives a difference, with a p-value."
        ),
    ] = None,
    statistic: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="mean (the default), median, quantile, variance, std, correlation, ratio, or a "
            "metric such as roc_auc.",
        ),
    ] = None,
    q: Annotated[float | None, Option(help="The share for quantile.")] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Compare the two groups of rows in this column.")
    ] = None,
    independent: Annotated[
        bool, Option("--independent", help="Two columns are separate samples, and not pairs.")
    ] = False,
    null: Annotated[float | None, Option(help="Give a p-value against this value.")] = None,
    positive: Annotated[
        str | None,
        Option(metavar="CLASS", help="The class that scores are for; by default the last."),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="With --target: linear, logistic, ridge, lasso or adaptive-lasso."
        ),
    ] = None,
    draw: Annotated[
        str | None, Option(help="pairs (the default); for linear, also residual or wild.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            help="bca, percentile, basic, studentised or widened. By default bca, and widened "
            "for groups or blocks."
        ),
    ] = None,
    resamples: Annotated[
        int | None, Option(help="9,999 by default, and 1,999 for a model.")
    ] = None,
    strata: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw within each value of this column.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw rows with the same value together.")
    ] = None,
    time: Annotated[list[str] | None, columns("Draw blocks of consecutive times.")] = None,
    blocks: Annotated[
        str | None,
        Option(
            metavar="KIND", help="circular, moving or stationary; in file order without --time."
        ),
    ] = None,
    block_length: Annotated[int | None, Option(help="By default, chosen from the series.")] = None,
) -> None: ...
