"""Metrics of the order in which a model ranks rows. They are NaN where a class is absent."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tenfold.core.arrays import Array, Floats, Mask
from tenfold.metrics.batch import Batch
from tenfold.metrics.forms import OfRows, Reach


class _Ranking:
    """The weight of positive and of negative rows at each distinct score, highest score first."""

    def __init__(self, scores: Array, is_positive: Mask, weights: Floats) -> None:
        self._order = np.argsort(scores)[::-1]
        ranked = scores[self._order]
        self._is_new = np.concatenate([[True], ranked[1:] != ranked[:-1]])
        self._is_positive = is_positive[self._order]
        starts, self._weights = np.flatnonzero(self._is_new), weights[self._order]
        self.positives = np.add.reduceat(self._weights * self._is_positive, starts)
        self.negatives = np.add.reduceat(self._weights * ~self._is_positive, starts)
        if not np.isfinite(scores).all():
            self.positives[:] = np.nan

    def by_row(self, for_positives: Floats, for_negatives: Floats) -> Floats:
        """Each row's weight times the value at its score, in the rows' own order."""
        places, values = np.cumsum(self._is_new) - 1, np.empty(len(self._order))
        values[self._order] = self._weights * np.where(
            self._is_positive, for_positives[places], for_negatives[places]
        )
        return values


# For each class that is ranked against the rest, the rows' scores and whether they are of it.
_Contests = Callable[[Batch], Iterator[tuple[Array, Mask]]]


def _positive_class(batch: Batch) -> Iterator[tuple[Array, Mask]]:
    yield batch.leaning, batch.truth == batch.positive


def _each_class(batch: Batch) -> Iterator[tuple[Array, Mask]]:
    # Of two classes, scikit-learn looks at the second alone; rounding can set the two apart.
    for code in range(batch.n_classes) if batch.n_classes > 2 else [1]:
        yield batch.probabilities[:, code], batch.truth == code


def _areas(area: Callable[[_Ranking], float], contests: _Contests, batch: Batch) -> Floats:
    areas = [
        [area(_Ranking(scores[span], is_in[span], batch.weights[span])) for span in batch.spans()]
        for scores, is_in in contests(batch)
    ]
    return np.mean(areas, axis=0)


def _effects(effects: Callable[[_Ranking], Floats], contests: _Contests, batch: Batch) -> Floats:
    return np.mean([effects(_Ranking(*pair, batch.weights)) for pair in contests(batch)], axis=0)


def _under_roc(ranking: _Ranking) -> float:
    """The chance that a positive row outranks a negative one; a tie counts as half."""
    return (_share_above(ranking.positives) * ranking.negatives).sum() / ranking.negatives.sum()


def _share_above(weights: Floats) -> Floats:
    return (np.cumsum(weights) - weights / 2) / weights.sum()


def _roc_effects(ranking: _Ranking) -> Floats:
    """DeLong's: the share of the other class that a row is rightly ordered with."""
    positives, negatives, area = ranking.positives, ranking.negatives, _under_roc(ranking)
    return ranking.by_row(
        (1 - _share_above(negatives) - area) / positives.sum(),
        (_share_above(positives) - area) / negatives.sum(),
    )


def _roc_reach(contests: _Contests, batch: Batch, share: float) -> Reach:
    """Added rows of the rarest class are ranked at random, or above all others."""
    area = _areas(_under_roc, contests, batch)[0]
    part = _part_of(batch.actual_totals.min(), batch, share) / len(list(contests(batch)))
    return max(0.0, area - 0.5) * part, (1 - area) * part


def _under_precision(ranking: _Ranking) -> float:
    return np.nansum(_precisions(ranking)[0] * ranking.positives) / ranking.positives.sum()


def _precisions(ranking: _Ranking) -> tuple[Floats, Floats]:
    """The precision down to each score, and the weight of those rows."""
    reached = np.cumsum(ranking.positives + ranking.negatives)
    return np.cumsum(ranking.positives) / reached, reached


def _precision_effects(ranking: _Ranking) -> Floats:
    """A row also counts in the precision of every positive row at or below its score."""
    precisions, reached = _precisions(ranking)
    precisions, pull = np.nan_to_num(precisions), np.nan_to_num(ranking.positives / reached)
    raised, lowered = (np.cumsum((pull * p)[::-1])[::-1] for p in (1 - precisions, precisions))
    effects = ranking.by_row(precisions - _under_precision(ranking) + raised, -lowered)
    return effects / ranking.positives.sum()


def _precision_reach(batch: Batch, share: float) -> Reach:
    area = _areas(_under_precision, _positive_class, batch)[0]
    part = _part_of(batch.actual_totals[0, batch.positive], batch, share)
    return area * part, (1 - area) * part


def _part_of(class_weight: float, batch: Batch, share: float) -> float:
    """The part of a class that added rows would be."""
    return share / (share + class_weight / batch.total_weight[0])


def _roc_form(contests: _Contests) -> OfRows:
    return OfRows(
        partial(_areas, _under_roc, contests),
        partial(_effects, _roc_effects, contests),
        lambda batch: 0.5,
        partial(_roc_reach, contests),
    )


ROC_AUC = _roc_form(_positive_class)
ROC_AUC_OVR = _roc_form(_each_class)
AVERAGE_PRECISION = OfRows(
    partial(_areas, _under_precision, _positive_class),
    partial(_effects, _precision_effects, _positive_class),
    lambda batch: batch.mean(batch.truth == batch.positive)[0],
    _precision_reach,
)
CONTESTS: dict[object, _Contests] = {
    ROC_AUC: _positive_class,
    ROC_AUC_OVR: _each_class,
    AVERAGE_PRECISION: _positive_class,
}
