"""The settings of a grid as rules for one vote, and the vote's answers as their responses."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.engines.neighbors.nearest import Nearest, Training
from tenfold.engines.neighbors.rounding import Zones
from tenfold.engines.neighbors.vote import BLURRED, vote
from tenfold.engines.solver import Responses
from tenfold.engines.table import Declined, Fold, Table

NO_LABELS, NO_NUMBERS = np.empty(0, dtype=np.intp), np.empty(0)
TOO_FEW_ROWS = "n_neighbors is more than the number of training rows"
_MOST_COLUMNS_FOR_TREE = 15
_MOST_BLURRED = 0.01


class Setting(NamedTuple):
    """All that an estimator's answers depend on."""

    k: int
    by_distance: bool
    algorithm: str

    @classmethod
    def of(cls, estimator: Any) -> "Setting":
        return cls(int(estimator.n_neighbors), estimator.weights == "distance", estimator.algorithm)

    def is_brute(self, n_train: int, n_columns: int) -> bool:
        """Whether scikit-learn would use its brute search, which rounds more than its trees."""
        is_wide = n_columns > _MOST_COLUMNS_FOR_TREE or self.k >= n_train // 2
        return self.algorithm == "brute" or (self.algorithm == "auto" and is_wide)


class Poll(NamedTuple):
    """`lines` has each setting's place in `rules`, or None if its k is more than there are rows."""

    rules: Ints
    settings: tuple[Setting, ...]
    lines: list[int | None]
    largest_k: int
    has_brute: bool


class Answers(NamedTuple):
    """As `vote` fills them."""

    winners: Ints
    shares: Floats
    outcomes: Array


@lru_cache(64)
def plan_poll(settings: tuple[Setting, ...], n_train: int, n_columns: int) -> Poll:
    asked = [(one.by_distance, one.k, one.is_brute(n_train, n_columns)) for one in settings]
    if not (rules := sorted({rule for rule in asked if rule[1] <= n_train})):
        raise Declined(TOO_FEW_ROWS)
    line_of = {rule: line for line, rule in enumerate(rules)}
    lines, (_, ks, are_brute) = [line_of.get(rule) for rule in asked], zip(*rules, strict=True)
    return Poll(np.array(rules, dtype=np.intp), settings, lines, max(ks), any(are_brute))


class Voters:
    """What each row of the table votes for."""

    def __init__(self, table: Table, wants_shares: bool) -> None:
        self.labels, self._numbers = table.target, NO_NUMBERS
        self._n_classes = len(table.classes)
        self._n_shares = self._n_classes if wants_shares else 0
        if not self._n_classes:
            self.labels, self._numbers, self._n_shares = NO_LABELS, table.target.astype(float), 1
        self._is_single = table.target.dtype == np.float32

    def vote(
        self,
        poll: Poll,
        nearest: Nearest,
        slots: Ints,
        training: Training,
        queries: Ints,
        zones: Zones,
    ) -> tuple[Answers, int]:
        """The answers, and how many of them are short or blurred."""
        shape = len(poll.rules), len(queries)
        winners, outcomes = np.empty(shape, np.intp), np.empty(shape, np.int8)
        shares = np.empty((*shape, self._n_shares))
        n_troubled = vote(
            nearest.distances,
            nearest.rows,
            slots,
            queries,
            training.counts,
            training.leaves_out,
            poll.rules,
            self.labels,
            self._numbers,
            zones.tree,
            zones.brute,
            np.empty(self._n_classes or 1),
            winners,
            shares,
            outcomes,
        )
        return Answers(winners, shares, outcomes), n_troubled

    def responses(self, answers: Answers, line: int, setting: Setting) -> Responses:
        if self._n_classes:
            return {"predict": answers.winners[line], "predict_proba": answers.shares[line]}
        # A plain mean keeps the target's precision, and a weighted one is always double.
        dtype = np.float32 if self._is_single and not setting.by_distance else np.float64
        return {"predict": answers.shares[line, :, 0].astype(dtype)}

    def hand_out(
        self, poll: Poll, fold: Fold, answers: Answers, n_blurred: int
    ) -> Sequence[Responses | Declined]:
        """For each of the poll's settings."""
        if self._n_shares > 1 and len(fold.seen) < self._n_shares:
            answers = answers._replace(shares=answers.shares[:, :, fold.seen])
        most_blurred = _MOST_BLURRED * len(fold.rows)
        found: list[Responses | Declined] = []
        for setting, line in zip(poll.settings, poll.lines, strict=True):
            if line is None:
                found.append(Declined(TOO_FEW_ROWS))
            elif n_blurred and np.count_nonzero(answers.outcomes[line] == BLURRED) > most_blurred:
                why = "the neighbours depend on rounding, as they can on unscaled columns"
                found.append(Declined(why))
            else:
                found.append(self.responses(answers, line, setting))
        return found
