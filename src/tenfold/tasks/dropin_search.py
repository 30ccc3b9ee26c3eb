"""scikit-learn's GridSearchCV, with work shared across both the splits and the candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from time import perf_counter
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn import model_selection
from sklearn.base import clone
from sklearn.metrics import check_scoring

from tenfold.core.arrays import Floats
from tenfold.core.variants import Settings
from tenfold.engines.table import Declined
from tenfold.tasks.dropin_call import Call, is_error_score, unless_declined
from tenfold.tasks.nested_search import candidates_of, is_multimetric, scoring_weights


class GridSearchCV(model_selection.GridSearchCV):
    """As `sklearn.model_selection.GridSearchCV`, with the same arguments and attributes.

    A search that no fast engine covers, or in which a fit or a scorer raises, is scikit-learn's.
    """

    cv: Any

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best on all rows."""
        of_fit = {name: value for name, value in params.items() if name != "groups"}
        options = self.cv, self.n_jobs, self.verbose, of_fit, self.pre_dispatch
        call = Call(self.estimator, X, y, params.get("groups"), *options)
        if (results := unless_declined(lambda: self._search(call, of_fit), stacklevel=3)) is None:
            given, self.cv = self.cv, call.cv
            try:
                return super().fit(X, y, **params)
            finally:
                self.cv = given
        self._pick(results)
        if self.refit:
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            started = perf_counter()
            best.fit(X, y, **of_fit)
            self.best_estimator_, self.refit_time_ = best, perf_counter() - started
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        self.scorer_ = self._scorers_by_name() if self.multimetric_ else self._scorer(self.scoring)
        self.cv_results_ = results
        return self

    def _search(self, call: Call, params: Mapping[str, Any]) -> dict[str, Any]:
        # A subclass may search in a way of its own.
        if type(self) is not GridSearchCV or not (
            is_error_score(self.error_score)
            and isinstance(self.return_train_score, bool | np.bool_)
            and isinstance(self.pre_dispatch, Integral | str)
        ):
            raise Declined
        grid, call.candidates = candidates_of(self)
        data = call.dataset()
        data = replace(data, weights=scoring_weights(self, params, data.n_rows))
        columns = call.scores(data, self.scoring, bool(self.return_train_score))
        # scikit-learn warns of these.
        if not all(np.isfinite(values).all() for values in columns.values()):
            raise Declined
        self.n_splits_ = columns["fit_time"].shape[1]
        return _as_results(grid, columns)

    def _pick(self, results: Mapping[str, Any]) -> None:
        self.multimetric_ = is_multimetric(self.scoring)
        if callable(self.refit):
            if not isinstance(best := self.refit(results), Integral):
                raise TypeError(
                    f"refit must return a candidate's index as an integer, not {best!r}."
                )
            if not 0 <= int(best) < len(results["params"]):
                raise IndexError(f"refit returned the index {best}, which is out of range.")
        elif self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            best = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][best]
        else:
            return
        self.best_index_, self.best_params_ = best, results["params"][best]

    def _scorer(self, scoring: Any) -> Any:
        return check_scoring(self.estimator, scoring)

    def _scorers_by_name(self) -> dict[str, Any]:
        is_dict = isinstance(self.scoring, dict)
        return {n: self._scorer(self.scoring[n] if is_dict else n) for n in self.scoring}


def _as_results(grid: Sequence[Settings], columns: Mapping[str, Floats]) -> dict[str, Any]:
    """`cv_results_`, with its keys in scikit-learn's order."""
    results: dict[str, Any] = {}
    for name, values in columns.items():
        if not name.endswith("_time") or name.startswith(("test_", "train_")):
            results |= {f"split{at}_{name}": scores for at, scores in enumerate(values.T)}
        results[f"mean_{name}"] = means = values.mean(axis=1)
        results[f"std_{name}"] = values.std(axis=1)
        if name.startswith("test_"):
            results[f"rank_{name}"] = rankdata(-means, method="min").astype(np.int32)
        if name == "score_time":
            parameters = dict.fromkeys(key for settings in grid for key in settings)
            results |= {f"param_{key}": _values_of(key, grid) for key in parameters}
            results["params"] = list(grid)
    return results


def _values_of(parameter: str, grid: Sequence[Settings]) -> Any:
    """Masked for the candidates that do not set it. Only plain numbers keep a numeric type."""
    places = [place for place, settings in enumerate(grid) if parameter in settings]
    given = [grid[place][parameter] for place in places]
    are_numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in given)
    values = np.empty(len(grid), dtype=np.array(given).dtype if are_numbers else object)
    for place, value in zip(places, given, strict=True):
        values[place] = value
    return np.ma.array(values, mask=~np.isin(np.arange(len(grid)), places))
