"""What `bootstrap` and `coefficients` return."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from tenfold.core.arrays import Floats
from tenfold.core.errors import unknown
from tenfold.core.summary import BootstrapSummary, Estimate, StatisticSummary
from tenfold.inference.replicates import Replicates
from tenfold.tasks.reported import Reported


class _Reported(Reported[BootstrapSummary]):
    _line_noun: ClassVar[str] = "statistic"

    @property
    def block_length(self) -> int | None:
        return self.summary.block_length

    def to_frame(self) -> pd.DataFrame:
        """A row for each statistic, without the columns that none has."""
        lines = self.summary.statistics
        columns = {
            **{
                n: [getattr(one.estimate, n) for one in lines]
                for n in ("value", "low", "high", "p_value")
            },
            **{
                n: [getattr(one, n) for one in lines]
                for n in ("standard_error", "bias", "share_selected", "n_failed")
            },
        }
        table = pd.DataFrame(columns, pd.Index([one.name for one in lines], name=self._line_noun))
        return table.dropna(axis="columns", how="all")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BootstrapEstimate(_Reported, Estimate):
    """A statistic on the data, with its interval.

    `replicates` has it on each resample where it is defined; `n_failed` counts the others. `bias`
    is their mean less `value`, and `standard_error` their standard deviation.
    """

    bias: float
    standard_error: float
    replicates: Floats
    n_failed: int
    summary: BootstrapSummary


def as_line(
    name: str, found: Replicates, method: str, level: float, null: float | None
) -> StatisticSummary:
    defined = found.defined
    gaps = defined - found.value
    bias, error = float(gaps.mean()), float(gaps.std(ddof=1))
    estimate = found.estimate(method, level, null)
    return StatisticSummary(name, estimate, bias, error, len(found.values) - len(defined))


def as_result(
    line: StatisticSummary, values: Floats, summary: BootstrapSummary
) -> BootstrapEstimate:
    replicates = values[np.isfinite(values)]
    return BootstrapEstimate(
        **vars(line.estimate),
        bias=line.bias,
        standard_error=line.standard_error,
        replicates=replicates,
        n_failed=line.n_failed,
        summary=replace(summary, statistics=[replace(line, replicates=replicates)]),
    )


@dataclass(frozen=True, repr=False, eq=False)
class Coefficients(_Reported, Mapping[str, BootstrapEstimate]):
    """A mapping from each coefficient's name to its `BootstrapEstimate`.

    `replicates` has a row for each resample and a column for each coefficient, with NaN where
    that is undefined.
    """

    summary: BootstrapSummary
    replicates: pd.DataFrame
    _line_noun = "coefficient"

    @property
    def engine(self) -> str:
        return self.summary.engine

    @property
    def table(self) -> pd.DataFrame:
        """A row for each coefficient."""
        return self.to_frame()

    def __getitem__(self, name: str) -> BootstrapEstimate:
        if name not in self.replicates:
            raise KeyError(str(unknown("coefficient", name, self)))
        line = self.summary.statistics[list(self).index(name)]
        return as_result(line, self.replicates[name].to_numpy(), self.summary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.replicates.columns)

    def __len__(self) -> int:
        return self.replicates.shape[1]
