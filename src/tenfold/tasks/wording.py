"""The verdict and the method, in plain words."""

from itertools import combinations

from tenfold.core.summary import Difference, Summary
from tenfold.core.text import joined, metric_words
from tenfold.inference.contest import Contest

_ESTIMATES = {
    ".632+": "Efron and Tibshirani's .632+ rule",
    ".632": "Efron's .632 rule",
    "optimism": "Harrell's correction for optimism",
    "oob": "the out-of-bag score",
}
_INTERVALS = {
    "row-variance": "the variance of the held-out {units}' influence on each score, widened for "
    "shared training rows and adjusted for skew",
    "block-bootstrap": "a circular block bootstrap of the held-out rows' influence on each score",
    "corrected-t": "Nadeau and Bengio's corrected resampled t",
    "conservative-z": "Nadeau and Bengio's conservative z",
    "nested-cv": "Bates, Hastie and Tibshirani's nested cross-validation",
    **dict.fromkeys(_ESTIMATES, "the variance of the out-of-bag {units}' influence on each score"),
}


def method_sentence(summary: Summary, further_fits: str | None, has_groups: bool) -> str:
    estimates = [estimate for model in summary.models for estimate in model.estimates.values()]
    rules = dict.fromkeys(_ESTIMATES[e.method] for e in estimates if e.method in _ESTIMATES)
    bases = dict.fromkeys(_INTERVALS[e.method] for e in estimates if e.low is not None)
    sentence = f"Scores on new data were estimated by {summary.scheme}"
    if further_fits:
        sentence += f", {further_fits}"
    if rules:
        sentence += f" and {joined(list(rules), 'or')}"
    if bases:
        basis = joined(list(bases), "or from").format(units="groups" if has_groups else "rows")
        sentence += f", with {summary.level * 100:g}% intervals from {basis}"
    if any(e.out_of_bag is not None and e.low is not None for e in estimates):
        sentence += ", taken around both the out-of-bag and the corrected score"
    if (n_pairs := len(summary.differences)) and summary.differences[0].estimate.low is not None:
        adjusted = f", with Šidák's correction for {n_pairs} pairs" if n_pairs > 1 else ""
        sentence += f"; models were compared on the same resamples{adjusted}"
    return f"{sentence}."


def ranked_differences(summary: Summary, contest: Contest) -> list[Difference]:
    """Every pair, with the better model first, from the best model down."""
    if (metric := summary.ranked_by) is None:
        return []
    return [
        Difference(first, second, estimate)
        for first, second in combinations(_ranking(summary, metric), 2)
        if (estimate := contest.difference(first, second, metric, adjust=True)) is not None
    ]


def verdict(summary: Summary) -> str | None:
    if summary.ranked_by is None or not summary.differences:
        return None
    best, by = _ranking(summary, summary.ranked_by)[0], f"By {metric_words(summary.ranked_by)},"
    leads = {pair.second: pair.estimate for pair in summary.differences if pair.first == best}
    if all(lead.p_value is None for lead in leads.values()):
        return f"{by} {best} scores highest, but with no interval that may be chance."
    beaten = [name for name, lead in leads.items() if lead.low is not None and lead.low > 0]
    level = [name for name in leads if name not in beaten]
    if not level:
        return f"{by} {best} is better than {joined(beaten)}."
    tie = f"{best} cannot be told apart from {joined(level, 'or')} on this data"
    if beaten:
        return f"{by} {best} is better than {joined(beaten)}; {tie}."
    if any(pair.estimate.low is not None and pair.estimate.low > 0 for pair in summary.differences):
        return f"{by} {tie}."
    return f"{by} these cannot be told apart on this data: {joined([best, *level])}."


def _ranking(summary: Summary, metric: str) -> list[str]:
    scored = [model for model in summary.models if metric in model.estimates]
    return [model.name for model in sorted(scored, key=lambda m: -m.estimates[metric].value)]
