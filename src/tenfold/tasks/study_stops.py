"""What is left of a study's rounds when its run was stopped."""

from dataclasses import replace

from tenfold.core.errands import Stopped
from tenfold.core.stopping import current_watch
from tenfold.core.summary import Note, Summary
from tenfold.core.text import joined
from tenfold.resampling.rivals import LEAVE_ONE_OUT, TEN_FOLD
from tenfold.tasks.study_outcome import conclude_study
from tenfold.tasks.study_results import Study
from tenfold.tasks.study_rounds import Rounds


def conclude_part(
    heading: Summary, rounds: Rounds, notes: list[Note], n_seeds: int, n_samples: int
) -> Study:
    """From the seeds that all schemes had finished. `n_seeds` and `n_samples` were planned."""
    begun = {name: trials for name, trials in rounds.on_table.items() if trials}
    if TEN_FOLD not in begun or len(begun) < 2:
        raise Stopped("10-fold and another scheme had finished")
    n_done = min(len(trials) for name, trials in begun.items() if name != LEAVE_ONE_OUT)
    for trials in begun.values():
        del trials[n_done:]
    if n_samples:
        rounds.why_no_truth = rounds.why_no_truth or "the run stopped before enough had finished"
    study = conclude_study(heading, rounds, notes)
    summary = study.summary

    n_sampled = summary.sampling.n_samples if summary.sampling else 0
    of_samples = f" and {n_sampled:,} of {n_samples:,} samples" * bool(n_samples)
    words = [f"it rests on {n_done:,} of {n_seeds:,} seeds{of_samples}."]
    if unfinished := [name for name in rounds.on_table if name not in begun]:
        words.append(f"Left out for not having finished: {joined(unfinished)}.")
    notes = [current_watch().note(words), *summary.notes]
    return replace(study, summary=replace(summary, notes=notes, is_partial=True))
