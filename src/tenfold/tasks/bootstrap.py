"""`bootstrap`."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Literal

from tenfold.core.errors import InputError, recorded_warnings
from tenfold.core.stopping import current_watch, watched
from tenfold.core.summary import BootstrapSummary
from tenfold.core.threads import count_threads
from tenfold.inference.called import Called
from tenfold.inference.counted import Counted
from tenfold.inference.harvest import Harvest
from tenfold.metrics.statistics.statistic import Difference
from tenfold.tasks import bootstrap_notes, bootstrap_plan, inputs
from tenfold.tasks.bootstrap_results import BootstrapEstimate, as_line, as_result
from tenfold.tasks.bootstrap_stops import Shortfall
from tenfold.tasks.samples import as_columns, checked_samples


@watched
def bootstrap(
    data: Any,
    statistic: str | Callable[..., Any] = "mean",
    *,
    n_resamples: int = 9999,
    method: str | None = None,
    level: float = 0.95,
    paired: bool | None = None,
    null: float | None = None,
    q: float | None = None,
    positive: Any = None,
    strata: Any = None,
    groups: Any = None,
    time: Any = None,
    blocks: bool | Literal["circular", "moving", "stationary"] | None = None,
    block_length: int | None = None,
    missing: Literal["error", "drop", "keep"] = "error",
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    progress: Callable[[str, int, int | None], None] | None = None,
    time_limit: float | str | None = None,
    client: None = None,
) -> BootstrapEstimate:
    """A statistic with its bias, standard error and confidence interval.

    Parameters
    ----------
    data : array, frame, or a tuple of them
        For a metric, the truth and the predictions. One column more than a named statistic takes
        gives a difference: `(a, b)` for a mean, or `(truth, first, second)` for a metric.
    statistic : str or callable
        "mean", "median", "quantile", "variance", "std", "correlation", "ratio" (of means), any
        built-in metric, or a function of the columns that returns a number.
    n_resamples : int
    method : str
        "bca", "percentile", "basic", "studentised" or "widened". The default is "bca" for
        independent rows, and otherwise "widened", which allows for having few groups or blocks.
    level : float
    paired : bool
        Whether several columns are measured on the same rows, or are independent samples.
    null : float
        The value against which to give a p-value; by default 0 for a difference.
    q : float
        The share for "quantile".
    positive : label
        The class that a binary metric, and one column of scores, is for. By default, the last.
    strata, groups : array-like
        Draw within each stratum; draw whole groups. Independent samples take a tuple of them.
    time : array-like
        When each row happened. Rows are then drawn in blocks of consecutive times.
    blocks : "circular", "moving", "stationary" or True
        The kind of blocks. Without `time`, the rows are taken to be in order.
    block_length : int
        By default, chosen from the series.
    missing : "error", "drop" or "keep"
        What to do with rows that have a missing value. Only a function can be given them.
    random_state : int or None
    n_jobs : int or None
        How many cores to use; -1 is all. A function is called from one thread.
    progress : callable
        Called with the statistic's name, the resamples done so far, and their total.
    time_limit : as for `compare`
    client : None
        A statistic is worked out on this machine, so a cluster is refused.
    """
    if client is not None:
        raise InputError("A statistic's bootstrap fits no model, so it cannot use a cluster.")
    inputs.check_level_and_jobs(level, n_jobs)
    bootstrap_plan.check_resamples(n_resamples)
    if not (null is None or (isinstance(null, Real) and math.isfinite(null))):
        raise InputError(f"null must be a number, not {null!r}.")
    if paired not in (None, True, False):
        raise InputError(f"paired must be True or False, not {paired!r}.")
    columns, seed = as_columns(data), inputs.checked_seed(random_state)
    structure = {"groups": groups, "strata": strata, "time": time}
    call = current_watch().call

    with recorded_warnings("default") as caught:
        source: Counted | Called
        if isinstance(statistic, str):
            # Numba takes a while to import, and a callable does without it.
            from tenfold.tasks.named_statistics import arrange, named_statistic

            columns, is_paired = arrange(
                statistic, columns, None if paired is None else bool(paired), missing
            )
            samples = checked_samples(columns, is_paired, missing, structure)
            named, words = named_statistic(statistic, samples, q, positive)
            source, name = call(partial(Counted, named, samples.n_rows)), statistic
            null = 0.0 if null is None and isinstance(named, Difference) else null
            if null is not None and not named.bounds[0] <= null <= named.bounds[1]:
                lowest, highest = named.bounds
                raise InputError(f"null is {null:g}, but {name} is from {lowest:g} to {highest:g}.")
        elif callable(statistic) and q is None and positive is None:
            is_paired = paired is None or bool(paired) or len(columns) == 1
            samples = checked_samples(columns, is_paired, missing, structure)
            source = call(partial(Called, statistic, samples.columns, is_paired))
            name = words = (
                str(getattr(statistic, "__name__", "")).replace("<lambda>", "") or "statistic"
            )
        else:
            raise InputError(
                "q and positive apply only to a named statistic."
                if callable(statistic)
                else "The statistic must be a name or a function; give several columns as one "
                "tuple, as in bootstrap((a, b), 'correlation')."
            )
        if not math.isfinite(source.value):
            raise InputError(
                f"The {words} is undefined on the data, as it may be for a constant column or "
                "with a zero to divide by."
            )
        drawing = bootstrap_plan.plan_drawing(samples, blocks, block_length, seed, source.series)
        method = bootstrap_plan.choose_interval(method, drawing)
        harvest = Harvest(n_resamples, progress and partial(progress, name))
        found = source.replicate(drawing, harvest, method, count_threads(n_jobs))
    has_skew = method not in ("percentile", "basic") and not drawing.blocks
    shortfall = Shortfall(found, n_resamples, method, has_skew)
    n_resamples, method = len(found.values), shortfall.method
    if len(found.defined) < max(2, n_resamples / 2):
        raise InputError(
            f"The statistic failed on {n_resamples - len(found.defined):,} of {n_resamples:,} "
            f"resamples, too many for an interval: {source.failure}."
        )

    line = as_line(name, found, method, level, null)
    notes = [
        *samples.notes,
        *bootstrap_notes.about_units(drawing),
        *bootstrap_notes.about_replicates(found, method, level, source.failure),
        *bootstrap_notes.about_warnings(caught),
    ]
    summary = BootstrapSummary(
        heading=words,
        n_rows=samples.n_rows,
        scheme=bootstrap_plan.scheme_words(drawing, n_resamples, samples),
        n_resamples=int(n_resamples),
        block_length=drawing.blocks.longest if drawing.blocks else None,
        level=float(level),
        null=None if null is None else float(null),
        statistics=[line],
        notes=notes,
        engine=source.engine,
        seed=seed,
    )
    summary = shortfall.marked(summary)
    return as_result(summary.statistics[0], found.values, summary)
