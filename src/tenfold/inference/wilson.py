"""Wilson's interval for a proportion."""

import math

from scipy.special import ndtri

from tenfold.core.summary import Estimate


def wilson(share: float, n_rows: int, level: float) -> Estimate:
    """Unlike an interval from the spread of scores, it has width even when every row is right."""
    z = float(ndtri((1 + level) / 2))
    pull = z * z / n_rows
    centre = (share + pull / 2) / (1 + pull)
    half_width = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return Estimate(
        share, min(share, centre - half_width), max(share, centre + half_width), "wilson"
    )
