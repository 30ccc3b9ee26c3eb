"""A study's tables."""

from rich.table import Table
from rich.text import Text

from tenfold.core.study import Errors, SchemeSummary, StudySummary
from tenfold.core.text import counted, metric_words, printable, sign_shown
from tenfold.report.tables import decimals_for, literal, new_table, score_text


def heading(summary: StudySummary) -> str:
    return (
        f"{summary.task.capitalize()} of {summary.n_rows:,} rows: "
        f"{counted(len(summary.models), 'model')} under {counted(len(_ran(summary)), 'scheme')}"
    )


def by_model(summary: StudySummary, narrow: bool) -> Table:
    left = ["model", "scheme", printable(metric_words(summary.metric))]
    table = new_table(left, ["spread", "time", *_truth_headings(summary)], narrow)
    sign, decimals = sign_shown(summary.metric), _decimals(summary)
    for model in summary.models:
        for at, line in enumerate(lines := _ran(summary)):
            score = line.scores[model]
            table.add_row(
                literal("" if at else model),
                line.name,
                score_text(score.estimate, sign, decimals, "\n" if narrow else " "),
                "-" if score.spread is None else f"{score.spread:.{decimals}f}",
                _time(score.seconds),
                *_truth_cells(score.errors, summary),
                end_section=at == len(lines) - 1,
            )
    return table


def by_scheme(summary: StudySummary, narrow: bool) -> Table:
    """All models together."""
    space, has_picks = "\n" if narrow else " ", any(s.picks_best is not None for s in _ran(summary))
    right = ["resamples", f"distinct{space}rows", "time", *_truth_headings(summary)]
    judged = f"as{space}accurate" if summary.sampling else "agrees"
    table = new_table(["", "scheme"], [*right, *[f"picks{space}best"] * has_picks, judged], narrow)
    for line in _ran(summary):
        rows, is_chosen = line.distinct_rows or 0, line.name == summary.scheme
        table.add_row(
            "*" * is_chosen,
            line.name,
            f"{line.n_resamples:,}",
            Text.assemble(f"{rows:,.0f}", (f" {rows / summary.n_rows:4.0%}", "dim")),
            _time(line.seconds or 0),
            *_truth_cells(line.errors, summary),
            *[_share(line.picks_best)] * has_picks,
            "yes" if line.is_as_accurate else "-" if summary.sampling and not line.errors else "no",
            style="bold" if is_chosen else None,
        )
    return table


def _ran(summary: StudySummary) -> list[SchemeSummary]:
    return [line for line in summary.schemes if line.scores]


def _truth_headings(summary: StudySummary) -> list[str]:
    return ["bias", "error", "covers"] if summary.sampling else []


def _truth_cells(errors: Errors | None, summary: StudySummary) -> list[str]:
    if errors is None:
        return ["-"] * len(_truth_headings(summary))
    bias, decimals = sign_shown(summary.metric) * errors.bias, _decimals(summary)
    return [f"{bias:+z.{decimals}f}", f"{errors.rmse:.{decimals + 1}f}", _share(errors.coverage)]


def _decimals(summary: StudySummary) -> int:
    values = [score.estimate.value for score in summary.schemes[0].scores.values()]
    return decimals_for(summary.metric, values)


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _time(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 1 else f"{seconds:,.1f} s"
