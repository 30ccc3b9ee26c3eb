"""`study`: from options to one table, one study and one report."""

from collections.abc import Mapping
from typing import Any

from tenfold.cli.chatter import printing_to_stderr
from tenfold.cli.lists import listed
from tenfold.cli.models import Choice
from tenfold.cli.output import Output
from tenfold.cli.progress import running
from tenfold.cli.reading import describe, reading_of
from tenfold.tables.load import load_table
from tenfold.tasks.study import study


def run(verb: str, options: Mapping[str, Any]) -> None:
    choice, output = Choice(verb, options), Output(options)
    table = load_table(options["table"], reading_of(options))
    models, left_out = choice.models(table)
    describe(table, choice.task(table))
    with printing_to_stderr(), running(options) as how:
        result = study(
            models,
            table.X,
            table.y,
            schemes=listed(options["schemes"]) or None,
            n_seeds=options["seeds"],
            n_samples=options["samples"],
            scoring=listed(options["scoring"]) or None,
            groups=table.groups,
            sample_weight=table.weights,
            **{name: options[name] for name in ("sample_size", "level", "positive", "engine")},
            **how,
        )
    output.write(result, table, [*table.notes, *left_out])
