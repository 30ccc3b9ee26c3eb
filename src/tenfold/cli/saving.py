"""The winner as a file that scikit-learn alone can load."""

import sys
from typing import IO

import joblib
from sklearn.pipeline import Pipeline

from tenfold.cli.chatter import printing_to_stderr
from tenfold.cli.problem import problem_of
from tenfold.core.errors import FitError, held_interrupts, one_line, recorded_warnings
from tenfold.core.predictions import Request
from tenfold.core.stopping import Watch
from tenfold.core.text import printable
from tenfold.engines.refit import Job
from tenfold.models.as_read import Spelling, as_read
from tenfold.tables.cells import NO_VALUE
from tenfold.tables.dates import order_of
from tenfold.tables.load import LoadedTable
from tenfold.tasks.candidates import as_model
from tenfold.tasks.final_fit import fit_on_all_rows
from tenfold.tasks.results import Comparison
from tenfold.tasks.search_results import Tuning


def write_model(
    result: Comparison | Tuning, table: LoadedTable, file: IO[bytes], time_limit: str | None = None
) -> None:
    """Fit the winner on all rows, behind steps that take its columns from a frame of the file."""
    winner = result[result.winner] if isinstance(result, Comparison) else result
    scored = winner.model
    estimator = scored if result.summary.threshold is None else scored.estimator
    data = problem_of(table, result.summary.task).data
    job = Job(as_model(estimator, data, None), data, Request(frozenset()), guards_inner_splits=True)
    # This fit is scikit-learn's own, and can take longer than all of the resamples did.
    print(printable(f"Fitting {winner.name} on all rows."), file=sys.stderr)
    try:
        # The report has told of the warnings that this model's fits give.
        with Watch(time_limit) as watch, recorded_warnings(), printing_to_stderr():
            fitted = watch.call(lambda: fit_on_all_rows(job, scored))
    except FitError as error:
        cause = "was interrupted" if held_interrupts.get() else "reached the time limit"
        raise FitError(f"the fit of {winner.name} on all rows {cause}") from error
    except Exception as error:
        cause = one_line(error)
        raise FitError(f"{winner.name} could not be fitted on all rows: {cause}") from error
    steps = getattr(fitted, "steps", [("model", fitted)])
    reading, written = table.reading, table.written_dates
    orders = {n: reading.date_order or order_of(written[n], table.X[n]) for n in map(str, written)}
    spelling = Spelling(reading.marks, NO_VALUE, reading.decimal or ".", orders)
    joblib.dump(Pipeline([("read", as_read(table.X, spelling)), *steps]), file)
