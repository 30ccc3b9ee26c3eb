"""A bootstrap's statistics, in words and as a table."""

import math

from rich.table import Table
from rich.text import Text

from tenfold.core.summary import BootstrapSummary, StatisticSummary
from tenfold.core.text import metric_words, sign_shown
from tenfold.report.tables import literal, new_table, p_text, score_text

_METHODS = {"bca": "bias-corrected and accelerated (BCa)", "widened": "bootstrap"}


def heading(summary: BootstrapSummary) -> str:
    title = summary.heading[:1].upper() + summary.heading[1:]
    return f"{title} from {summary.n_rows:,} rows, by {summary.scheme}"


def method(summary: BootstrapSummary) -> str:
    name, many = summary.statistics[0].estimate.method, len(summary.statistics) > 1
    sentence = f"{summary.level * 100:g}% {_METHODS.get(name, name)} interval{'s' * many}"
    sentence += ", widened for the number of independent units" * (name == "widened")
    if summary.null is not None:
        sentence += f"; p is two-sided, against {sign_of(summary) * summary.null:zg}"
        sentence += ", and not corrected for the number of coefficients" * many
    return f"{sentence}."


def statistics(summary: BootstrapSummary, narrow: bool) -> Table:
    lines = summary.statistics
    selects = any(line.share_selected is not None for line in lines)
    has_p = summary.null is not None
    table = new_table(
        ["", "estimate"], ["s.e.", "bias", *["p"] * has_p, *["selected"] * selects], narrow
    )
    for line in lines:
        sign, decimals = sign_of(summary), decimals_of(line)
        spread = (
            "-" if math.isnan(value) else f"{value:z.{decimals}f}"
            for value in (line.standard_error, sign * line.bias)
        )
        share = "" if line.share_selected is None else f"{line.share_selected:.0%}"
        table.add_row(
            literal(name_of(line, summary)),
            score_text(line.estimate, sign, decimals, "\n" if narrow else " "),
            *spread,
            *[Text(p_text(line.estimate.p_value))] * has_p,
            *[share] * selects,
        )
    return table


def slopes(summary: BootstrapSummary) -> list[StatisticSummary]:
    """The coefficients but for intercepts, those furthest from zero in standard errors first."""

    def clarity(line: StatisticSummary) -> float:
        return abs(line.estimate.value) / line.standard_error if line.standard_error > 0 else 0.0

    lines = (one for one in summary.statistics if one.name.rpartition(" | ")[2] != "intercept")
    return sorted(lines, key=clarity, reverse=True)


def name_of(line: StatisticSummary, summary: BootstrapSummary) -> str:
    return metric_words(line.name) if summary.engine == "counts" else line.name


def sign_of(summary: BootstrapSummary) -> int:
    return sign_shown(summary.statistics[0].name) if summary.engine == "counts" else 1


def decimals_of(line: StatisticSummary) -> int:
    """Enough for two digits of the standard error, or else four of the value."""
    if line.standard_error > 1e-12 * abs(line.estimate.value):
        return max(0, 1 - math.floor(math.log10(line.standard_error)))
    return max(0, 3 - math.floor(math.log10(abs(line.estimate.value) or 1)))
