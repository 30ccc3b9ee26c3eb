"""Scores and held-out predictions as frames, and a frame as a file for a spreadsheet."""

import re
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from tenfold.core.errors import InputError
from tenfold.core.held_out import HeldOut
from tenfold.core.summary import Summary

# Where a spreadsheet could see a formula start; in many countries it also splits at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\s*[=+\-@].)", re.DOTALL)
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def scores_frame(summary: Summary) -> pd.DataFrame:
    rows = []
    for line in filter(None, [*summary.models, summary.baseline]):
        for metric in summary.metrics:
            found = line.estimates.get(metric)
            ends = (found.value, found.low, found.high, found.method) if found else (None,) * 4
            rows.append((line.name, metric, *ends, line.engine))
    columns = ["model", "metric", "value", "low", "high", "method", "engine"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:5], float))


def predictions_frame(summary: Summary) -> pd.DataFrame:
    """Of several models, each column has its model's name in front. One that failed has none."""
    models = {line.name: line.held_out for line in summary.models if line.held_out}
    if not models:
        raise InputError(
            "There are no held-out predictions; they need one target, a model that did not fail, "
            "and a metric that reads predictions."
        )
    first = next(iter(models.values()))
    columns = {"actual": _values(first, first.target)}
    for name, held_out in models.items():
        prefix = f"{name}_" if len(summary.models) > 1 else ""
        columns |= {prefix + heading: values for heading, values in _columns(held_out).items()}
    frame = pd.DataFrame(columns, first.index, copy=False)
    return frame if any(frame.index.names) or frame.index.nlevels > 1 else frame.rename_axis("row")


def _columns(held_out: HeldOut) -> dict[str, Any]:
    tested, classes = held_out.first(), held_out.classes

    def by_row(values: Any, untested: float = np.nan) -> Any:
        column = np.full(len(held_out.target), untested)
        column[tested.rows] = values
        return column

    if classes is None:
        residuals = tested.actual - tested.predicted
        return {"predicted": by_row(tested.predicted), "residual": by_row(residuals)}
    columns = {"predicted": _values(held_out, by_row(tested.predicted, -1))}
    if tested.probabilities is not None:
        for at in [held_out.positive] if len(classes) == 2 else range(len(classes)):
            columns[f"probability_{classes[at]}"] = by_row(tested.probabilities[:, at])
    elif tested.leaning is not None:
        columns["decision_value"] = by_row(tested.leaning)
    return columns


def _values(held_out: HeldOut, values: Any) -> Any:
    if held_out.classes is None:
        return values.copy()
    return pd.Categorical.from_codes(values, pd.Index(held_out.classes))


def write_delimited(frame: pd.DataFrame, file: BinaryIO, separator: str) -> None:
    """The frame's text is in its headings and its categories."""
    texts, columns = list(frame.columns), {}
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            texts += map(str, column.cat.categories)
            column = column.map(_inert, na_action="ignore")
        columns[_inert(name)] = column
    # Without a byte-order mark, Excel reads UTF-8 as its system's own encoding.
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    # With both characters in the line's end, text that holds either is quoted.
    inert = pd.DataFrame(columns, copy=False)
    inert.to_csv(file, sep=separator, encoding=encoding, lineterminator="\r\n")


def _inert(value: Any) -> str:
    text = str(value)
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)
