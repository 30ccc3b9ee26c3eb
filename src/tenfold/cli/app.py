"""The commands and their options. Nothing heavy is imported until one of them runs."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from inspect import Signature, signature
from typing import Annotated, Any

import typer
from typer import Option

from tenfold.cli.options import models, output, reading, running, scoring, statistic, study

app = typer.Typer(
    help="How good is a model, how sure can you be, and which is best.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_OBJECTS_PER_COLLECTION = 100_000


def _add(verb: str, module: str, help_text: str, *own: Callable[..., None]) -> None:
    """A command with its `own` groups of options, and those that every command has."""
    groups: list[Callable[..., None]] = [reading.table, *own, scoring.level, reading.cells]
    groups += [running.cores, output.forms]

    def command(**options: Any) -> None:
        import_module(f"tenfold.cli.{module}").run(verb, options)

    # Typer reads a command's options from its signature.
    parameters = [one for group in groups for one in signature(group).parameters.values()]
    vars(command)["__signature__"] = Signature(parameters)
    command.__annotations__ = {one.name: one.annotation for one in parameters}
    app.command(verb, help=help_text)(command)


_OF_A_TASK = models.choice, reading.task, scoring.metrics, scoring.rows
_OF_MODELS = *_OF_A_TASK, scoring.scheme, output.files

_add("evaluate", "verbs", "Score one model, with intervals, beside a baseline.", *_OF_MODELS)
_add(
    "compare",
    "verbs",
    "Score several models on the same resamples, beside a baseline.",
    *_OF_MODELS,
)
_add(
    "tune",
    "verbs",
    "Pick a model's settings and features, and score it honestly.",
    models.search,
    *_OF_MODELS,
)
_add(
    "study",
    "study",
    "Set the bootstrap against cross-validation on this table.",
    *_OF_A_TASK,
    study.rounds,
)
_add(
    "bootstrap",
    "bootstrap",
    "An interval for a statistic of some columns, or for a model's coefficients.",
    statistic.statistic,
)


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
    from tenfold.core.errors import FitError, InputError, held_interrupts
    from tenfold.core.text import printable

    # Imports make many lasting objects. Searching them for cycles, on the way in and again at
    # exit, would be a fifth of a small run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # Redirected on Windows, it has a code page that may lack some letters of a name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # After Ctrl-C a verb is to return what had finished, so that the command reports it.
    interrupts: list[str] = []
    holding = held_interrupts.set(interrupts)
    interrupted = 128 + signal.SIGINT
    status: object = 0
    try:
        app(prog_name="tenfold")
    except SystemExit as end:
        if (status := end.code) == interrupted:
            print("Error: The run was interrupted before it had finished.", file=sys.stderr)
    except (InputError, FitError, MemoryError) as error:
        cause = f"There is not enough memory. {error}" if isinstance(error, MemoryError) else error
        print(f"Error: {printable(str(cause))}", file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    finally:
        held_interrupts.reset(holding)
    raise SystemExit(interrupted if interrupts else status)
