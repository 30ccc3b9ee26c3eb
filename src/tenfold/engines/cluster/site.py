"""Engines that a cluster's workers start once each, and are then sent parts of batches for."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple

import dask
from distributed import KilledWorker, get_worker
from joblib import parallel_config
from sklearn import config_context, get_config

from tenfold.core.errands import stop_if_abandoned
from tenfold.core.errors import FitError, one_line
from tenfold.core.predictions import Fit
from tenfold.core.resample import Resample
from tenfold.engines.cluster.link import linked
from tenfold.engines.engine import Engine
from tenfold.engines.site import Recipe, Site
from tenfold.engines.work import Tick, ignore
from tenfold.engines.workers import died

_SECONDS_BETWEEN_LOOKS, _SECONDS_FOR_A_NEW_WORKER = 0.1, 30
_TASKS_PER_WORKER = 4

# An engine is not for two tasks at once, and neither are Python's warning filters.
_one_task_at_a_time = Lock()


class _Kit(NamedTuple):
    """As one pickle, the recipes share one copy of the table. A worker fills `engines`."""

    recipes: Sequence[Recipe]
    config: dict[str, Any]
    engines: dict[int, Engine]


class Cluster(Site):
    def __init__(self, client: Any) -> None:
        self._given = client
        self._recipes: list[Recipe] = []

    def __enter__(self) -> None:
        with ExitStack() as undo:
            link = undo.enter_context(linked(self._given))
            self._client, self._threads = link.client, [*link.client.nthreads().values()] or [1]
            self._kit = undo.enter_context(link.sending(_Kit(self._recipes, get_config(), {})))
            self._undo = undo.pop_all()

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    @property
    def n_workers(self) -> int:
        return sum(self._threads)

    def host(self, recipe: Recipe) -> Callable[[], Engine]:
        self._recipes.append(recipe)
        return partial(_RemoteEngine, self, len(self._recipes) - 1)

    def cuts(self, n_resamples: int) -> range:
        """Where a batch's tasks start. Each has work for all of a worker's threads."""
        n_threads = max(self._threads)
        size = math.ceil(n_resamples / (_TASKS_PER_WORKER * len(self._threads) * n_threads))
        return range(0, n_resamples, size * n_threads)

    def submit(self, number: int, part: Sequence[Resample], which: Sequence[int] | None) -> Any:
        # Dask would look into each resample of a list, and warn of rows that no two tasks share.
        task = partial(_run, self._kit, number, part, which)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self._client.submit(task, pure=False)

    def result(self, future: Any) -> list[list[Fit]]:
        """Dask itself would wait for ever on a cluster with no workers."""
        last_seen = monotonic()
        while not future.done():
            stop_if_abandoned()
            with suppress(TimeoutError):
                future.exception(_SECONDS_BETWEEN_LOOKS)
            if future.done() or self._client.nthreads():
                last_seen = monotonic()
            elif monotonic() > last_seen + _SECONDS_FOR_A_NEW_WORKER:
                raise FitError("The Dask cluster has lost all of its workers.")
        return future.result()


class _RemoteEngine:
    def __init__(self, cluster: Cluster, number: int) -> None:
        self._cluster, self._number = cluster, number

    def run(
        self, batch: Sequence[Resample], which: Sequence[int] | None = None, tick: Tick = ignore
    ) -> list[list[Fit]]:
        assert which is not None
        cluster, cuts, futures = self._cluster, self._cluster.cuts(len(batch)), []
        found: list[list[Fit]] = [[] for _ in which]
        try:
            for first in cuts:
                futures.append(
                    cluster.submit(self._number, batch[first : first + cuts.step], which)
                )
            for first, future in zip(cuts, futures, strict=True):
                for at, own, fits in zip(which, found, cluster.result(future), strict=True):
                    own += fits
                    tick([(at, place, fit) for place, fit in enumerate(fits, first)])
        except KilledWorker:
            found = [[died() for _ in batch] for _ in which]
        except (OSError, CancelledError) as error:
            raise FitError(f"The Dask cluster stopped answering ({one_line(error)}).") from error
        finally:
            for future in futures:
                future.release()
        return found


def _run(
    kit_name: str, number: int, part: Sequence[Resample], which: Sequence[int] | None
) -> list[list[Fit]]:
    worker: Any = get_worker()

    def end_if_over(*_: object) -> None:
        if parcel is None or parcel.is_over:
            raise CancelledError

    parcel = worker.plugins.get(kit_name)
    # A Dask worker may not start processes.
    with _one_task_at_a_time, parallel_config("sequential"):
        end_if_over()
        recipes, config, engines = parcel.contents
        with config_context(**config):
            if number not in engines:
                engines[number] = recipes[number](worker.state.nthreads)
            return engines[number].run(part, which, end_if_over)
