"""`evaluate`, `compare` and `tune`: from options to one table, one task and one report."""

from collections.abc import Mapping
from typing import Any

from tenfold.cli.chatter import printing_to_stderr
from tenfold.cli.lists import listed
from tenfold.cli.models import Choice
from tenfold.cli.output import Output
from tenfold.cli.problem import scheme_of
from tenfold.cli.progress import running
from tenfold.cli.reading import describe, reading_of
from tenfold.core.errors import FitError
from tenfold.tables.load import load_table
from tenfold.tasks.results import Comparison
from tenfold.tasks.search_results import Tuning
from tenfold.tasks.tune import tune
from tenfold.tasks.verbs import compare


def run(verb: str, options: Mapping[str, Any]) -> None:
    scheme, choice, output = scheme_of(options), Choice(verb, options), Output(options)
    table = load_table(options["table"], reading_of(options))
    task = choice.task(table)
    models, left_out = choice.models(table)
    describe(table, task)
    scoring = listed(options["scoring"])
    if scoring and task == "classification":
        scoring = list(dict.fromkeys([*scoring, "accuracy"]))
    same_name = "method", "level", "horizon", "gap", "threshold", "positive", "engine"
    shared: dict[str, Any] = {name: options[name] for name in same_name} | {
        "cv": scheme,
        "scoring": scoring or None,
        "groups": table.groups,
        "time": table.times,
        "sample_weight": table.weights,
    }

    result: Comparison | Tuning
    with printing_to_stderr(), running(options) as how:
        if choice.search is None:
            result = compare(models, table.X, table.y, **shared, **how)
        else:
            shared |= {**choice.search, "task": options["task"], "refit": False}
            (model,) = models.values()
            result = tune(model, X=table.X, y=table.y, **shared, **how)
    lines = result.summary.models
    if all(line.error is not None for line in lines):
        raise FitError(f"{lines[0].name} failed: {lines[0].error}")
    output.write(result, table, [*table.notes, *left_out])
