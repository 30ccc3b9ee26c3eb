"""The verdict and the method, in plain words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tenfold.core.dataset import Dataset
from tenfold.core.summary import Estimate, ModelSummary, Search, Summary
from tenfold.core.text import counted, joined, metric_words, settings_words

_ESTIMATES = {
    ".632+": "Efron and Tibshirani's .632+ rule",
    ".632": "Efron's .632 rule",
    "optimism": "Harrell's correction for optimism",
    "oob": "the out-of-bag score",
}
_INTERVALS = {
    "row-variance": "the variance of the held-out UNITS' influence on each score, widened for "
    "shared training rows and adjusted for skew",
    "block-bootstrap": "a circular block bootstrap of the held-out rows' influence on each score",
    "corrected-t": "Nadeau and Bengio's corrected resampled t",
    "conservative-z": "Nadeau and Bengio's conservative z",
    "nested-cv": "Bates, Hastie and Tibshirani's nested cross-validation",
    **dict.fromkeys(_ESTIMATES, "the variance of the out-of-bag UNITS' influence on each score"),
}
_BBC = "Tsamardinos, Greasidou and Borboudakis's bootstrap bias correction"
_RULES = {"best": "the best", "one-se": "the simplest within one standard error of the best"}


def method_sentence(summary: Summary, further_fits: str | None, data: Dataset) -> str:
    pairs = [pair for model in summary.models for pair in model.estimates.items()]
    estimates = [estimate for _, estimate in pairs]
    rules = _by_metric(_ESTIMATES, pairs)
    basis = _by_metric(_INTERVALS, [pair for pair in pairs if pair[1].low is not None])
    sentence = "Scores" if data.weights is None else "Weighted scores"
    if summary.threshold is not None:
        sentence += f" at a threshold of {summary.threshold:g}"
    sentence += f" on new data were estimated by {summary.scheme}"
    if further_fits:
        sentence += f", {further_fits}"
    if rules:
        sentence += f" and {rules}"
    if basis:
        basis = basis.replace("UNITS", "rows" if data.groups is None else "groups", 2)
        sentence += f", with {summary.level * 100:g}% intervals from {basis}"
    if any(e.out_of_bag is not None and e.low is not None for e in estimates):
        sentence += ", taken around both the out-of-bag and the corrected score"
    if (n_pairs := len(summary.differences)) and summary.differences[0].estimate.low is not None:
        adjusted = f", with Šidák's correction for {n_pairs} pairs" if n_pairs > 1 else ""
        sentence += f"; models were compared on the same resamples{adjusted}"
    if summary.winner is not None and _is_corrected(summary.winner):
        sentence += f"; the best one's score was corrected for its having been picked by {_BBC}"
    return f"{sentence}."


def with_search(summary: Summary, search: Search) -> str:
    if len(search.candidates) == 1:
        return summary.method
    sentence = f"The model was {_RULES[search.rule]} of {len(search.candidates):,} candidates"
    if _is_corrected(summary.models[0]):
        sentence += f"; its score was corrected for that choice by {_BBC}"
    return f"{summary.method} {sentence}."


def _is_corrected(line: ModelSummary) -> bool:
    return any(estimate.uncorrected is not None for estimate in line.estimates.values())


def search_verdict(summary: Summary, search: Search) -> str:
    among = f"{_RULES[search.rule]} of {counted(len(search.candidates), 'candidate')}"
    by = metric_words(summary.ranked_by or "")
    return f"By {by}, {among} is {settings_words(search.winner.params)}."


def _by_metric(phrases: Mapping[str, str], pairs: Sequence[tuple[str, Estimate]]) -> str:
    """The first metric's phrase, and in brackets any other that a metric needs."""
    metrics = defaultdict[str, dict[str, None]](dict)
    for metric, estimate in pairs:
        if estimate.method in phrases:
            metrics[phrases[estimate.method]][metric_words(metric)] = None
    first, *others = metrics or [""]
    exceptions = "; ".join(f"for {joined(list(metrics[other]))}, {other}" for other in others)
    return f"{first} ({exceptions})" if others else first


def is_ahead(lead: Estimate | None) -> bool:
    return lead is None or (lead.value if lead.low is None else lead.low) > 0


def verdict(summary: Summary, over_baseline: Mapping[str, Estimate | None]) -> str | None:
    if summary.ranked_by is None or not summary.differences:
        return None
    is_futile = over_baseline and not any(map(is_ahead, over_baseline.values()))
    warning = " No model is clearly better than the baseline." if is_futile else ""
    return _standing(summary, summary.ranked_by) + warning


def _standing(summary: Summary, metric: str) -> str:
    best, by = summary.differences[0].first, f"By {metric_words(metric)},"
    leads = {pair.second: pair.estimate for pair in summary.differences if pair.first == best}
    if all(lead.p_value is None for lead in leads.values()):
        return f"{by} {best} scores best, but with no interval that may be chance."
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
