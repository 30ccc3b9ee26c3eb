"""What a report shows of picking a winner: the candidates, the features and the correction."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from tenfold.core.summary import CandidateSummary, Search, Summary
from tenfold.core.text import metric_words, printable, shortened, sign_shown, value_words
from tenfold.report.tables import decimals_of, literal, new_table, say_more, score_text

_MOST_CANDIDATES, _BEST_CANDIDATES, _MOST_FAILED = 20, 12, 3
_MOST_FEATURES = 15
_LONGEST_VALUE = 40


def candidates(summary: Summary, narrow: bool) -> Table | None:
    """All of a short list, in the grid's order; the best of a long one."""
    if (search := summary.search) is None or (metric := summary.ranked_by) is None:
        return None
    lines, shown = search.candidates, _shown(search, metric)
    names = dict.fromkeys(name for line in lines for name in line.params)
    shares = {
        heading: attribute
        for heading, attribute in (("error", "error_rate"), ("features", "share_of_features"))
        if any(getattr(line, attribute) is not None for line in lines)
    }
    scores = [printable(metric_words(name)) for name in summary.metrics]
    scores.insert(summary.metrics.index(metric) + 1, "s.e.")
    table = new_table(["", *map(printable, names)], [*scores, *shares, "time"], narrow)
    for line in (lines[at] for at in shown):
        values = [value_words(line.params[name]) if name in line.params else "" for name in names]
        table.add_row(
            "*" if line is search.winner else "",
            *(literal(shortened(value, _LONGEST_VALUE)) for value in values),
            *_scores(line, summary),
            *(
                "-" if (s := getattr(line, name)) is None else f"{s:.1%}"
                for name in shares.values()
            ),
            f"{line.seconds:.2f} s",
            style="bold" if line is search.winner else None,
        )
    say_more(table, len(lines) - len(shown), "candidates")
    return table


def features(summary: Summary, narrow: bool) -> Table | None:
    listed = summary.search.features if summary.search else ()
    kept = [one for one in listed if one.share_of_resamples or one.in_best_model]
    if not kept or all(one.in_best_model for one in listed):
        return None
    table = new_table(["feature"], ["resamples that kept it", "kept on all rows"], narrow)
    for one in kept[:_MOST_FEATURES]:
        is_kept = "yes" if one.in_best_model else "no"
        table.add_row(literal(one.name), f"{one.share_of_resamples:.0%}", is_kept)
    say_more(table, len(kept) - _MOST_FEATURES, "features")
    return table


def correction(summary: Summary) -> Text | None:
    winner, metric = (
        summary.models[0] if summary.search else summary.winner,
        summary.ranked_by or "",
    )
    estimate = winner.estimates.get(metric) if winner else None
    if winner is None or estimate is None or estimate.uncorrected in (None, estimate.value):
        return None
    sign, decimals = sign_shown(metric), decimals_of(metric, summary)
    whose = "its" if summary.search else f"{winner.name}'s"
    return Text.assemble(
        literal(f"Corrected for having been picked, {whose} {metric_words(metric)} is "),
        score_text(estimate, sign, decimals, " "),
        f"; the raw score is {sign * (estimate.uncorrected or 0):z.{decimals}f}.",
    )


def _shown(search: Search, metric: str) -> Sequence[int]:
    lines = search.candidates
    if len(lines) <= _MOST_CANDIDATES:
        return range(len(lines))
    failed = [at for at, line in enumerate(lines) if line.error is not None]
    scored = [at for at, line in enumerate(lines) if line.error is None]
    best = sorted(scored, key=lambda at: (-lines[at].scores[metric], at != search.best))
    return list(dict.fromkeys([*best[:_BEST_CANDIDATES], search.best, *failed[:_MOST_FAILED]]))


def _scores(line: CandidateSummary, summary: Summary) -> list[Text]:
    cells = []
    for metric in summary.metrics:
        decimals = decimals_of(metric, summary)
        if metric in line.scores:
            cells.append(Text(f"{sign_shown(metric) * line.scores[metric]:z.{decimals}f}"))
        else:
            cells.append(Text("-") if line.error is None else Text("failed", "red"))
        if metric == summary.ranked_by:
            spread = line.standard_error
            cells.append(Text("-" if spread is None else f"{spread:.{decimals}f}", "dim"))
    return cells
