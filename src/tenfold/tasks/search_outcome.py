"""From a search's finished runs to its winner, that winner's honest score, and its fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from tenfold.core.errands import Stopped
from tenfold.core.errors import FitError, InputError, one_line, recorded_warnings
from tenfold.core.predictions import Kept
from tenfold.core.stopping import current_watch
from tenfold.core.summary import CandidateSummary, Feature, Search, Summary
from tenfold.engines.feature_names import kept_by
from tenfold.inference.picking import Rule, Scored, flattery, standard_error
from tenfold.models.columns import plain_name
from tenfold.tasks import search_notes, wording
from tenfold.tasks.conclude import conclude
from tenfold.tasks.final_fit import fit_on_all_rows
from tenfold.tasks.reading import Reader
from tenfold.tasks.run import Run, Team
from tenfold.tasks.search_results import Tuning
from tenfold.tasks.search_space import Candidate

# For each candidate that may win, its score on each metric that it has one for.
_Scores = dict[int, Mapping[str, Scored]]


class Field(NamedTuple):
    """Each candidate, by its place, has a run or else the reason why it could not be run."""

    listed: Sequence[Candidate]
    runs: Mapping[int, Run]
    refusals: Mapping[int, str]
    team: Team

    def without_unfinished(self) -> "Field":
        out = {at for at, run in self.runs.items() if run.is_left_out}
        old = [at for at in range(len(self.listed)) if at not in out]
        return Field(
            [self.listed[at] for at in old],
            {new: self.runs[at] for new, at in enumerate(old) if at in self.runs},
            {new: self.refusals[at] for new, at in enumerate(old) if at in self.refusals},
            self.team,
        )


def conclude_search(
    heading: Summary, reader: Reader, field: Field, rule_name: str, refit: bool
) -> Tuning:
    (listed, runs, refusals, team), design = field, reader.design
    scoring = team.runs[0].scoring
    metric = next((name for name in heading.metrics if scoring.is_better_higher(name)), None)
    if metric is None:
        raise InputError("No metric in scoring is better when higher, so none can pick a winner.")
    scores, errors = _score(reader, runs, metric)
    order = sorted(scores, key=lambda at: listed[at].flexibility)
    spreads = {at: standard_error(scores[at][metric].evidence, design) for at in order}
    rule = Rule(np.array(list(spreads.values())) * (rule_name == "one-se"))
    best = order[rule.pick(np.array([[scores[at][metric].value for at in order]]))[0]]
    scores[best] = reader.scored(runs[best], is_brief=False)
    by_metric = {
        name: [scores[at][name] for at in order]
        for name in heading.metrics
        if scoring.is_better_higher(name) and all(name in own for own in scores.values())
    }
    excess = flattery(
        by_metric[metric], by_metric, order.index(best), rule, design, reader.method.plan.seed
    )

    winner, lines = runs[best], []
    for at, candidate in enumerate(listed):
        line = CandidateSummary(candidate.params, {}, None, None, 0.0, "refit", refusals.get(at))
        if run := runs.get(at):
            values = {name: one.value for name, one in scores.get(at, {}).items()}
            spent = run.features.mean_share, run.seconds, run.engine, errors.get(at)
            line = CandidateSummary(candidate.params, values, spreads.get(at), *spent)
        lines.append(line)
    with recorded_warnings() as caught:
        try:
            final = partial(_fit_on_all_rows, winner, refit)
            fitted, kept, refit_error = current_watch().call(final, has_grace=True)
        except Stopped:
            heading = replace(heading, is_partial=True)
            fitted, kept, refit_error = None, None, "the run was stopped first"
    search = Search(rule_name, lines, best, _features(winner, kept))
    of_refit = list(search_notes.about_refit(winner, caught, refit_error))
    search_notes.quieten_ranking(winner)

    result = conclude(heading, reader, {winner: team}, excess)[winner.name]
    (own,) = result.summary.models
    summary = replace(
        result.summary,
        models=[replace(own, seconds=sum(run.seconds for run in team.runs))],
        ranked_by=metric,
        search=search,
    )
    notes = search_notes.about_search(summary, search, winner, list(runs.values()))
    summary = replace(
        summary,
        notes=[*summary.notes, *notes, *of_refit],
        method=wording.with_search(summary, search),
        verdict=wording.search_verdict(summary, search),
    )
    return Tuning(summary, result.scores, clone(result.model), fitted, refit_error)


def _score(reader: Reader, runs: Mapping[int, Run], metric: str) -> tuple[_Scores, dict[int, str]]:
    """Also why each other candidate failed: on a resample where any succeeded, or in scoring."""
    scores: _Scores = {}
    errors = {}
    most = max(np.count_nonzero(run.ledger.fitted) for run in runs.values())
    for at, run in runs.items():
        if run.error is not None or np.count_nonzero(run.ledger.fitted) < most:
            errors[at] = run.errors.most_common(1)[0][0]
        elif metric in (own := reader.scored(run, is_brief=True)):
            scores[at] = own
        else:
            cause = run.scoring.failures.get(metric, "it is undefined on these test rows")
            errors[at] = f"{metric} could not be computed: {cause}"
    if not scores:
        raise FitError(f"Every candidate failed; the first: {next(iter(errors.values()))}")
    return scores, errors


def _fit_on_all_rows(run: Run, refit: bool) -> tuple[Any, Kept | None, str | None]:
    """The model, what its selector keeps, and the error if either could not be had."""
    assert run.job is not None
    job, rows = run.job, np.arange(run.job.data.n_rows)
    try:
        if not refit:
            selects = job.request.kept_features
            return None, kept_by(job.fit_head(-1, rows)[0]) if selects else None, None
        fitted = fit_on_all_rows(job, run.estimator)
        is_bare = run.estimator is job.model.estimator
        kept = kept_by(fitted if is_bare else fitted.estimator.estimator)
    except Exception as error:
        return None, None, one_line(error)
    return fitted, kept, None


def _features(run: Run, kept: Kept | None) -> list[Feature]:
    """The most often kept first."""
    final = set() if kept is None else set(kept.names[kept.places].tolist())
    shares = run.features.shares()
    names = sorted(shares, key=lambda name: (-shares[name], name not in final))
    return [Feature(plain_name(name), shares[name], name in final) for name in names]
