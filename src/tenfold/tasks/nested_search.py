"""A search as the model: its inner splits are resamples of the same table, so they share work."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from time import monotonic
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn import model_selection as ms

from tenfold.core.arrays import Floats
from tenfold.core.dataset import Dataset
from tenfold.core.errors import recorded_warnings
from tenfold.core.predictions import Fit, Model
from tenfold.core.resample import Resample
from tenfold.core.threads import count_threads
from tenfold.core.variants import Settings, variants
from tenfold.engines.choose import fast_engine, has_family, refit_engine
from tenfold.engines.parameters import has_callbacks, row_weights
from tenfold.engines.refit import Job
from tenfold.engines.table import Declined
from tenfold.engines.work import Tick, attempt, ignore
from tenfold.metrics.builtin import METRICS
from tenfold.resampling.batches import batches, resamples
from tenfold.tasks.dropin_scores import Examiner, all_succeeded

_OURS = "tenfold.tasks.dropin_search"
# Winners wait this long to be fitted together, which is what a stop can lose.
_SECONDS_UNSETTLED = 0.5


def is_search(estimator: Any) -> bool:
    kind = type(estimator)
    return kind in (ms.GridSearchCV, ms.RandomizedSearchCV) or kind.__module__ == _OURS


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | dict)


def candidates_of(search: Any) -> tuple[list[Settings], list[Any]]:
    """Each candidate's settings and estimator. What is irregular is left to scikit-learn."""
    refit, scoring = search.refit, search.scoring
    is_clear = isinstance(refit, bool | str)
    if is_multimetric(scoring):
        is_clear = refit is False or (isinstance(refit, str) and refit in scoring)
    if not (is_clear or callable(refit)) or search.verbose or has_callbacks(search):
        raise Declined("no fast engine covers this search's settings")
    try:
        if isinstance(search, ms.GridSearchCV):
            grid = list(ms.ParameterGrid(search.param_grid))
        elif isinstance(seed := search.random_state, Integral):
            with warnings.catch_warnings(action="error"):
                sampler = ms.ParameterSampler(
                    search.param_distributions, search.n_iter, random_state=seed
                )
                grid = list(sampler)
        else:
            raise Declined("the search draws other candidates each time")
        candidates = variants(search.estimator, grid)
    except (ValueError, TypeError, AttributeError, Warning) as error:
        raise Declined("the search's candidates cannot be listed") from error
    if not (candidates and all(map(has_family, candidates))):
        raise Declined("there is no fast engine for one of the search's candidates")
    return grid, candidates


def ranking_scorer(search: Any) -> Any:
    """After `candidates_of`, the `scoring` by which a search picks, and is itself scored."""
    scoring, refit = search.scoring, search.refit
    if not (isinstance(refit, bool | str) and refit):
        raise Declined("the search's refit is neither True nor a metric")
    if not is_multimetric(scoring):
        return scoring
    return scoring[refit] if isinstance(scoring, dict) else refit


def scoring_weights(search: Any, params: Mapping[str, Any], n_rows: int) -> Floats | None:
    """A search hands `sample_weight` to its scorers as well, if they take it."""
    if params.get("sample_weight") is None:
        return None
    scoring = search.scoring
    listed = scoring.values() if isinstance(scoring, dict) else scoring
    for scorer in listed if is_multimetric(scoring) else [scoring]:
        if not (scorer is None or (isinstance(scorer, str) and scorer in METRICS)):
            raise Declined("the search's scorer may not take sample_weight")
    return row_weights(params["sample_weight"], n_rows)


class SearchEngine:
    """One engine serves every inner split of every resample, and then each resample's winner."""

    def __init__(self, job: Job, n_jobs: int | None) -> None:
        search, data, request = job.model.estimator, job.data, job.request
        if data.target is None or request.scorers or get_config()["enable_metadata_routing"]:
            raise Declined("the search must be fitted by scikit-learn to be scored this way")
        _, candidates = candidates_of(search)
        params = {name: value for name, value in job.model.fit_params.items() if name != "groups"}
        inner = replace(data, weights=scoring_weights(search, params, data.n_rows))
        try:
            self._examiner = Examiner(candidates, ranking_scorer(search), inner)
        except Declined as reason:
            raise Declined(str(reason) or "no fast engine covers the search's scoring") from None
        self._wanted = request.responses
        jobs = [
            Job(
                Model(candidate, params),
                inner,
                replace(own, responses=own.responses | self._wanted, on_train=request.on_train),
            )
            for candidate, own in zip(candidates, self._examiner.requests, strict=True)
        ]
        self._engine = fast_engine(jobs, n_jobs)
        self._refit = refit_engine([job], n_jobs, "a fit or a split within the search failed")
        self._job, self._n_candidates, self._n_workers = job, len(jobs), count_threads(n_jobs)

    def run(
        self, batch: Sequence[Resample], which: Sequence[int] | None = None, tick: Tick = ignore
    ) -> list[list[Fit]]:
        places = defaultdict[int | None, list[int]](list)
        raised: list[tuple[Warning, ...]] = []
        fits: dict[int, Fit] = {}
        due = monotonic() + _SECONDS_UNSETTLED
        for place, resample in enumerate(batch):
            with recorded_warnings() as caught:
                winner = attempt(self._winner, resample)
            raised.append(tuple(caught))
            places[None if isinstance(winner, Declined) else winner].append(place)
            if monotonic() < due and place < len(batch) - 1:
                continue
            while places:
                best, own = places.popitem()
                some = [batch[at] for at in own]
                if best is None:
                    fits.update(zip(own, self._refit.run(some)[0], strict=True))
                else:
                    for at, fit in zip(own, self._engine.run(some, [best])[0], strict=True):
                        fits[at] = self._as_asked(fit, raised[at])
                tick([(0, at, fits[at]) for at in own])
            due = monotonic() + _SECONDS_UNSETTLED
        return [[fits[place] for place in range(len(batch))]]

    def _winner(self, resample: Resample) -> int:
        scores = []
        try:
            inner = self._inner(resample)
            for batch in batches(inner, self._job.data, self._n_workers, False, self._n_candidates):
                fits = all_succeeded(self._engine.run(batch))
                scores.append(self._examiner.columns(fits, len(batch))["test_score"])
            means = np.hstack(scores).mean(axis=1)
        except (ValueError, TypeError) as error:
            raise Declined from error
        if not np.isfinite(means).all():
            raise Declined
        return int(means.argmax())

    def _inner(self, resample: Resample) -> Iterator[Resample]:
        job, train = self._job, resample.train
        X, y, params = job.training_set(train)
        cv = ms.check_cv(job.unfitted(train).cv, y, classifier=job.data.classes is not None)
        for split in resamples(cv, Dataset(X, y, None), params.get("groups")):
            yield Resample(resample.n_rows, train[split.test], train[split.train])

    def _as_asked(self, fit: Fit, raised: tuple[Warning, ...]) -> Fit:
        test, train = (
            part and replace(part, responses={name: part.responses[name] for name in self._wanted})
            for part in (fit.test, fit.train)
        )
        return replace(fit, test=test, train=train, warnings=raised + fit.warnings)
