"""Where a model went most wrong, as tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from rich.table import Table

from tenfold.core.arrays import Ints, count_rows, take_rows
from tenfold.core.errors import InputError
from tenfold.core.held_out import HeldOut, TestedRows
from tenfold.core.summary import ClassReport
from tenfold.core.text import printable, shortened
from tenfold.report.tables import literal, new_table, say_more

_MOST_ROWS, _MOST_FEATURES, _LONGEST_CELL = 10, 30, 32
_ORDERS = {
    "residual": "The largest errors.",
    "probability of actual": "The mistakes of which the model was surest.",
    "decision value": "The mistakes furthest on the wrong side.",
    "wrong in": "With only labels to go by: the rows missed most often, and in the rarest ways.",
}


def worst_rows(held_out: HeldOut, X: Any) -> tuple[Table | None, str]:
    """With their features, if `X` is given; and how they were chosen."""
    if X is not None and count_rows(X) != len(held_out.target):
        raise InputError(f"X has {count_rows(X):,} rows, but {len(held_out.target):,} were scored.")
    tested = held_out.first()
    places, heading, measures = _worst(held_out, tested)
    if not len(places):
        return None, ""
    rows = tested.rows[places]
    outcomes = [tested.actual[places], tested.predicted[places]]
    if held_out.classes is not None:
        outcomes = [held_out.classes[codes] for codes in outcomes]
    names, features, n_more = _features(X, rows)
    table = new_table(["row"], ["actual", "predicted", heading, *map(_cell, names)], False)
    numbers = rows if held_out.index is None else held_out.index[rows]
    for cells in zip(numbers, *outcomes, measures, *features, strict=True):
        table.add_row(*(literal(_cell(value)) for value in cells))
    say_more(table, n_more, "columns")
    return table, _ORDERS[heading]


def commonest_confusions(report: ClassReport) -> Table | None:
    wrong = report.confusion * (1 - np.eye(len(report.labels)))
    table = new_table(["actual", "predicted as"], ["rows", "of its class"], False)
    for cell in np.argsort(-wrong, axis=None, kind="stable")[:_MOST_ROWS]:
        actual, predicted = divmod(int(cell), len(wrong))
        if count := wrong[actual, predicted]:
            names = (literal(_cell(report.labels[at])) for at in (actual, predicted))
            share = count / report.columns["rows"][actual]
            table.add_row(*names, f"{count:,.1f}".removesuffix(".0"), f"{share:.1%}")
    return table if table.row_count else None


def _worst(held_out: HeldOut, tested: TestedRows) -> tuple[Ints, str, Sequence[Any]]:
    """Their places among the tested rows, the name of what ranks them, and its values."""
    wrong = np.flatnonzero((tested.predicted != tested.actual) & (tested.weights > 0))
    actual, predicted = tested.actual[wrong], tested.predicted[wrong]

    def top(badness: Any) -> Ints:
        return np.argsort(-badness, kind="stable")[:_MOST_ROWS]

    if held_out.classes is None:
        order = top(np.abs(residuals := actual - predicted))
        return wrong[order], "residual", residuals[order].tolist()
    if tested.probabilities is not None:
        order = top(-(given := tested.probabilities[wrong, actual]))
        return wrong[order], "probability of actual", [f"{p:.3f}" for p in given[order]]
    if tested.leaning is not None:
        order = top(np.abs(values := tested.leaning[wrong]))
        return wrong[order], "decision value", [f"{value:.3g}" for value in values[order]]
    missed, times = (counts[tested.rows[wrong]] for counts in held_out.misses())
    _, kinds, alike = np.unique(
        actual * len(held_out.classes) + predicted, return_inverse=True, return_counts=True
    )
    # One more test in the divisor puts 3 of 3 ahead of 1 of 1.
    order = np.lexsort([alike[kinds], -missed / (times + 1)])[:_MOST_ROWS]
    return wrong[order], "wrong in", [f"{missed[at]} of {times[at]}" for at in order]


def _features(X: Any, rows: Ints) -> tuple[Sequence[Any], Sequence[Any], int]:
    """The first columns' names and values, and how many more there are."""
    if X is None or hasattr(X, "tocsr"):
        return [], [], 0
    values = np.asarray(take_rows(X, rows), dtype=object).reshape(len(rows), -1).T
    names = list(getattr(X, "columns", (f"x{at}" for at in range(len(values)))))
    return names[:_MOST_FEATURES], list(values[:_MOST_FEATURES]), len(names) - _MOST_FEATURES


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:.5g}"
    return shortened(printable(str(value).removesuffix(" 00:00:00")), _LONGEST_CELL)
