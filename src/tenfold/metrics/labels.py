"""Metrics of predicted labels, from each class's totals. As in scikit-learn, 0/0 is 0."""

from collections.abc import Callable

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import Reach, RowMean, Totals

# From the weight of (correct, predicted, actual) rows to a numerator and a denominator.
Ratio = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

RATIOS: dict[str, Ratio] = {
    "precision": lambda correct, predicted, actual: (correct, predicted),
    "recall": lambda correct, predicted, actual: (correct, actual),
    "f1": lambda correct, predicted, actual: (2 * correct, predicted + actual),
    "jaccard": lambda correct, predicted, actual: (correct, predicted + actual - correct),
}


def balanced_accuracy(totals: Floats, positive: int) -> Floats:
    correct, _, actual, _ = totals
    return _divide(correct, actual).sum(axis=1) / np.count_nonzero(actual, axis=1)


def matthews_corrcoef(totals: Floats, positive: int) -> Floats:
    correct, predicted, actual, _ = totals
    weight = actual.sum(axis=1)
    covariance = correct.sum(axis=1) * weight - (actual * predicted).sum(axis=1)
    actual_variance = weight**2 - (actual**2).sum(axis=1)
    predicted_variance = predicted.sum(axis=1) ** 2 - (predicted**2).sum(axis=1)
    return _divide(covariance, np.sqrt(actual_variance * predicted_variance))


def specificity(totals: Floats, positive: int) -> Floats:
    return averaged(RATIOS["recall"], "binary", totals, 1 - positive)


def positive_likelihood_ratio(totals: Floats, positive: int) -> Floats:
    return specificity(totals, 1 - positive) / (1 - specificity(totals, positive))


def negative_likelihood_ratio(totals: Floats, positive: int) -> Floats:
    return 1 / positive_likelihood_ratio(totals, 1 - positive)


def averaged(ratio: Ratio, average: str, totals: Floats, positive: int) -> Floats:
    """A per-class ratio, averaged as "binary", "micro", "macro" or "weighted"."""
    correct, predicted, actual, occurrences = totals
    above, below = ratio(correct, predicted, actual)
    if average == "micro":
        return _divide(above.sum(axis=1), below.sum(axis=1))
    per_class = _divide(above, below)
    if average == "binary":
        return per_class[:, positive]
    if average == "weighted":
        return (per_class * actual).sum(axis=1) / actual.sum(axis=1)
    return per_class.sum(axis=1) / np.count_nonzero(occurrences, axis=1)


def by_class(confusion: Floats) -> dict[str, Floats]:
    """Each class's precision, recall and F1 against the rest, and its rows."""
    totals = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)
    ratios = {name: _divide(*RATIOS[name](*totals)) for name in ("precision", "recall", "f1")}
    return {**ratios, "rows": totals[2]}


def _divide(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below != 0)


def _is_correct(batch: Batch) -> Floats:
    return (batch.truth == batch.predicted).astype(np.float64)


def _accuracy_by_chance(batch: Batch) -> float:
    return _shuffled_totals(batch)[0].sum() / batch.total_weight[0]


def _accuracy_reach(batch: Batch, share: float) -> Reach:
    accuracy, part = batch.mean(_is_correct(batch))[0], share / (1 + share)
    return accuracy * part, (1 - accuracy) * part


def _lacks_a_class(totals: Floats) -> bool:
    """Such a test set scores 0 for that class, or ignores it, whatever the model does."""
    actual = totals[2]
    return not actual[:, actual.sum(axis=0) > 0].all()


def _shuffled_totals(batch: Batch) -> Floats:
    _, predicted, actual, occurrences = batch.class_totals
    return np.array([predicted * actual / batch.total_weight[0], predicted, actual, occurrences])


def _class_sizes(totals: Floats) -> Floats:
    """A total of zero stays zero, since a class that is absent is not averaged in."""
    correct, predicted, actual, occurrences = totals
    return np.array([np.maximum(correct, actual), predicted, actual, 0 * occurrences])


def _by_row(batch: Batch, gradient: Floats) -> Floats:
    correct, predicted, actual, _ = gradient
    truth = batch.truth
    return _is_correct(batch) * correct[truth] + predicted[batch.predicted] + actual[truth]


def _extreme_rows(totals: Floats, gradient: Floats) -> Floats:
    """A right row of the class that gains most, and wrong rows among those that lose most."""
    present = np.flatnonzero(totals[2])
    by_predicted, by_actual = (
        np.argsort(gradient[1])[:2],
        present[np.argsort(gradient[2, present])[:2]],
    )
    gains = gradient[:3, present].sum(axis=0)
    # The precision of a class that is never predicted has no gradient, but much to gain.
    best = {present[gains.argmax()], present[totals[1, present].argmin()]}
    pairs = [(actual, predicted) for actual in by_actual for predicted in by_predicted]
    pairs += [(code, code) for code in best]
    rows = np.zeros((len(totals), len(pairs), totals.shape[1]))
    for place, (actual, predicted) in enumerate(pairs):
        rows[0, place, actual] = actual == predicted
        rows[1, place, predicted] = rows[2, place, actual] = 1
    return rows


ACCURACY = RowMean(_is_correct, _accuracy_by_chance, _accuracy_reach)
CLASS_TOTALS = Totals(
    of=lambda batch: batch.class_totals,
    misleads=_lacks_a_class,
    shuffled=_shuffled_totals,
    sizes=_class_sizes,
    by_row=_by_row,
    extremes=_extreme_rows,
)
