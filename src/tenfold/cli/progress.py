"""A progress bar for each model, on standard error."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from tenfold.tasks import feeding


@contextmanager
def running(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A verb's arguments on how to run, good while the block lasts."""
    with progress_bars() as progress:
        yield {"random_state": options["seed"], "n_jobs": options["jobs"], "progress": progress}


@contextmanager
def progress_bars() -> Iterator[feeding.Progress]:
    """On a terminal the bars vanish at the end. Elsewhere their last state is written once."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(*columns, console=console, transient=console.is_terminal, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def update(name: str, done: int, total: int | None) -> None:
        if name not in tasks:
            bars.start()
            tasks[name] = bars.add_task(name, total=total)
        bars.update(tasks[name], completed=done, total=total)

    try:
        yield update
    finally:
        if tasks:
            bars.stop()
