"""The commands and their options. Nothing heavy is imported until one of them runs."""

import atexit
import gc
import sys
from inspect import Signature, signature
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="How good is a model, how sure can you be, and which is best.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_OBJECTS_PER_COLLECTION = 100_000
_NAMES = (
    "tree, forest, knn or svm; also logistic for classes, and linear, ridge, lasso or "
    "adaptive-lasso for numbers"
)


def _columns(help_text: str) -> Any:
    return Option(metavar="COLUMNS", help=help_text)


_Table = Annotated[
    str,
    Argument(help="A CSV file, or breast_cancer, diabetes, digits, iris or wine."),
]
_Target = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
_Level = Annotated[float, Option(help="The confidence level of the intervals.")]
_Features = Annotated[list[str] | None, _columns("Learn from these alone.")]
_Drop = Annotated[list[str] | None, _columns("Leave these out.")]
_Categorical = Annotated[list[str] | None, _columns("Read these as categories.")]
_Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="Another mark for a missing value.")
]
_Decimal = Annotated[
    str | None, Option(metavar="MARK", help="The decimal mark, if the file leaves it unclear.")
]
_Seed = Annotated[int, Option(help="Seeds the splits and the models.")]
_Jobs = Annotated[int, Option(help="Cores to use; -1 is all.")]
_Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


@app.command("evaluate", help="Score one model, with intervals, beside a baseline.")
@app.command("compare", help="Score several models on the same resamples, beside a baseline.")
def score(
    context: typer.Context,
    table: _Table,
    target: _Target = None,
    models: Annotated[
        list[str] | None,
        Option("--models", "--model", metavar="NAMES", help=f"Separated by commas: {_NAMES}."),
    ] = None,
    scoring: Annotated[
        list[str] | None,
        Option(
            metavar="METRICS", help="scikit-learn's names, separated by commas. The first ranks."
        ),
    ] = None,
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
    groups: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep rows with the same value on one side of each split."),
    ] = None,
    time: Annotated[
        list[str] | None, _columns("When each row happened; train on the past, test on the future.")
    ] = None,
    horizon: Annotated[
        str | None, Option(metavar="SPAN", help="Time stamps in each forward test, or as '7 days'.")
    ] = None,
    gap: Annotated[
        str | None, Option(metavar="SPAN", help="Time stamps to skip before each forward test.")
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
    threshold: Annotated[
        float | None, Option(help="Predict the positive class from this probability up.")
    ] = None,
    level: _Level = 0.95,
    task: Annotated[
        str | None, Option(help="classification or regression, if it is inferred wrongly.")
    ] = None,
    features: _Features = None,
    drop: _Drop = None,
    categorical: _Categorical = None,
    na: _Missing = None,
    decimal: _Decimal = None,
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
    seed: _Seed = 0,
    jobs: _Jobs = -1,
    json: _Json = False,
) -> None:
    from tenfold.cli.verbs import run

    run(str(context.info_name), context.params)


def _search_options(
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
) -> None:
    pass


def _tune(**options: Any) -> None:
    score(**{name: options[name] for name in signature(score).parameters})


# Typer reads a command's options from its signature: these are `score`'s, with the search's.
_shared, _own = (list(signature(f).parameters.values()) for f in (score, _search_options))
vars(_tune)["__signature__"] = Signature([*_shared[:4], *_own, *_shared[4:]])
_tune.__annotations__ = score.__annotations__ | _search_options.__annotations__
app.command("tune", help="Pick a model's settings and features, and score it honestly.")(_tune)


@app.command(help="An interval for a statistic of some columns, or for a model's coefficients.")
def bootstrap(
    context: typer.Context,
    table: _Table,
    column: Annotated[
        list[str] | None,
        _columns(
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
    target: _Target = None,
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
    level: _Level = 0.95,
    strata: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw within each value of this column.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw rows with the same value together.")
    ] = None,
    time: Annotated[list[str] | None, _columns("Draw blocks of consecutive times.")] = None,
    blocks: Annotated[
        str | None,
        Option(
            metavar="KIND", help="circular, moving or stationary; in file order without --time."
        ),
    ] = None,
    block_length: Annotated[int | None, Option(help="By default, chosen from the series.")] = None,
    features: _Features = None,
    drop: _Drop = None,
    categorical: _Categorical = None,
    na: _Missing = None,
    decimal: _Decimal = None,
    seed: _Seed = 0,
    jobs: _Jobs = -1,
    json: _Json = False,
) -> None:
    from tenfold.cli.bootstrap import run

    run(context.params)


def _show_version(asked: bool) -> None:
    if asked:
        import tenfold

        print(f"tenfold {tenfold.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    from tenfold.core.errors import FitError, InputError
    from tenfold.core.text import printable

    # Imports make many lasting objects. Searching them for cycles, on the way in and again at
    # exit, would be a fifth of a small run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        app(prog_name="tenfold")
    except (InputError, FitError, MemoryError) as error:
        cause = f"There is not enough memory. {error}" if isinstance(error, MemoryError) else error
        print(f"Error: {printable(str(cause))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
