"""Which models are fitted, and which of their settings are searched."""

from typing import Annotated

from typer import Option

_NAMES = (
    "tree, forest, boosting, knn or svm; also logistic for classes, and linear, ridge, lasso or "
    "adaptive-lasso for numbers; or an import path, as in lightgbm:LGBMClassifier. Parameters "
    "follow a colon, as in svm:C=10,gamma=0.1"
)


def choice(
    models: Annotated[
        list[str] | None,
        Option("--models", "--model", metavar="NAMES", help=f"Separated by commas: {_NAMES}."),
    ] = None,
    transform: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="For numeric columns: none, standard (the default), min-max, robust, quantile "
            "or power. tune chooses among several, or all.",
        ),
    ] = None,
    engine: Annotated[
        str, Option(help="auto, or refit to fit every resample with scikit-learn.")
    ] = "auto",
) -> None: ...


def search(
    grid: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES",
            help="Values to try, as in C=0.1,1,10, n_neighbors=1..20 or alpha=0.001..10:25; once "
            "for each parameter. With nothing else to search, the model's own 'default'.",
        ),
    ] = None,
    anova: Annotated[
        bool, Option("--anova", help="Search how many features to keep, ranked by ANOVA F.")
    ] = False,
    keep: Annotated[
        list[str] | None,
        Option(metavar="SIZES", help="As --anova, with these counts or shares, as in 5,20,50%."),
    ] = None,
    rule: Annotated[
        str, Option(help="best, or one-se for the simplest within a standard error of the best.")
    ] = "best",
) -> None: ...
