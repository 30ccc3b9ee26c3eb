"""The top of a page: a verdict, also where the summary has none, and the figures behind it."""

from typing import NamedTuple

from rich.text import Text

from tenfold.core.summary import BootstrapSummary, Estimate, ModelSummary, Summary
from tenfold.core.text import counted, joined, metric_words, shortened, sign_shown
from tenfold.report import statistics
from tenfold.report.outline import AnySummary
from tenfold.report.tables import decimals_of, score_text

_MOST_FIGURES, _MOST_NAMED = 4, 5


class Figure(NamedTuple):
    name: str
    score: Text
    aside: str


def verdict(summary: AnySummary) -> str:
    if isinstance(summary, BootstrapSummary):
        return _of_coefficients(summary) if len(summary.statistics) > 1 else _of_statistic(summary)
    if not isinstance(summary, Summary):
        return summary.verdict
    return summary.verdict or _of_one_model(summary)


def best(summary: Summary) -> ModelSummary | None:
    """With its scores corrected, if it was picked."""
    return summary.winner or next(iter(summary.ranked), None)


def figures(summary: AnySummary) -> list[Figure]:
    if not isinstance(summary, Summary) or (line := best(summary)) is None:
        return []
    found = []
    for metric, estimate in list(line.estimates.items())[:_MOST_FIGURES]:
        start = _baseline(summary, metric)
        name = metric_words(metric) + f" of {shortened(line.name, 24)}" * (len(summary.models) > 1)
        found.append(Figure(name, _score(summary, metric, estimate), start and f"baseline {start}"))
    return found


def _of_one_model(summary: Summary) -> str:
    if (line := best(summary)) is None or not line.estimates:
        return "No model has a score."
    metric = min(line.estimates, key=lambda name: name != summary.ranked_by)
    score = _in_words(_score(summary, metric, line.estimates[metric]), summary.level)
    sentence = f"On new rows, the {metric_words(metric)} of {line.name} is {score}"
    if start := _baseline(summary, metric):
        sentence += f"; ignoring the features gives {start}"
    return f"{sentence}."


def _of_statistic(summary: BootstrapSummary) -> str:
    (line,) = summary.statistics
    score = score_text(
        line.estimate, statistics.sign_of(summary), statistics.decimals_of(line), " "
    )
    is_one_of_many = summary.heading.startswith("coefficients")
    subject = (
        f"Of the {summary.heading}, {line.name}" if is_one_of_many else f"The {summary.heading}"
    )
    sentence = f"{subject} is {_in_words(score, summary.level)}"
    if summary.null is not None and line.estimate.low is not None:
        can = "can" if line.estimate.excludes(summary.null) else "cannot"
        sentence += f"; it {can} be told apart from {statistics.sign_of(summary) * summary.null:zg}"
    return f"{sentence}."


def _of_coefficients(summary: BootstrapSummary) -> str:
    slopes = statistics.slopes(summary)
    clear = [line.name for line in slopes if line.estimate.excludes(0)]
    sentence = f"Of {counted(len(slopes), 'coefficient')}, {len(clear) or 'none'} "
    sentence += f"{'have' if len(clear) > 1 else 'has'} a {summary.level * 100:g}% interval that "
    if len(clear) > _MOST_NAMED:
        return f"{sentence}excludes zero; the clearest are {joined(clear[:_MOST_NAMED])}."
    return f"{sentence}excludes zero{f': {joined(clear)}' if clear else ''}."


def _score(summary: Summary, metric: str, estimate: Estimate) -> Text:
    return score_text(estimate, sign_shown(metric), decimals_of(metric, summary), " ")


def _baseline(summary: Summary, metric: str) -> str:
    found = summary.baseline.estimates.get(metric) if summary.baseline else None
    return _score(summary, metric, found).plain.partition(" ")[0] if found else ""


def _in_words(score: Text, level: float) -> str:
    value, _, interval = score.plain.partition(" ")
    ends = interval.strip("[]").replace(", ", " to ")
    return f"{value} ({level * 100:g}% interval {ends})" if ends else value
