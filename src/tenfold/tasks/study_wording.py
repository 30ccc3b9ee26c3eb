"""A study's recommendation and method, in words."""

from tenfold.core.study import Sampling, SchemeSummary, StudySummary
from tenfold.core.text import counted, metric_words
from tenfold.inference.judging import MARGIN, is_clearly_longer


def verdict(
    chosen: SchemeSummary, best: SchemeSummary, ten_fold: SchemeSummary, sampling: Sampling | None
) -> str:
    if not (sampling and chosen.errors and best.errors):
        reason = (
            "no scheme that agrees with it is clearly cheaper"
            if chosen is ten_fold
            else "it is the cheapest scheme that agrees with 10-fold"
        )
    else:
        reason = f"on samples of {sampling.sample_size:,} rows, " + (
            "no scheme that is as accurate is clearly cheaper"
            if chosen is best
            else f"it is the cheapest scheme that is as accurate as the best, {best.name} "
            f"(an error of {chosen.errors.rmse:.3g} against {best.errors.rmse:.3g})"
        )
    return f"Use {chosen.name} ({chosen.options}): {reason}{_time(chosen, ten_fold)}."


def _time(chosen: SchemeSummary, ten_fold: SchemeSummary) -> str:
    if chosen is ten_fold or not (chosen.seconds and ten_fold.seconds):
        return ""
    ratio = chosen.seconds / ten_fold.seconds
    if is_clearly_longer(chosen.seconds, ten_fold.seconds):
        return f"; it takes {ratio:.1f} times as long as 10-fold"
    if is_clearly_longer(ten_fold.seconds, chosen.seconds):
        return f"; it takes {ratio:.0%} of the time of 10-fold"
    return "; it takes about as long as 10-fold"


def method(summary: StudySummary) -> str:
    sentence = (
        f"Each scheme estimated {metric_words(summary.metric)} on the whole table with "
        f"{counted(summary.n_seeds, 'seed')}; the {summary.level * 100:g}% intervals are from the "
        "first, and the spread is their standard deviation. "
    )
    if (sampling := summary.sampling) is None:
        return sentence + (
            "A scheme agrees with 10-fold if its distance from 10-fold's mean over the seeds adds "
            f"at most {MARGIN:.0%} to 10-fold's error."
        )
    return sentence + (
        f"It was also run on {sampling.n_samples:,} samples of {sampling.sample_size:,} rows, "
        f"where the truth is the score of the sample's fit on {sampling.n_held_back:,} other rows. "
        "Bias, error (root mean squared), coverage and picks are from those. A scheme is as "
        f"accurate as the best if its error is at most {MARGIN:.0%} greater, give or take a "
        "standard error, and on the whole table it is within a standard error of 10-fold."
    )
