"""One call of a drop-in, which runs on a fast engine or is handed to scikit-learn."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import sklearn
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target

from tenfold.core.arrays import Floats
from tenfold.core.dataset import Dataset
from tenfold.core.errors import recorded_warnings
from tenfold.core.predictions import Fit, Model, Request
from tenfold.core.resample import Resample
from tenfold.core.threads import count_threads
from tenfold.engines.choose import fast_engine, has_family
from tenfold.engines.refit import Job
from tenfold.engines.table import Declined
from tenfold.resampling.batches import batches, left_out_batches, resamples
from tenfold.tasks.dropin_scores import Examiner, all_succeeded
from tenfold.tasks.inputs import encode
from tenfold.tasks.nested_search import SearchEngine, candidates_of, is_search, ranking_scorer

# Beyond this, squared errors overflow in single precision.
_LARGEST_TARGET = 1e18


class Call:
    """The arguments that the drop-ins share, kept so that they can be used twice.

    A search replaces `candidates` with its own.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        groups: Any,
        cv: Any,
        n_jobs: Any,
        verbose: Any,
        params: Any,
        pre_dispatch: Any,
    ) -> None:
        self.estimator, self.X, self.y = estimator, X, y
        self.candidates = [estimator]
        self.leaves_one_out = type(cv) is model_selection.LeaveOneOut
        self._options = {
            "groups": groups,
            "cv": list(cv) if isinstance(cv, Iterator) else cv,
            "n_jobs": n_jobs,
            "verbose": verbose,
            "params": params,
            "pre_dispatch": pre_dispatch,
        }

    @property
    def cv(self) -> Any:
        """As it was given, however far it has been iterated since."""
        return self._options["cv"]

    def run(self, fast: Callable[[], Any], function: Any, **more: Any) -> Any:
        """`fast()`, or scikit-learn's `function` if that is declined."""
        if (result := unless_declined(fast, stacklevel=4)) is None:
            return self.delegate(function, **more)
        return result

    def delegate(self, function: Any, **more: Any) -> Any:
        return function(self.estimator, self.X, self.y, **self._options, **more)

    def dataset(self) -> Dataset:
        if not (self._is_nested or all(map(has_family, self.candidates))):
            raise Declined
        n_jobs, params = self._options["n_jobs"], self._options["params"]
        if (
            self._options["verbose"]
            or sklearn.get_config()["enable_metadata_routing"]
            or not (n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0))
            or not (params is None or isinstance(params, dict))
        ):
            raise Declined
        try:
            X, y = indexable(self.X, self.y)
            # scikit-learn warns of groups that a splitter ignores.
            if (
                np.ndim(y) != 1
                or len(y) < 2
                or (self.leaves_one_out and self._options["groups"] is not None)
            ):
                raise Declined
            if not is_classifier(self.estimator):
                return Dataset(X, y, _numbers(y))
            classes, codes = encode("y", np.asarray(y))
            if codes.min() < 0 or type_of_target(classes) not in ("binary", "multiclass"):
                raise Declined
            # It warns of so many classes, too.
            if 2 * len(classes) > len(codes):
                raise Declined
        except (ValueError, TypeError, AttributeError, IndexError) as error:
            raise Declined from error
        return Dataset(X, y, codes, classes)

    def fits(
        self, data: Dataset, requests: Sequence[Request], fitted_on: Dataset | None = None
    ) -> Iterator[tuple[Sequence[Resample], list[list[Fit]]]]:
        """Batches of resamples with each candidate's fits, which have all succeeded."""
        n_jobs, cv, params = self._options["n_jobs"], self.cv, self._options["params"] or {}
        jobs = [
            Job(Model(candidate, params), fitted_on or data, request)
            for candidate, request in zip(self.candidates, requests, strict=True)
        ]
        engine = SearchEngine(jobs[0], n_jobs) if self._is_nested else fast_engine(jobs, n_jobs)
        if isinstance(getattr(cv, "random_state", None), np.random.RandomState):
            # Splitting advances the generator, and scikit-learn may yet need the same splits.
            self._options["cv"] = copy.deepcopy(cv)
        if not (
            cv is None or isinstance(cv, Integral | list | tuple) or hasattr(cv, "get_n_splits")
        ):
            raise Declined
        try:
            splitter = model_selection.check_cv(cv, data.y, classifier=data.classes is not None)
            stream = resamples(splitter, data, self._options["groups"])
            for batch in (
                left_out_batches(data, len(jobs))
                if requests[0].joins_left_out
                else batches(stream, data, count_threads(n_jobs), n_candidates=len(jobs))
            ):
                yield batch, all_succeeded(engine.run(batch))
        except ValueError as error:
            raise Declined from error

    def scores(
        self, data: Dataset, scoring: Any, on_train: bool, kept: list[Resample] | None = None
    ) -> dict[str, Floats]:
        """`cross_validate`'s columns, with a row for each candidate. `kept` gets the resamples."""
        if scoring is None and self._is_nested:
            candidates_of(self.estimator)
            scoring = ranking_scorer(self.estimator)
        examiner = Examiner(self.candidates, scoring, data, on_train, self.leaves_one_out)
        found = []
        for batch, fits in self.fits(data, examiner.requests):
            found.append(examiner.columns(fits, len(batch)))
            if kept is not None:
                kept += batch
        if not found:
            raise Declined
        return {name: np.hstack([columns[name] for columns in found]) for name in found[0]}

    @property
    def _is_nested(self) -> bool:
        return len(self.candidates) == 1 and is_search(self.candidates[0])


def unless_declined(fast: Callable[[], Any], stacklevel: int) -> Any:
    """`fast()` with its warnings; or None with none, since scikit-learn will give them."""
    with recorded_warnings() as caught:
        try:
            result = fast()
        except Declined:
            return None
    for warning in caught:
        warnings.warn(warning, stacklevel=stacklevel)
    return result


def is_error_score(value: Any) -> bool:
    return isinstance(value, Real) or (isinstance(value, str) and value == "raise")


def _numbers(y: Any) -> Floats:
    values = np.asarray(y)
    if values.dtype.kind not in "iuf" or values.dtype == np.float16 or not len(values):
        raise Declined
    if not np.abs(values := values.astype(np.float64)).max() < _LARGEST_TARGET:
        raise Declined
    return values
