"""Picking a winner, and how much that flatters its score (BBC-CV, by Tsamardinos and others).

Rows are drawn with replacement; the rule picks on those, and its pick is scored on the rest. Each
score moves by the rows' effects on it, which is exact for a mean over rows, so nothing is refitted.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.core.summary import Estimate
from tenfold.inference.blocks import block_length
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence, mean_of_defined
from tenfold.inference.row_variance import fit_variances

_DRAWS = 1000
# Independent units can be merged with no change to the spread of their sum.
_MOST_UNITS = 500
_TIED = 1e-12
# Two held-out rows help to predict each other, so a chance likeness between them counts up to twice
# in the score, but once in a draw. The factor for one pass was chosen on simulated noise.
_SINGLE_PASS, _BOTH_WAYS = 1.2, 2.0
_RIVALS_WEIGHED = 5
_FAR_BEHIND = 4


class Scored(NamedTuple):
    """A candidate's evidence on one metric, and the value that the method makes of it."""

    value: float
    evidence: Evidence


@dataclass(frozen=True)
class Rule:
    """The first candidate that is within its `allowances` entry of the best one."""

    allowances: Floats

    def pick(self, scores: Floats) -> Ints:
        """For each row of candidates' scores."""
        best = scores.argmax(axis=1)
        highest = scores[np.arange(len(scores)), best]
        least = highest - self.allowances[best] - _TIED * np.abs(highest)
        return (scores >= least[:, None]).argmax(axis=1)


def standard_error(evidence: Evidence, design: Design) -> float:
    """As if held-out rows were independent, which the usual rule of one standard error assumes."""
    by_rows = evidence.effects is not None
    units = _units(evidence, design, by_rows)
    n_units, moves = np.count_nonzero(np.bincount(units)), _moves(evidence, design, units, by_rows)
    return float(np.sqrt(moves @ moves * n_units / (n_units - 1))) if n_units > 1 else 0.0


def flattery(
    ranking: Sequence[Scored],
    metrics: Mapping[str, Sequence[Scored]],
    winner: int,
    rule: Rule,
    design: Design,
    seed: int,
) -> dict[str, float]:
    """By how much the winner's score is too good, for each metric on which that can be told."""
    # To beat a rival that is far behind, the winner needed no luck of its own.
    mark = ranking[winner].value - _luck(ranking[winner], _FAR_BEHIND, design)
    close = [at for at, one in enumerate(ranking) if one.value >= mark]
    most_luck = math.sqrt(2 * math.log(len(close)))
    contest = [ranking[at] for at in close], close.index(winner), Rule(rule.allowances[close])
    draws: dict[bool, _Draws] = {}
    found = {}
    for name, scored in metrics.items():
        both = [one.evidence for one in (*ranking, *scored)]
        by_rows = all(evidence.effects is not None for evidence in both)
        if not by_rows and any(len(evidence.defined_scores) < 2 for evidence in both):
            continue
        if by_rows not in draws:
            draws[by_rows] = _Draws(*contest, design, by_rows, seed)
        if len(draws[by_rows].picks):
            # A rival's wild row would otherwise be charged to the winner.
            limit = _luck(scored[winner], most_luck, design)
            lead = draws[by_rows].flattery([scored[at] for at in close])
            found[name] = min(max(lead, -limit), limit)
    return found


def _luck(scored: Scored, n_errors: float, design: Design) -> float:
    """So many standard errors; and what rows that were missed could do, even to a perfect score."""
    spread = math.sqrt(_BOTH_WAYS) * standard_error(scored.evidence, design)
    return n_errors * spread + scored.evidence.reach[0] + _TIED * abs(scored.value)


def corrected(estimate: Estimate, flattery: float, bounds: tuple[float, float]) -> Estimate:
    """The correction can overshoot, so the interval lies around the uncorrected score as well."""
    value = float(np.clip(estimate.value - flattery, *bounds))
    estimate = replace(estimate, value=value, uncorrected=estimate.value)
    if estimate.low is None or estimate.high is None:
        return estimate
    ends = np.clip([estimate.low - max(flattery, 0), estimate.high - min(flattery, 0)], *bounds)
    return replace(estimate, low=float(ends[0]), high=float(ends[1]))


