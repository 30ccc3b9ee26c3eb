"""The default interval: from how much each held-out row, or group, moves the score.

The spread of fold scores rests on a few numbers, and stratifying hides from it how much the
classes' shares could have differed. The rows' effects have neither fault.
"""

from dataclasses import replace

import numpy as np

from tenfold.core.arrays import Floats, Ints
from tenfold.inference.design import Design
from tenfold.inference.evidence import Evidence
from tenfold.inference.spread import Spread

# Held-out rows are not independent, as each helps to train the others' models. These factors on
# the variance are chosen from the coverage study. Repeats average out part of a fit's own luck.
_REPEATED, _SINGLE_PASS, _LEFT_OUT_SINGLY, _GROUPED = 1.1, 1.35, 1.6, 1.4
# With no signal, or between like models, the rows' pull on each other is all there is. It runs both
# ways, which doubles the variance, and its tails are long.
DIFFERENCE = 2.5
_PASSES_REPEATED = 2


def row_variance(evidence: Evidence, design: Design) -> Spread | None:
    if (found := _by_unit(evidence, design)) is None:
        return None
    units, effects, scale, freedom = found
    squares, paired_freedom = _by_class(units, effects, design)
    paired = Spread(
        "row-variance",
        evidence.value,
        _settled(DIFFERENCE * scale * squares, evidence, design),
        min(freedom, paired_freedom),
        has_reach=True,
    )
    if evidence.is_difference:
        return paired
    of_one_fit, slope = _of_one_fit(units, effects)
    variance = _settled(_allowance(design) * scale * of_one_fit, evidence, design)
    excess, stretch, downside_freedom = max(0.0, paired.variance - variance), 1.0, np.inf
    is_loss = evidence.bounds[0] == -np.inf and evidence.bounds[1] < np.inf
    if variance and is_loss and (share := _share_from_training(of_one_fit, squares, design)):
        # A fit that depends much on its sample can go far wrong on rows unlike any in it.
        stretch = np.sqrt(1 + share * excess / variance)
        downside_freedom = _freedom_by_kurtosis(units, effects) / share
    return replace(
        paired,
        variance=variance + evidence.noise_share * excess,
        freedom=freedom,
        slope=slope,
        downside=float(stretch),
        downside_freedom=downside_freedom,
        at_chance=paired,
    )


def plain_variance(evidence: Evidence, design: Design) -> float:
    """The variance if held-out rows, or groups, were independent; zero if it is unknown."""
    if (found := _by_unit(evidence, design)) is None:
        return 0.0
    units, effects, scale, _ = found
    return without_rounding(scale * _of_one_fit(units, effects)[0], evidence)


def fit_variances(evidence: Evidence, design: Design) -> Floats:
    """The units' squared effects in all: as one fit has them, and averaged over their tests."""
    if (found := _by_unit(evidence, design)) is None:
        return np.zeros(2)
    units, effects, *_ = found
    return np.array([_of_one_fit(units, effects)[0], np.square(np.bincount(units, effects)).sum()])


def skew_slope(effects: Floats, counts: Floats | Ints | float = 1.0) -> float:
    """How a variance grows as rows are reweighted toward a higher score: 1 - 2p over n for a p."""
    squares = effects * effects / counts
    return float((squares * effects).sum() / squares.sum()) if squares.any() else 0.0


def variance_of_mean(scores: Floats) -> float:
    return float(np.var(scores, ddof=1) / len(scores)) if len(scores) > 1 else 0.0


def without_rounding(variance: float, evidence: Evidence) -> float:
    """Zero for what rounding leaves of a score that no row can move."""
    is_bounded = evidence.bounds[1] < np.inf and evidence.bounds[1] != 0
    return float(variance) if variance > (1e-9 * max(abs(evidence.value), is_bounded)) ** 2 else 0.0


def _of_one_fit(units: Ints, effects: Floats) -> tuple[float, float]:
    """The variance and slope if each unit were as far off on every test as it is on one."""
    counts = np.bincount(units)[units]
    return float(np.square(effects) @ counts), skew_slope(effects * counts, counts)


def _share_from_training(of_one_fit: float, of_mean_fit: float, design: Design) -> float:
    """How much of the rows' variance is the training sample's doing, if they were tested again.

    Two fits that test a row differ in only a part of their rows, so what they show is scaled up.
    """
    if design.passes < _PASSES_REPEATED or not of_one_fit:
        return 0.0
    between_fits = (1 - of_mean_fit / of_one_fit) * design.passes / (design.passes - 1)
    return float(np.clip(between_fits / design.test_to_train, 0, 1))


def _freedom_by_kurtosis(units: Ints, effects: Floats) -> float:
    """Satterthwaite's, which is 2 where one unit has all of the variance."""
    squares = np.bincount(units, np.square(effects))
    return float(2 / np.square(squares / squares.sum()).sum())


def _by_class(units: Ints, effects: Floats, design: Design) -> tuple[float, float]:
    """The units' squared effects in all, and Welch's freedom, as a few rows may have most of it."""
    squares = np.square(np.bincount(units, effects))
    if design.classes is None or not squares.any():
        return float(squares.sum()), np.inf
    classes = design.classes[: len(squares)]
    freedoms = np.maximum(np.bincount(classes, squares > 0) - 1, 1)
    parts = np.bincount(classes, squares) * (1 + 1 / freedoms)
    return float(parts.sum()), float(parts.sum() ** 2 / (np.square(parts) / freedoms).sum())


def _settled(variance: float, evidence: Evidence, design: Design) -> float:
    if design.groups is not None:
        # A resample's score counts its groups alike with another's, whatever their rows.
        variance = max(variance, variance_of_mean(evidence.defined_scores))
    return without_rounding(variance, evidence)


def _by_unit(evidence: Evidence, design: Design) -> tuple[Ints, Floats, float, float] | None:
    """The unit and effect of each test of a row or group; a factor for variances; the freedom."""
    if evidence.effects is None:
        return None
    defined = ~np.isnan(evidence.effects)
    units = (design.rows if design.groups is None else design.groups)[defined]
    sizes = np.bincount(units)
    if (n_units := np.count_nonzero(sizes)) < 2:
        return None
    effects = (evidence.effects[defined] - evidence.effects[defined].mean()) / len(units)
    if design.groups is not None:
        keys = design.resamples[defined] * len(sizes) + units
        tests, places = np.unique(keys, return_inverse=True)
        units, effects = tests % len(sizes), np.bincount(places, effects)
    # A few large groups count for less than their number.
    freedom = max(1.0, sizes.sum() ** 2 / np.square(sizes).sum() - 1)
    return units, effects, design.thinning * n_units / (n_units - 1), freedom


def _allowance(design: Design) -> float:
    if design.kind == "leave-one-out":
        return _LEFT_OUT_SINGLY
    if design.groups is not None:
        return _GROUPED
    return _REPEATED if design.passes >= _PASSES_REPEATED else _SINGLE_PASS
