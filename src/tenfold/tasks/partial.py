"""What a result says of itself when its run was stopped."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tenfold.core.errands import Stopped
from tenfold.core.stopping import current_watch
from tenfold.core.summary import Summary
from tenfold.core.text import counted, joined
from tenfold.inference.method import Method
from tenfold.resampling.plan import Plan
from tenfold.tasks.results import Evaluation
from tenfold.tasks.run import Team

Result = TypeVar("Result", bound=Evaluation)


def cut_short(heading: Summary, method: Method, teams: Sequence[Team]) -> tuple[Summary, Method]:
    """The heading for what had finished, with its note, and the method that can read it."""
    plan, ledger, count = method.plan, teams[0].runs[0].ledger, heading.n_resamples
    of_all = f" of {plan.expected_count:,} resamples" if plan.expected_count else ""
    done = f"{count:,}{of_all}" if of_all else counted(count, "resample")
    words = [f"it rests on {f'all {count:,} resamples' if count == plan.expected_count else done}."]
    if count != plan.expected_count:
        heading = replace(heading, scheme=f"part of {heading.scheme} ({done})")
        n_tested = np.count_nonzero(plan.times_tested)
        if not plan.is_shuffled:
            words.append(
                f"They are the first, not a random choice, so the {counted(int(n_tested), 'row')} "
                "that they tested may be unlike the rest."
            )
    words += _about_left_out(teams)
    if method.n_extras:
        plain = method.without_extras()
        lost = [name for name in heading.metrics if method.needs_extras_for(ledger, name)]
        if not (metrics := [name for name in heading.metrics if name not in lost]):
            raise Stopped(f"the further fits for {joined(lost)} had finished")
        instead = "out-of-bag, with no correction" if plain.name else "by the default method"
        loss = f"there is no {joined(lost)}" if lost else f"the scores are {instead}"
        words.append(f"The method's further fits had not finished, so {loss}.")
        heading, method = replace(heading, metrics=metrics), plain
    return replace(heading, is_partial=True, notes=[current_watch().note(words)]), method


def _about_left_out(teams: Sequence[Team]) -> list[str]:
    runs = [run for team in teams for run in team.runs]
    if not (names := [run.name for run in runs if run.is_left_out]):
        return []
    who = (
        joined(names) if len(runs) == len(teams) else f"{len(names):,} of {len(runs):,} candidates"
    )
    return [f"Left out for having finished too few: {who}."]


def with_notes_of(heading: Summary, summary: Summary) -> Summary:
    return replace(summary, notes=[*heading.notes, *summary.notes])


def as_run(result: Result, heading: Summary, plan: Plan) -> Result:
    """With the heading's note, and with leave-one-out's scores under their rows, in order."""
    scores = result.scores
    if plan.order is not None:
        scores = scores.set_axis(plan.order[: len(scores)]).rename_axis("resample").sort_index()
    return replace(result, summary=with_notes_of(heading, result.summary), scores=scores)
