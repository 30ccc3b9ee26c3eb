"""Where the fits run: on this machine, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from tenfold.core.errors import InputError
from tenfold.core.threads import count_threads
from tenfold.engines.engine import Engine

# It starts an engine for so many jobs, wherever it is called.
Recipe = Callable[[int | None], Engine]


class Site:
    """This machine. Engines are hosted first, and then run within its `with` block."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    @property
    def n_workers(self) -> int:
        """How many fits can run at once."""
        return count_threads(self._n_jobs)

    def host(self, recipe: Recipe) -> Callable[[], Engine]:
        """The way to start that engine."""
        return partial(recipe, self._n_jobs)


def site_for(client: Any, n_jobs: int | None) -> Site:
    return Site(n_jobs) if client is None else _with_dask("site").Cluster(client)


@contextmanager
def holding(client: Any, table: Any) -> Iterator[Any]:
    """For many runs on one table: a `client` whose workers have it already, or None for None."""
    if client is None:
        yield None
        return
    with _with_dask("link").linked(client) as link, link.sending(table) as name:
        yield link._replace(table=table, table_name=name)


def _with_dask(module: str) -> Any:
    if find_spec("distributed") is None:
        raise InputError("A cluster needs Dask; install it with pip install 'tenfold[dask]'.")
    return import_module(f"tenfold.engines.cluster.{module}")
