"""Any function's bootstrap. It is called from one thread, while others draw its resamples."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.arrays import Floats, Ints, count_rows, take_rows
from tenfold.core.errands import Stopped
from tenfold.core.errors import InputError, one_line
from tenfold.core.stopping import current_watch
from tenfold.core.threads import map_ahead
from tenfold.inference.harvest import Harvest
from tenfold.inference.influence import Jackknife, Moments
from tenfold.inference.replicates import Replicates
from tenfold.resampling.drawing import Drawing, Share

_NUMBERS_PER_BATCH = 250_000
# The sample's own jackknife has between these many sets, and a tenth of the resamples if it can.
_FEWEST_SETS, _MOST_SETS = 100, 1000
_SETS_WITHIN_A_RESAMPLE = 50


class Called:
    """`columns` are paired, or else independent samples that lie end to end in the table."""

    engine = "function"

    def __init__(
        self, function: Callable[..., Any], columns: Sequence[Any], is_paired: bool
    ) -> None:
        self._function, self._columns, self._is_paired = function, columns, is_paired
        sizes = [count_rows(column) for column in columns]
        self._ends = np.cumsum(sizes[:1] if is_paired else sizes).tolist()
        self.failure = "it gave no finite number"
        whole = np.arange(self._ends[-1])
        try:
            found = function(*self._taken(whole))
        except Exception as error:
            raise InputError(f"The statistic failed on the data: {one_line(error)}") from error
        self.value = _as_number(found)

    def series(self) -> list[Floats]:
        """Which part of the data the function reads is not known, so each column counts."""
        found = []
        for at, column in enumerate(self._columns):
            table = pd.DataFrame(np.asarray(column).reshape(count_rows(column), -1))
            end = self._ends[0 if self._is_paired else at]
            for _, values in table.items():
                numbers = pd.to_numeric(values, errors="coerce").astype(np.float64)
                if numbers.isna().all():
                    numbers = values.astype(str).eq(str(values.iloc[0])).astype(np.float64)
                gaps = np.nan_to_num(numbers - numbers.mean(), posinf=0, neginf=0)
                found.append(np.pad(gaps, (end - len(gaps), self._ends[-1] - end)))
        return found

    def replicate(
        self, drawing: Drawing, harvest: Harvest, method: str, n_threads: int
    ) -> Replicates:
        """After a stop it may have no `moments`."""
        is_studentised = method == "studentised"
        work = partial(self._call_on_all, drawing, harvest, is_studentised, n_threads)
        values, *variances = harvest.gather(work, 1 + is_studentised).T
        whole = None
        if method not in ("percentile", "basic") and not drawing.blocks:
            most = min(max(harvest.n_resamples // 10, _FEWEST_SETS), _MOST_SETS)
            jackknife = partial(self._moments, drawing, np.arange(drawing.units.count), most)
            with suppress(Stopped):
                whole = current_watch().call(jackknife, has_grace=True)
        return Replicates(self.value, values, drawing, whole, next(iter(variances), None))

    def _call_on_all(
        self, drawing: Drawing, harvest: Harvest, is_studentised: bool, n_threads: int
    ) -> None:
        arrays = self._arrays_for_batches(drawing) if drawing.groups is None else None

        def prepare(share: Share) -> tuple[int, Ints, list[Any] | None]:
            drawn = drawing.drawn(share)
            return share.first, drawn, None if arrays is None else self._stacked(arrays, drawn)

        shares = drawing.shares(harvest.n_resamples, _NUMBERS_PER_BATCH)
        for first, drawn, stacked in map_ahead(prepare, shares, n_threads):
            found = None if stacked is None else self._call_on_batch(stacked)
            if found is not None and not is_studentised:
                harvest.put(first, found[:, None])
                continue
            values = map(self._call, drawing.rows(drawn)) if found is None else iter(found)
            columns: list[Iterator[float]] = [values]
            if is_studentised:
                own = (self._moments(drawing, units, _SETS_WITHIN_A_RESAMPLE) for units in drawn)
                columns.append(moments.variance for moments in own)
            harvest.put_each(first, zip(*columns, strict=True))

    def _moments(self, drawing: Drawing, drawn: Ints, most: int) -> Moments:
        jackknife = Jackknife(drawing, drawn, most)
        with np.errstate(all="ignore"):
            return jackknife.moments(np.array(list(map(self._call, jackknife.rows()))))

    def _call(self, rows: Ints) -> float:
        try:
            return _as_number(self._function(*self._taken(rows)))
        except Exception as error:
            self.failure = one_line(error)
            return math.nan

    def _taken(self, rows: Ints) -> list[Any]:
        if self._is_paired:
            return [_take(column, rows) for column in self._columns]
        spans = zip(self._columns, [0, *self._ends], self._ends, strict=False)
        return [
            _take(one, rows[(rows >= start) & (rows < end)] - start) for one, start, end in spans
        ]

    def _arrays_for_batches(self, drawing: Drawing) -> list[Any] | None:
        """If the function takes `axis`, and with it gives the same answer for a batch."""
        with suppress(ValueError, TypeError):
            arrays = [np.asarray(column) for column in self._columns]
            if "axis" in signature(self._function).parameters and all(a.ndim == 1 for a in arrays):
                pair = drawing.drawn(Share(0, 2))
                found, singly = (
                    self._call_on_batch(self._stacked(arrays, pair)),
                    map(self._call, pair),
                )
                if found is not None and np.allclose(found, list(singly), rtol=1e-9, atol=0):
                    return arrays
        return None

    def _stacked(self, arrays: Sequence[Any], drawn: Ints) -> list[Any]:
        if self._is_paired:
            return [array.take(drawn) for array in arrays]
        spans = zip(arrays, [0, *self._ends], self._ends, strict=False)
        return [array.take(drawn[:, start:end] - start) for array, start, end in spans]

    def _call_on_batch(self, stacked: Sequence[Any]) -> Floats | None:
        """None if that fails, which leaves each resample to succeed or fail on its own."""
        with suppress(Exception):
            found = self._function(*stacked, axis=-1)
            found = np.asarray(getattr(found, "statistic", found), dtype=np.float64)
            return found if found.shape == (len(stacked[0]),) else None
        return None


def _take(column: Any, rows: Ints) -> Any:
    """A frame gets a new index, since pandas cannot align one with repeats."""
    if type(column) is np.ndarray:
        return column.take(rows, axis=0)
    taken = take_rows(column, rows)
    return taken.reset_index(drop=True) if hasattr(taken, "iloc") else taken


def _as_number(found: Any) -> float:
    """One of SciPy's results stands for its statistic."""
    if isinstance(found, float):
        return found
    number = np.asarray(getattr(found, "statistic", found))
    if number.size != 1 or number.dtype.kind not in "biuf":
        given = f"{number.size} values" if number.size != 1 else repr(found)
        raise InputError(f"The statistic must return one number, but it returned {given}.")
    return float(number.item())
