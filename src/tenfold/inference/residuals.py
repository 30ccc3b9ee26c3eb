"""Bootstraps of least squares that keep X fixed. Each is one product with a matrix made once."""

from functools import partial

import numpy as np

from tenfold.core.arrays import Floats
from tenfold.core.threads import map_at_once
from tenfold.inference.basis import Basis
from tenfold.inference.harvest import Harvest
from tenfold.resampling.drawing import Drawing, Share

_NUMBERS_PER_BATCH, _LEAST_PER_BATCH = 500_000, 8
# A row of higher leverage fits itself, and has no residual to draw.
_MOST_LEVERAGE = 1 - 1e-9


def changes_in_fit(
    basis: Basis, y: Floats, is_wild: bool, drawing: Drawing, harvest: Harvest, n_threads: int
) -> Floats:
    """For each resample, how far the intercept and the slopes move.

    Residuals are first scaled up by their leverage. The wild bootstrap gives each row's, or each
    group's, a random sign; the residual bootstrap deals them out afresh.
    """
    columns, leverages, gaps = basis.columns, basis.leverages, y - y.mean()
    residuals = gaps - columns @ (columns.T @ gaps)
    residuals *= (leverages < _MOST_LEVERAGE) / np.sqrt(1 - np.minimum(leverages, _MOST_LEVERAGE))
    if is_wild:
        columns = columns * residuals[:, None]
        if drawing.groups is not None:
            by_row, columns = columns, np.zeros((drawing.units.count, columns.shape[1]))
            np.add.at(columns, drawing.groups, by_row)
    residuals -= residuals.mean()

    def moves(share: Share) -> Floats:
        if not is_wild:
            return residuals.take(drawing.drawn(share)) @ columns
        bits = drawing.rng(share).integers(2, size=(share.size, len(columns)), dtype=np.int8)
        return (2 * bits - 1).astype(np.float64) @ columns

    def run(share: Share) -> None:
        harvest.put(share.first, moves(share))

    shares = drawing.shares(harvest.n_resamples, _NUMBERS_PER_BATCH, _LEAST_PER_BATCH)
    work = partial(map_at_once, run, shares, n_threads)
    return harvest.gather(work, columns.shape[1]) @ basis.coefficients
