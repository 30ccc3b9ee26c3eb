"""What a reader must know to trust a statistic's interval."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tenfold.core.arrays import Array, Mask
from tenfold.core.errors import first_line, listing
from tenfold.core.summary import Note, StatisticSummary
from tenfold.inference.replicates import Replicates
from tenfold.resampling.drawing import Drawing

if TYPE_CHECKING:
    from tenfold.tasks.probes import Probes

_FEWEST_UNITS, _FEWEST_BLOCKS = 15, 5
# A replicate that equals the estimate this often says that the statistic moves in steps.
_MOST_TIED = 0.5


def about_units(drawing: Drawing) -> Iterator[Note]:
    sizes, blocks, sides = drawing.units.stratum_sizes, drawing.blocks, drawing.independent_units()
    kind = "blocks" if blocks else "rows" if drawing.groups is None else "groups"
    if (count := min(count for count, _ in sides)) < (_FEWEST_BLOCKS if blocks else _FEWEST_UNITS):
        amount = f"{'the equal of ' * (kind == 'groups' and count % 1 > 0)}{count:.0f} {kind}"
        where = " in one sample" * (len(sides) > 1)
        yield Note("few-units", f"With only {amount}{where}, the interval may well be too narrow.")
    if len(sizes) > 2 and (n_alone := np.count_nonzero(sizes == 1)):
        yield Note(
            "few-units",
            f"{n_alone:,} of {len(sizes):,} strata have one member, which is in every resample and "
            "adds nothing to the interval.",
        )


def about_replicates(found: Replicates, method: str, level: float, failure: str) -> Iterator[Note]:
    total = len(found.values)
    if n_failed := total - len(found.defined):
        yield Note(
            "resamples-failed",
            f"The statistic failed on {n_failed:,} of {total:,} resamples, which the interval "
            f"leaves out, so that it may be too narrow: {failure}.",
        )
    if found.is_constant:
        is_bare = not any(found.reach(1.0))
        yield Note(
            "no-variation",
            "The statistic is the same on every resample, so the bootstrap cannot tell how sure "
            "it is. "
            + (
                "The interval has no width."
                if is_bare
                else "The interval allows for rows that the sample may have missed."
            ),
        )
    elif np.count_nonzero(found.defined == found.value) > _MOST_TIED * len(found.defined):
        yield Note(
            "no-variation",
            "Most resamples give just the same value, as with a maximum or with many ties, and "
            "the bootstrap is not reliable then.",
        )
    elif found.is_coarse(method, level):
        yield Note(
            "coarse-interval",
            "An end of the interval rests on the few most extreme resamples; use more resamples, "
            "or another method.",
        )


def about_warnings(caught: Sequence[Warning]) -> Iterator[Note]:
    texts = {type(warning): first_line(warning) for warning in reversed(caught)}
    for kind, text in texts.items():
        yield Note("warning", f"The statistic gave a {kind.__name__}: {text}")


def about_withheld(lone: Array, separating: Array) -> Iterator[Note]:
    if len(lone):
        yield Note(
            "few-units",
            f"There is no interval for {listing(lone)}: one row or group settles the value, so "
            "its noise cannot be seen.",
        )
    if len(separating):
        yield Note(
            "separated",
            f"There is no interval for {listing(separating)}: the column rules a class out, so "
            "the size of its coefficient is set by the penalty, and not by the data.",
        )


def about_coefficients(
    probes: "Probes",
    lines: Sequence[StatisticSummary],
    is_withheld: Mask,
    n_resamples: int,
    is_sparse: bool,
) -> Iterator[Note]:
    n_failed = min(probes.errors.total(), *(line.n_failed for line in lines))
    if n_failed:
        yield Note(
            "resamples-failed",
            f"The fit failed on {n_failed:,} of {n_resamples:,} resamples, which the intervals "
            f"leave out: {probes.errors.most_common(1)[0][0]}.",
        )
    if rare := [line for line in compress(lines, ~is_withheld) if line.n_failed > n_failed]:
        yield Note(
            "resamples-failed",
            f"Up to {max(line.n_failed for line in rare):,} of {n_resamples:,} resamples lacked "
            f"the rows to settle {listing(line.name for line in rare)}. They are left out, so an "
            "interval may be too narrow; past half of them, there is none.",
        )
    for kind, count in probes.warnings.items():
        if issubclass(kind, ConvergenceWarning):
            yield Note(
                "not-converged", f"{count:,} of {probes.engines.total():,} fits did not converge."
            )
        else:
            yield Note("warning", f"{count:,} fits gave a {kind.__name__}.")
    if is_sparse:
        yield Note(
            "shrunken",
            "A lasso shrinks coefficients toward zero. The intervals show how much its own would "
            "vary; they need not hold the true ones.",
        )
