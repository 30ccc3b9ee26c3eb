"""How well a scheme's estimates match the truth, and which schemes are as accurate as the best.

Arrays have a row for each sample or seed, and a column for each model.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from tenfold.core.arrays import Floats
from tenfold.core.study import Errors

# An error this much above the least still counts as the same.
MARGIN = 0.1
# Times that are closer than this swap places from one run to the next.
_SAME_TIME_RATIO, _SAME_TIME_SECONDS = 1.2, 0.02


def errors_of(values: Floats, lows: Floats, highs: Floats, truths: Floats) -> Errors:
    """The ends are NaN where there was no interval."""
    held = ((lows <= truths) & (truths <= highs))[~np.isnan(lows)]
    coverage = float(held.mean()) if held.size else None
    return Errors(float((values - truths).mean()), _root_mean_square(values - truths), coverage)


def share_picked_rightly(values: Floats, truths: Floats) -> float:
    """Among models that tie for the best estimate, the pick is left to chance."""
    picked, best = (np.isclose(x, x.max(axis=1)[:, None], 1e-9, 0) for x in (values, truths))
    return float(((picked & best).sum(axis=1) / picked.sum(axis=1)).mean())


def near(reference: str, by_seed: Mapping[str, Floats], standard_errors: Floats) -> list[str]:
    """The schemes whose mean is within a standard error of the reference's, for every model."""
    centre = by_seed[reference].mean(axis=0)
    return [
        n for n, v in by_seed.items() if (abs(v.mean(axis=0) - centre) <= standard_errors).all()
    ]


def accurate_by_truth(gaps: Mapping[str, Floats]) -> list[str]:
    """The schemes whose `gaps` from the truth are about the least, from the least up.

    Some scheme is always lucky, so the margin is widened by a standard error of the comparison.
    """
    losses = {name: np.square(own).mean(axis=1) for name, own in gaps.items()}
    ranked = sorted(losses, key=lambda name: losses[name].mean())
    excess = {name: losses[name] - (1 + MARGIN) ** 2 * losses[ranked[0]] for name in ranked}
    return [n for n, own in excess.items() if own.mean() <= own.std(ddof=1) / np.sqrt(len(own))]


def accurate_by_agreement(
    reference: str, by_seed: Mapping[str, Floats], standard_errors: Floats
) -> list[str]:
    """With no truth, the reference's mean is taken as unbiased. It comes first.

    A scheme's error is then the table's own noise together with its distance from that mean.
    """
    centre, noise = by_seed[reference].mean(axis=0), _root_mean_square(standard_errors)
    error = {name: np.hypot(noise, _root_mean_square(v - centre)) for name, v in by_seed.items()}
    close = [name for name in error if error[name] <= (1 + MARGIN) * error[reference]]
    return sorted(close, key=lambda name: (name != reference, error[name]))


def cheapest(seconds: Mapping[str, float]) -> str:
    """Of those that take about the least time, the first."""
    least = min(seconds.values())
    return next(name for name, own in seconds.items() if not is_clearly_longer(own, least))


def is_clearly_longer(seconds: float, other: float) -> bool:
    return seconds > max(_SAME_TIME_RATIO * other, other + _SAME_TIME_SECONDS)


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))


def standard_errors(lows: Floats, highs: Floats, level: float) -> Floats:
    """As the intervals' widths imply; zero where there is no interval."""
    return np.nan_to_num(highs - lows) / (2 * ndtri((1 + level) / 2))
