"""What a reader must know about a search, beyond the notes on its winner."""

from collections import Counter
from collections.abc import Iterator, Sequence
from numbers import Real

from tenfold.core.errors import first_line
from tenfold.core.summary import Note, Search, Summary
from tenfold.core.text import counted, joined, settings_words
from tenfold.tasks.run import Run

# These have no natural end, so a grid can stop short of the best value on either side.
_OPEN_ENDED = {"C", "gamma", "alpha", "learning_rate"}
_FEWEST_VALUES_FOR_AN_EDGE = 3


def quieten_ranking(run: Run) -> None:
    for kind, text in list(run.warning_texts.items()):
        if _is_about_ranking(text, run):
            del run.warning_texts[kind], run.warning_counts[kind]


def _is_about_ranking(text: str, run: Run) -> bool:
    """A column that is constant in a resample ranks last, as it should, which needs no warning."""
    is_constant = text.startswith(("Features [", "invalid value encountered in divide"))
    return is_constant and run.features.mean_share is not None


def about_refit(run: Run, caught: Sequence[Warning], error: str | None) -> Iterator[Note]:
    """A kind of warning that the resamples gave has been reported already."""
    texts = {type(warning): first_line(warning) for warning in caught}
    for kind, text in texts.items():
        if kind not in run.warning_counts and not _is_about_ranking(text, run):
            yield Note("warning", f"The winner's fit on all rows gave a {kind.__name__}: {text}")
    if error is not None:
        yield Note("fit-failed", f"The winner could not be fitted on all rows: {error}")


def about_search(
    summary: Summary, search: Search, winner: Run, runs: Sequence[Run]
) -> Iterator[Note]:
    total = len(search.candidates)
    if failed := [line for line in search.candidates if line.error is not None]:
        yield Note(
            "candidate-failed",
            f"{len(failed):,} of {counted(total, 'candidate')} failed and could not win, such as "
            f"{settings_words(failed[0].params)}: {failed[0].error}",
        )
    reasons = sum((run.refit_reasons for run in runs if run.error is None), Counter[str]())
    n_own = winner.refit_reasons.total()
    if reasons.total() > n_own and any(run.engine != "refit" for run in runs):
        yield Note(
            "partly-refit",
            f"scikit-learn made {reasons.total():,} of the search's "
            f"{sum(run.n_fits for run in runs):,} fits, because {reasons.most_common(1)[0][0]}.",
        )
    if edges := _at_edges(search, summary.ranked_by or ""):
        yield Note(
            "edge-of-grid",
            f"The score was still rising at the end of the values of {joined(edges)}; a wider "
            "grid may do better.",
        )


def _at_edges(search: Search, metric: str) -> list[str]:
    """The parameters whose next value inward is worse by half a standard error or more."""
    winner, edges = search.winner, []
    mark = winner.scores[metric] - (winner.standard_error or 0) / 2
    for name, value in winner.params.items():
        if name.rpartition("__")[2] not in _OPEN_ENDED or not isinstance(value, Real):
            continue
        tried = [line for line in search.candidates if name in line.params]
        if not all(isinstance(line.params[name], Real) for line in tried):
            continue
        values = {line.params[name] for line in tried}
        if len(values) < _FEWEST_VALUES_FOR_AN_EDGE or value not in (min(values), max(values)):
            continue
        if all(
            one.scores.get(metric, mark - 1) < mark for one in tried if one.params[name] != value
        ):
            edges.append(name)
    return edges
