"""What the terminal, a notebook and a page all say of a summary."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.table import Table
from rich.text import Text

from tenfold.core.study import StudySummary
from tenfold.core.summary import BootstrapSummary, Summary
from tenfold.report import search_tables, statistics, study, tables

AnySummary = Summary | BootstrapSummary | StudySummary


class Outline(NamedTuple):
    """Each of `tables` is made when called, narrow or not, and may turn out to be None."""

    heading: str
    tables: Sequence[Callable[[bool], Table | None]]
    method: str
    verdict: str | None = None
    correction: Text | None = None


def outline(summary: AnySummary) -> Outline:
    if isinstance(summary, BootstrapSummary):
        table = partial(statistics.statistics, summary)
        return Outline(statistics.heading(summary), [table], statistics.method(summary))
    if isinstance(summary, StudySummary):
        both = [partial(make, summary) for make in (study.by_model, study.by_scheme)]
        return Outline(study.heading(summary), both, summary.method, summary.verdict)
    if summary.search is None:
        shown = [tables.scores, tables.optimism]
        shown += [tables.classes, tables.calibration] * (len(summary.models) == 1)
    else:
        shown = [search_tables.candidates, search_tables.features, tables.scores]
    return Outline(
        _heading(summary),
        [partial(make, summary) for make in (*shown, tables.differences)],
        summary.method,
        summary.verdict,
        search_tables.correction(summary),
    )


def _heading(summary: Summary) -> str:
    heading = f"{summary.task.capitalize()} of {summary.n_rows:,} rows by {summary.scheme}"
    if summary.positive is not None:
        heading += f"; positive class {summary.positive}"
    if summary.threshold is not None:
        heading += f" from a probability of {summary.threshold:g}"
    return heading
