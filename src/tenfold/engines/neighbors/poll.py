"""The settings of a grid as a few walks of one list, and the walks' answers as their responses."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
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


class Walk(NamedTuple):
    """One pass along each list, which fills a line of answers for each of `ks`."""

    first_line: int
    ks: Ints | tuple[int]
    by_distance: bool
    is_brute: bool


class Poll(NamedTuple):
    """`lines` has each setting and its line of answers, which is None if k is too large."""

    lines: list[tuple[Setting, int | None]]
    n_lines: int
    walks: list[Walk]
    largest_k: int
    has_brute: bool


class Answers(NamedTuple):
    """As `vote` fills them."""

    winners: Ints
    shares: Floats
    outcomes: Array


@lru_cache(64)
def plan_poll(settings: tuple[Setting, ...], n_train: int, n_columns: int) -> Poll:
    asked = [(one.by_distance, one.is_brute(n_train, n_columns), one.k) for one in settings]
    if not (rules := sorted({rule for rule in asked if rule[2] <= n_train})):
        raise Declined(TOO_FEW_ROWS)
    line_of, walks = {rule: line for line, rule in enumerate(rules)}, []
    for (by_distance, is_brute), alike in groupby(rules, lambda rule: rule[:2]):
        ks = [k for *_, k in alike]
        rising = (ks[0],) if len(ks) == 1 else np.array(ks, dtype=np.intp)
        walks.append(Walk(line_of[by_distance, is_brute, ks[0]], rising, by_distance, is_brute))
    lines = list(zip(settings, map(line_of.get, asked), strict=True))
    _, are_brute, every_k = zip(*rules, strict=True)
    return Poll(lines, len(rules), walks, max(every_k), any(are_brute))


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
        shape = poll.n_lines, len(queries)
        winners, outcomes = np.empty(shape, np.intp), np.empty(shape, np.int8)
        shares, n_troubled = np.empty((poll.n_lines, len(queries), self._n_shares)), 0
        for first_line, ks, by_distance, is_brute in poll.walks:
            n_troubled += vote(
                nearest.distances,
                nearest.rows,
                slots,
                queries,
                training.counts,
                training.leaves_out,
                ks,
                by_distance,
                self.labels,
                self._numbers,
                zones.brute if is_brute else zones.tree,
                np.empty(self._n_classes or 1),
                first_line,
                winners,
                shares,
                outcomes,
            )
        return Answers(winners, shares, outcomes), n_troubled

    def responses(self, answers: Answers, line: int, setting: Setting) -> Responses:
        if not self._n_shares:
            return {"predict": answers.winners[line]}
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
        found: list[Responses | Declined] = []
        for setting, line in poll.lines:
            if line is None:
                found.append(Declined(TOO_FEW_ROWS))
            elif n_blurred and np.mean(answers.outcomes[line] == BLURRED) > _MOST_BLURRED:
                why = "the neighbours depend on rounding, as they can on unscaled columns"
                found.append(Declined(why))
            else:
                found.append(self.responses(answers, line, setting))
        return found
