"""The body of a page: which tables and plots it has, in which order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rich.table import Table

from tenfold.core.study import StudySummary
from tenfold.core.summary import BootstrapSummary, ModelSummary, Summary
from tenfold.report import mistakes, search_tables, statistics, study, tables
from tenfold.report.outline import AnySummary
from tenfold.report.plots import intervals
from tenfold.report.plots.canvas import Plot
from tenfold.report.plots.catalogue import plots_of

_MOST_COEFFICIENTS = 100
_MOST_CLASSES_UNLISTED = 5


class Section(NamedTuple):
    """A block that is None is left out, and so is a section without any."""

    title: str
    blocks: Sequence[Table | Plot | None]
    lead: str = ""


def sections(summary: AnySummary, X: Any) -> list[Section]:
    plots = plots_of(summary)
    if isinstance(summary, BootstrapSummary):
        lead = "Among many intervals, some exclude zero by chance." * ("coefficients" in plots)
        found = [Section("Estimates", [*plots.values(), _statistics(summary)], lead)]
    elif isinstance(summary, StudySummary):
        found = _of_study(summary, plots)
    else:
        found = list(_of_models(summary, plots, X))
    return [one._replace(blocks=kept) for one in found if (kept := list(filter(None, one.blocks)))]


def _of_models(summary: Summary, plots: Mapping[str, Plot], X: Any) -> Iterator[Section]:
    lead = f"Estimated for new rows, with {summary.level * 100:g}% intervals in brackets."
    shown = [tables.scores(summary, False), tables.optimism(summary, False)]
    drawn = [intervals.scores(summary, metric) for metric in summary.metrics[:2]]
    yield Section("Scores", [*shown, *drawn * (len(summary.ranked) > 1)], lead)
    lead = "On the same resamples, so that the luck of the rows largely cancels."
    paired = [tables.differences(summary, False), plots.get("differences")]
    yield Section("Paired differences", paired, lead)
    for best in summary.ranked[:1]:
        yield from _of_predictions(summary, best, plots, X)
    shown = [make(summary, False) for make in (search_tables.candidates, search_tables.features)]
    yield Section("Tuning", [plots.get("tuning"), *shown])


def _of_predictions(
    summary: Summary, best: ModelSummary, plots: Mapping[str, Plot], X: Any
) -> Iterator[Section]:
    alone, kinds = replace(summary, models=[best]), ("roc", "precision-recall", "calibration")
    blocks: list[Table | Plot | None] = [
        plots.get(kind) for kind in ("confusion", *kinds, "predicted", "residuals")
    ]
    if report := best.classes:
        if len(report.labels) > _MOST_CLASSES_UNLISTED:
            blocks.append(mistakes.commonest_confusions(report))
        blocks += [tables.classes(alone, False, is_crossed=False), tables.calibration(alone, False)]
    yield Section("Held-out predictions", blocks, _about_predictions(summary, best, "roc" in plots))
    if best.held_out is not None:
        table, order = mistakes.worst_rows(best.held_out, X)
        lead = f"{order} A slip in the table often shows here."
        yield Section("Worst-predicted rows", [table], lead)


def _about_predictions(summary: Summary, best: ModelSummary, has_curves: bool) -> str:
    sentences = []
    if len(summary.models) > 1:
        has_rivals = has_curves and summary.positive is not None
        sentences.append(f"Those of {best.name}{', and in curves its rivals too' * has_rivals}.")
    if summary.search:
        sentences.append("They also picked the winner, so they flatter it a little.")
    if best.classes and not has_curves:
        metric = "neg_log_loss" if summary.positive is None else "roc_auc"
        sentences.append(f"Curves need a score that reads more than labels, such as {metric}.")
    return " ".join(sentences)


def _statistics(summary: BootstrapSummary) -> Table:
    lines = summary.statistics
    if len(lines) > _MOST_COEFFICIENTS:
        lines = statistics.slopes(summary)[:_MOST_COEFFICIENTS]
    table = statistics.statistics(replace(summary, statistics=lines), False)
    tables.say_more(table, len(summary.statistics) - len(lines), "coefficients")
    return table


def _of_study(summary: StudySummary, plots: Mapping[str, Plot]) -> list[Section]:
    together = [study.by_scheme(summary, False), plots.get("error"), plots.get("time")]
    apart = [plots.get(f"scores of {model}") for model in summary.models]
    return [
        Section("Schemes", together, "For all models together. A star marks the one recommended."),
        Section("Each model", [study.by_model(summary, False), *apart]),
    ]
