"""Candidates that select features: one ranking for all sizes, and one fit for equal columns."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from pkgutil import resolve_name

import numpy as np

from tenfold.core.arrays import Ints
from tenfold.core.predictions import Fit, Kept
from tenfold.core.resample import Resample
from tenfold.core.threads import map_threads
from tenfold.engines.folds import Folds
from tenfold.engines.layout import Layout
from tenfold.engines.refit import Job
from tenfold.engines.selection.prefixes import Ask, Prefixes
from tenfold.engines.selection.ranking import Ranker, Ranking
from tenfold.engines.shared_work import SharedWork
from tenfold.engines.stage import Stage
from tenfold.engines.table import Declined
from tenfold.engines.work import Outcome, Outcomes, attempt

# Narrowed tables are kept from one batch to the next while they have no more cells than this.
_MOST_CELLS_KEPT = 32_000_000
_NO_SIZE = Declined("the selector keeps no column, or asks for more than there are")

# For each number of columns, and each final step, the candidates that come to that fit.
_Wanted = dict[int, dict[int, list[int]]]


class SelectingWork:
    """Resamples that keep the columns which the whole table would keep share work on those.

    The whole table's ranking thus picks a way to compute a fit, and never a fit's columns. Where
    the stage needs remaking, only the result of `behind` can fit.
    """

    def __init__(
        self, folds: Folds, job: Job, layouts: Sequence[Layout], n_threads: int, is_reused: bool
    ) -> None:
        distinct = {id(layout.final): layout.final for layout in layouts}
        places = {key: place for place, key in enumerate(distinct)}
        self._settings = [places[id(layout.final)] for layout in layouts]
        # Each fit must carry its own ranking's warnings.
        request = replace(folds.finals.request, joins_left_out=False)
        self._finals = replace(folds.finals, estimators=list(distinct.values()), request=request)
        self._folds = replace(folds, finals=self._finals)
        self._n_threads = n_threads
        selectors = [layout.selector for layout in layouts]
        self.ranker = Ranker(job, layouts[0].n_leading, selectors)
        self._names = self.ranker.names if request.kept_features else None
        if not folds.stage.needs_remaking:
            self._prepare(is_reused)

    def behind(self, stage: Stage) -> "SelectingWork":
        """On one resample's own table. From any thread."""
        work = copy.copy(self)
        work._folds, work._n_threads = self._folds.behind(stage), 1
        work._prepare(is_reused=False)
        return work

    def _prepare(self, is_reused: bool) -> None:
        folds, n_threads = self._folds, self._n_threads
        self.ranker = self.ranker.on(folds)
        self._prefixes: Prefixes | None = None
        if name := self._finals.family.prefixes:
            own = attempt(resolve_name(name), self._finals, folds.table, folds.whole(), n_threads)
            self._prefixes = None if isinstance(own, Declined) else own
        self._usual_ranks: Ints | None = None
        if is_reused and self._prefixes is None:
            whole = Resample(len(folds.table.matrix), np.empty(0, dtype=np.intp))
            self._usual_ranks = self.ranker.estimate(whole).ranking.order.argsort()
        self._usual_works: dict[int, SharedWork | Declined] = {}

    def run(self, batch: Sequence[Resample], which: Sequence[int]) -> Outcomes:
        rankings: dict[int, Ranking] = {}
        wanted: dict[int, _Wanted] = {}
        for place, resample in enumerate(batch):
            if isinstance(ranking := attempt(self.ranker.rank, resample), Declined):
                yield [(candidate, place, ranking) for candidate in which]
                continue
            rankings[place], wanted[place] = ranking, defaultdict(lambda: defaultdict(list))
            for candidate in which:
                wanted[place][ranking.sizes[candidate]][self._settings[candidate]].append(candidate)

        def hand_out(place: int, size: int, setting: int, fit: Fit | Declined) -> list[Outcome]:
            self._annotate(fit, rankings[place], size)
            return [(candidate, place, fit) for candidate in wanted[place][size][setting]]

        usual = defaultdict[tuple[int, tuple[int, ...]], list[int]](list)
        lone = defaultdict[int, list[Ask]](list)
        for place, ranking in rankings.items():
            is_usual = self._usual_sizes(ranking.order)
            for size, settings in sorted(wanted[place].items()):
                if size in is_usual:
                    usual[size, tuple(settings)].append(place)
                else:
                    seeds = self._finals.draw_seeds(list(settings))
                    lone[place] += map(Ask, [size] * len(seeds), settings, seeds)

        for (size, some), places in usual.items():
            if isinstance(work := self._usual_work(size), Declined):
                yield [o for at in places for one in some for o in hand_out(at, size, one, work)]
                continue
            with closing(work.run([batch[place] for place in places], some)) as parts:
                for part in parts:
                    yield [o for one, at, fit in part for o in hand_out(places[at], size, one, fit)]

        def fit_lone(place: int) -> list[Outcome]:
            fits = self._fit_lone(batch[place], rankings[place].order, lone[place])
            pairs = zip(lone[place], fits, strict=True)
            return [o for ask, fit in pairs for o in hand_out(place, ask.size, ask.setting, fit)]

        yield from map_threads(fit_lone, list(lone), self._n_threads)

    def fit(
        self, resample: Resample, ranking: Ranking, which: Sequence[int], seeds: Sequence[int]
    ) -> list[Fit | Declined]:
        """From any thread."""
        keys = [(ranking.sizes[candidate], self._settings[candidate]) for candidate in which]
        asks = sorted(Ask(*key, seed) for key, seed in dict(zip(keys, seeds, strict=True)).items())
        fits: dict[tuple[int, int], Fit | Declined] = {}
        for ask, fit in zip(asks, self._fit_lone(resample, ranking.order, asks), strict=True):
            self._annotate(fit, ranking, ask.size)
            fits[ask.size, ask.setting] = fit
        return [fits[key] for key in keys]

    def _annotate(self, fit: Fit | Declined, ranking: Ranking, size: int) -> None:
        if isinstance(fit, Fit):
            fit.warnings = ranking.raised + fit.warnings
            if self._names is not None:
                fit.kept = Kept(self._names, ranking.order[:size])

    def _usual_sizes(self, order: Ints) -> set[int]:
        """The sizes at which this ranking keeps what the whole table's does."""
        if self._usual_ranks is None:
            return set()
        reached = np.maximum.accumulate(self._usual_ranks[order])
        return set((np.flatnonzero(reached == np.arange(len(order))) + 1).tolist())

    def _usual_work(self, size: int) -> SharedWork | Declined:
        if (work := self._usual_works.get(size)) is None:
            assert self._usual_ranks is not None
            work = attempt(self._start, np.flatnonzero(self._usual_ranks < size), self._n_threads)
            if (size + sum(self._usual_works)) * len(self._folds.table.matrix) <= _MOST_CELLS_KEPT:
                self._usual_works[size] = work
        return work

    def _start(self, columns: Ints, n_threads: int = 1) -> SharedWork:
        return SharedWork(self._folds.behind(self._folds.stage.narrowed(columns)), n_threads)

    def _fit_lone(self, resample: Resample, order: Ints, asks: list[Ask]) -> list[Fit | Declined]:
        fits: dict[Ask, Fit | Declined] = {ask: _NO_SIZE for ask in asks if not ask.size}
        if (prefixes := self._prefixes) and (sized := [ask for ask in asks if ask.size]):
            found = self._folds.fit(
                resample, len(sized), lambda fold: prefixes.solve(fold, order, sized)
            )
            fits |= {a: fit for a, fit in zip(sized, found, strict=True) if isinstance(fit, Fit)}
        for size, alike in groupby([ask for ask in asks if ask not in fits], lambda ask: ask.size):
            _, settings, seeds = zip(*(some := list(alike)), strict=True)
            work = attempt(self._start, np.sort(order[:size]))
            if isinstance(work, Declined):
                fits.update(dict.fromkeys(some, work))
            else:
                fits.update(zip(some, work.fit(resample, settings, seeds), strict=True))
        return [fits[ask] for ask in asks]
