"""What `tune` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tenfold.core.errors import FitError, InputError
from tenfold.core.summary import Search
from tenfold.tasks.results import Evaluation


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(Evaluation):
    """A search, and the `Evaluation` of its winner. `estimate` is corrected for the picking."""

    _fitted: Any
    _refit_error: str | None

    @property
    def best_params(self) -> dict[str, Any]:
        """Under the names that the grid gave them."""
        return dict(self._search.winner.params)

    @property
    def best_model(self) -> Any:
        """The winner fitted on all rows: an ordinary scikit-learn estimator."""
        if self._refit_error is not None:
            raise FitError(f"The winner could not be fitted on all rows: {self._refit_error}")
        if self._fitted is None:
            raise InputError("With refit=False the winner is not fitted; `model` has it unfitted.")
        return self._fitted

    @property
    def candidates(self) -> pd.DataFrame:
        """A row for each candidate, in the grid's order, with its uncorrected scores."""
        lines, metrics = self._search.candidates, self.summary.metrics
        names = dict.fromkeys(name for line in lines for name in line.params)
        columns: dict[str, Any] = {}
        for name in ("standard_error", "error_rate", "share_of_features", "seconds"):
            values = np.array([getattr(line, name) for line in lines], dtype=float)
            columns |= {} if np.isnan(values).all() else {name: values}
        columns |= {name: [getattr(line, name) for line in lines] for name in ("engine", "error")}
        columns["is_best"] = np.arange(len(lines)) == self._search.best
        scores = {
            f"score_{m}" if m in columns else m: [one.scores.get(m, np.nan) for one in lines]
            for m in metrics
        }
        columns = scores | columns
        params = {
            f"param_{name}" if name in columns else name: _column(
                [one.params.get(name, np.nan) for one in lines]
            )
            for name in names
        }
        return pd.DataFrame({**params, **columns}).rename_axis("candidate")

    @property
    def features(self) -> pd.DataFrame:
        """How often the winner kept each feature, and whether its fit on all rows does."""
        if not self._search.features:
            raise InputError("The winner selects no features; pass anova=True.")
        return (
            pd.DataFrame(map(vars, self._search.features)).set_index("name").rename_axis("feature")
        )

    @property
    def _search(self) -> Search:
        assert self.summary.search is not None
        return self.summary.search


def _column(values: list[Any]) -> Any:
    """None stays None, and an estimator one value."""
    if all(isinstance(value, int | float | str) for value in values):
        return values
    return pd.Series(np.fromiter(values, dtype=object), dtype=object)