class _Draws:
    def __init__(
        self,
        ranking: Sequence[Scored],
        winner: int,
        rule: Rule,
        design: Design,
        by_rows: bool,
        seed: int,
    ) -> None:
        self._design, self._by_rows, self._winner = design, by_rows, winner
        units = _units(ranking[winner].evidence, design, by_rows)
        self._units = (np.cumsum(np.bincount(units) > 0) - 1)[units] % _MOST_UNITS
        shares = np.bincount(self._units) / len(units)
        drawn = np.random.default_rng([seed, _DRAWS]).integers(
            len(shares), size=(_DRAWS, len(shares))
        )
        drawn += len(shares) * np.arange(_DRAWS)[:, None]
        copies = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        copies = copies[~copies.all(axis=1)].astype(np.float64)
        values, moves = self._table(ranking)
        self.picks = rule.pick(values + copies @ moves.T / (copies @ shares)[:, None])
        self._left_out = (copies == 0).astype(np.float64)
        self._left_out /= (self._left_out @ shares)[:, None]
        self._left_out *= self._allowance(ranking)

    def flattery(self, scored: Sequence[Scored]) -> float:
        """The winner's lead over each draw's pick, on the rows that the draw left out.

        The winner's own score there averages to its score on all rows. Taking it draw by draw
        cancels the draws' noise, so a winner that is always picked is not corrected at all.
        """
        picked, places = np.unique(np.append(self.picks, self._winner), return_inverse=True)
        values, moves = self._table([scored[candidate] for candidate in picked])
        scores = values + self._left_out @ moves.T
        return float(np.mean(scores[:, places[-1]] - scores[np.arange(len(scores)), places[:-1]]))

    def _allowance(self, ranking: Sequence[Scored]) -> float:
        """How much more luck there is in the winner's lead than independent rows would bring.

        Repeats average away much of each row's own luck, but little of what rows share.
        """
        design, best = self._design, ranking[self._winner].evidence
        if design.kind == "forward" or design.n_resamples == 1:
            return 1.0
        if design.kind == "leave-one-out":
            return _BOTH_WAYS
        counts = np.bincount(self.picks[self.picks != self._winner])
        rivals = np.argsort(-counts)[: _RIVALS_WEIGHED * self._by_rows]
        of_one_fit, of_mean_fit = sum(
            (counts[at] * fit_variances(best - ranking[at].evidence, design) for at in rivals),
            np.zeros(2),
        )
        return min(_BOTH_WAYS, _SINGLE_PASS * (of_one_fit / of_mean_fit if of_mean_fit else 1))

    def _table(self, scored: Sequence[Scored]) -> tuple[Floats, Floats]:
        moves = [_moves(one.evidence, self._design, self._units, self._by_rows) for one in scored]
        return np.array([one.value for one in scored]), np.array(moves)


def _units(evidence: Evidence, design: Design, by_rows: bool) -> Ints:
    """What is drawn as one, for each kept prediction or else for each resample."""
    if not by_rows or evidence.effects is None:
        return np.arange(design.n_resamples)
    if design.times is None:
        return design.rows if design.groups is None else design.groups
    stamps = np.unique(design.times, return_inverse=True)[1]
    series = np.bincount(stamps, _centred(evidence.effects)).astype(np.float64)
    return stamps // block_length(series)


def _moves(evidence: Evidence, design: Design, units: Ints, by_rows: bool) -> Floats:
    """Each unit's part in the score's distance from its mean."""
    if by_rows and evidence.effects is not None:
        return np.bincount(units, _centred(evidence.effects)) / len(units)
    # Resamples that test the same rows again vary as much as that many fewer would.
    return np.bincount(units, _centred(evidence.scores)) * np.sqrt(design.passes) / len(units)


def _centred(values: Floats) -> Floats:
    """With zero for NaN."""
    if not np.isnan(mean := values.mean()):
        return values - mean
    return np.nan_to_num(values - mean_of_defined(values))
