"""The score that a fitted model would get if its predictions told nothing about the target."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tenfold.core.arrays import Floats, Ints, count_rows, take_rows
from tenfold.core.predictions import Predictions, Request
from tenfold.metrics.scoring import Scoring

_ROWS_SHUFFLED, _FEWEST_SHUFFLES, _MOST_SHUFFLES = 20_000, 3, 100


def score_by_chance(scoring: Scoring, name: str, part: Predictions) -> float:
    """By formula where there is one, and else the mean over seeded shuffles of the target."""
    if name not in scoring.reads:
        outcome = part.scores.get(_by_chance(name), np.nan)
        return np.nan if isinstance(outcome, str) else outcome
    if metric := scoring.metric(name):
        with np.errstate(all="ignore"):
            if (score := metric.form.by_chance(scoring.batch([part]))) is not None:
                return metric.sign * score
    shuffled = (replace(part, rows=part.rows[order]) for order in _orders(len(part.rows)))
    return float(np.mean([scoring.score(name, [one]) for one in shuffled]))


def asking_for_chance(request: Request, n_rows: int) -> Request:
    """Scorers that need the estimator are also run on shuffled targets, when given every row."""
    shuffled = {
        _by_chance(name): partial(_on_shuffled_targets, scorer, n_rows)
        for name, scorer in request.scorers.items()
    }
    return replace(request, scorers={**request.scorers, **shuffled})


def _on_shuffled_targets(
    scorer: Callable[..., float], n_rows: int, fitted: Any, X: Any, y: Any, weights: Floats | None
) -> float:
    if count_rows(y) < n_rows:
        return np.nan
    scores = [
        scorer(fitted, X, take_rows(y, order), None if weights is None else weights[order])
        for order in _orders(n_rows)
    ]
    return float(np.mean(scores))


def _by_chance(name: str) -> str:
    return f"{name} by chance"


def _orders(n_rows: int) -> Iterator[Ints]:
    rng = np.random.default_rng(0)
    count = np.clip(_ROWS_SHUFFLED // n_rows, _FEWEST_SHUFFLES, _MOST_SHUFFLES)
    return (rng.permutation(n_rows) for _ in range(count))
