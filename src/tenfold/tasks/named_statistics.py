"""A statistic's name and the user's columns, as something to count."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from tenfold.core.arrays import Array, Floats
from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError, listing, unknown
from tenfold.core.predictions import Predictions, Response
from tenfold.core.text import metric_words
from tenfold.metrics.builtin import METRICS, Metric
from tenfold.metrics.statistics import sums
from tenfold.metrics.statistics.of_metric import OfMetric
from tenfold.metrics.statistics.quantile import Quantile
from tenfold.metrics.statistics.statistic import Difference, Ratio, Statistic
from tenfold.tasks import criteria, inputs
from tenfold.tasks.samples import Samples

_OF_ONE = ("mean", "median", "quantile", "variance", "std")
_OF_TWO = ("correlation", "ratio")
_WORDS = {"std": "standard deviation", "ratio": "ratio of means"}
# Squares of anything larger would overflow when they are cubed.
_LARGEST = 1e50


def arrange(
    name: str, columns: list[Any], paired: bool | None, missing: str
) -> tuple[list[Any], bool]:
    """The columns, with a table taken apart, and whether they are paired."""
    if name not in (*_OF_ONE, *_OF_TWO, *METRICS):
        raise unknown("statistic", name, [*_OF_ONE, *_OF_TWO, *METRICS])
    if missing == "keep":
        raise InputError("Only a function can be given missing values; pass missing='drop'.")
    if len(columns) == 1 and len(columns[0].shape) == 2:
        table = columns[0]
        if hasattr(table, "iloc"):
            columns = [column for _, column in table.items()]
        else:
            columns = (
                table.get_columns() if hasattr(table, "get_columns") else list(np.asarray(table).T)
            )
    usual = 1 if name in _OF_ONE else 2
    if not usual <= len(columns) <= usual + (name != "ratio"):
        what = (
            "the truth and the predictions"
            if name in METRICS
            else ("one column", "two columns")[usual - 1]
        )
        more = ", or one more for a difference" * (name != "ratio")
        raise InputError(f"{name!r} takes {what}{more}; it was given {len(columns)}.")
    may_be_apart = len(columns) == 2 and name in (*_OF_ONE, "ratio")
    if may_be_apart and paired is None:
        if len(columns[0]) == len(columns[1]):
            raise InputError(
                "Say whether the two columns are measured on the same rows (paired=True) or are "
                "independent samples (paired=False)."
            )
        paired = False
    if paired is False and len(columns) > 1 and not may_be_apart:
        raise InputError(f"{name!r} reads its columns row by row, so they must be paired.")
    return columns, paired is not False or len(columns) == 1


def named_statistic(name: str, samples: Samples, q: Any, positive: Any) -> tuple[Statistic, str]:
    """The statistic, and its description."""
    if (name == "quantile") != (q is not None):
        raise InputError("q is the share for the statistic 'quantile', and each needs the other.")
    if not (q is None or (isinstance(q, Real) and 0 < float(q) < 1)):
        raise InputError(f"q must be between 0 and 1, such as 0.9, not {q!r}.")
    if name in METRICS:
        parts, words = _of_metric(name, samples.columns, positive)
    elif positive is not None:
        raise InputError("positive applies only to a metric of two classes.")
    else:
        columns = [_numbers(column, "The data") for column in samples.columns]
        starts = [0, 0 if samples.is_paired else len(columns[0])]
        words = f"{q:g} quantile" if q else _WORDS.get(name, name)
        if name == "correlation":
            parts = [sums.correlation(columns[0], other) for other in columns[1:]]
        else:
            parts = [_of_one(name, *pair, q) for pair in zip(columns, starts, strict=False)]
    if name == "ratio":
        return Ratio(*parts), words
    return (parts[0], words) if len(parts) == 1 else (Difference(*parts), f"difference in {words}")


def _of_one(name: str, values: Floats, start: int, q: Any) -> Statistic:
    if name in ("median", "quantile"):
        return Quantile(values, float(q or 0.5), start)
    if name in ("variance", "std"):
        return sums.variance(values, start, 0.5 if name == "std" else 1.0)
    return sums.Mean(values, start)


def _of_metric(name: str, columns: Sequence[Any], positive: Any) -> tuple[list[Statistic], str]:
    metric, (truth, *predicted), words = METRICS[name], columns, metric_words(name)
    if metric.target == "numbers":
        target = _numbers(truth, "The truth")
        data = Dataset(target, target, target)
        answers = [_numbers(column, "The predictions") for column in predicted]
    else:
        labels = [_labels(one) for one in (columns if metric.reads == ("predict",) else [truth])]
        data, answers = _classes(name, labels)
    code = criteria.choose_positive(positive, data) if positive is not None else 1
    if metric.target != "numbers" and not answers:
        answers = [_scores(column, metric, data, code) for column in predicted]
    if metric.target == "two classes" and data.classes is not None:
        words += f" for class {data.classes.tolist()[code]}"
    rows, seen = np.arange(data.n_rows), np.arange(data.n_classes) if data.n_classes else None
    response: Response = metric.reads[0]
    wholes = [Predictions(rows, seen, {response: answer}) for answer in answers]
    return [OfMetric(metric, data, whole, code) for whole in wholes], words


def _classes(name: str, labels: Sequence[Array]) -> tuple[Dataset, list[Array]]:
    """The truth, and any predicted labels, as places among the classes of both."""
    if len({values.dtype.kind in "biuf" for values in labels}) > 1:
        raise InputError("The truth and the predictions must both be text, or both be numbers.")
    classes, codes = inputs.encode("The labels", np.concatenate(labels))
    target, *answers = np.split(codes, len(labels))
    if len(classes) > inputs.MOST_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes; the limit is {inputs.MOST_CLASSES:,}."
        )
    if target.max() > target.min() and any(not np.isin(one, target).any() for one in answers):
        actual = listing(classes[np.unique(target)].tolist())
        raise InputError(f"No predicted label is among the true ones, {actual}.")
    if target.min() == target.max() and name != "accuracy":
        raise InputError(f"The truth has only one class, so {name!r} is undefined.")
    data = Dataset(target, classes[target], target, classes)
    criteria.check_metric(name, "classification", data)
    return data, answers


def _labels(column: Any) -> Array:
    values = inputs.as_values(column)
    if values.ndim > 1 or (values.dtype.kind == "f" and (values % 1).any()):
        raise InputError("This metric takes one column of labels, not scores or probabilities.")
    return values


def _scores(column: Any, metric: Metric, data: Dataset, positive: int) -> Floats:
    """One column is for the positive class; several are for the classes in sorted order."""
    values, n_classes = _numbers(column, "The predictions", may_be_table=True), data.n_classes
    if values.shape[1:] != (n_classes,) and not (values.ndim == 1 and n_classes == 2):
        raise InputError(f"The predictions need a column for each of the {n_classes} classes.")
    if metric.reads[0] == "decision_function":
        return (values if values.ndim == 1 else values[:, positive]) * (1 if positive else -1)
    if values.ndim == 1:
        values = np.column_stack([1 - values, values][:: 1 if positive else -1])
    if values.min() < 0 or np.abs(values.sum(axis=1) - 1).max() > 1e-3:
        raise InputError("This metric takes probabilities, which lie from 0 to 1 and add up to 1.")
    return values


def _numbers(column: Any, name: str, may_be_table: bool = False) -> Floats:
    values = inputs.as_values(column)
    if values.ndim > 1 + may_be_table:
        raise InputError(f"{name} must be one column of numbers, but its shape is {values.shape}.")
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, not values such as {values.flat[0]!r}.")
    values = values.astype(np.float64, copy=False)
    if not max(-values.min(), values.max()) <= _LARGEST:
        raise InputError(f"{name} has values that are missing, infinite or beyond {_LARGEST:.0e}.")
    return values
