"""A cluster that answers, and the parcels that each of its workers is sent once."""

import io
import pickle
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle
from distributed import Client, WorkerPlugin

from tenfold.core.errors import InputError, one_line
from tenfold.core.stopping import current_watch

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 5, 5


class Link(NamedTuple):
    """An open client. Its workers may already hold a `table`, as the parcel `table_name`."""

    client: Any
    table: Any = None
    table_name: str | None = None

    @contextmanager
    def sending(self, contents: Any) -> Iterator[str]:
        """Gives the parcel's name among each worker's plugins, while the block lasts."""
        name = f"tenfold-{uuid4().hex}"

        def send() -> None:
            pickler = cloudpickle.Pickler(packed := io.BytesIO())
            pickler.persistent_id = lambda part: self.table_name if part is self.table else None
            pickler.dump(contents)
            self.client.register_plugin(Parcel(packed.getvalue()), name=name)

        try:
            try:
                current_watch().call(send)
            except Exception as error:
                raise InputError(
                    "The cluster's workers could not load the models and data; each needs Tenfold "
                    f"and the models' packages ({one_line(error)})."
                ) from error
            yield name
        finally:
            # A scheduler that is gone has nothing left to clear.
            with suppress(BaseException):
                clear = partial(self.client.unregister_worker_plugin, name)
                current_watch().call(clear, has_grace=True)


class Parcel(WorkerPlugin):
    """A plugin, unlike scattered data, also reaches a worker that joins or restarts later."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self.is_over = packed, False

    def setup(self, worker: Any) -> None:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, name: Any) -> Any:
                return worker.plugins[name].contents

        self.contents = Unpickler(io.BytesIO(self._packed)).load()
        del self._packed

    def teardown(self, worker: Any) -> None:
        self.is_over = True


@contextmanager
def linked(client: Any) -> Iterator[Link]:
    """From a link, a client, or a scheduler's address."""
    if isinstance(client, Link):
        yield client
        return
    call = current_watch().call
    with ExitStack() as undo:
        if isinstance(address := client, str):
            opening = partial(Client, address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
            try:
                client = call(opening)
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {address!r}.") from error
            undo.callback(client.close)
        if not isinstance(client, Client) or client.status != "running":
            raise InputError("client must be an open Dask Client, or a scheduler's address.")
        try:
            call(partial(client.wait_for_workers, 1, _SECONDS_FOR_A_WORKER))
        except TimeoutError as error:
            raise InputError("The Dask cluster has no workers.") from error
        yield Link(client)
