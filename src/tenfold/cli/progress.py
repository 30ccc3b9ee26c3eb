"""A progress bar for each model, with the time that it has left, on standard error."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from tenfold.core.compiling import working_time
from tenfold.core.text import printable

# A log gets its first line after this long, and then at twice the wait each time, up to the second.
_SECONDS_TO_FIRST_LINE, _MOST_SECONDS_BETWEEN_LINES = 2.0, 60.0


@contextmanager
def running(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A verb's arguments on how to run, good while the block lasts."""
    bars = Bars(Console(stderr=True))
    try:
        yield {
            "random_state": options["seed"],
            "n_jobs": options["jobs"],
            "time_limit": options["time_limit"],
            "client": options["scheduler"],
            "progress": bars.update,
        }
    finally:
        bars.stop()


@dataclass
class _Pace:
    """Models take turns, so each counts only the time of its own."""

    done: int = 0
    seconds: float = 0.0

    def time_left(self, total: int | None) -> str:
        if not (total and 0 < self.done < total):
            return ""
        minutes, seconds = divmod(round(self.seconds * (total - self.done) / self.done), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left"


class Bars:
    """On a terminal they vanish at the end. A log gets a line now and then, and their end."""

    def __init__(self, console: Console) -> None:
        name, left = TextColumn("{task.description}", markup=False), "{task.fields[left]}"
        self._bars = Progress(
            *(name, BarColumn(), MofNCompleteColumn(), TextColumn(left)),
            console=console,
            transient=console.is_terminal,
            redirect_stdout=False,
        )
        self._tasks: dict[str, TaskID] = {}
        self._paces = defaultdict[str, _Pace](_Pace)
        self._last_call = self._last_line = working_time()
        self._wait = _SECONDS_TO_FIRST_LINE

    def update(self, name: str, done: int, total: int | None) -> None:
        if name not in self._tasks:
            self._bars.start()
            self._tasks[name] = self._bars.add_task(printable(name), total=total, left="")
        pace, now, console = self._paces[name], working_time(), self._bars.console
        if done > pace.done:
            pace.seconds += max(0.0, now - self._last_call)
        pace.done, self._last_call = done, max(now, self._last_call)
        left = pace.time_left(total)
        self._bars.update(self._tasks[name], completed=done, total=total, left=left)
        if left and not console.is_terminal and now > self._last_line + self._wait:
            self._last_line, self._wait = now, min(2 * self._wait, _MOST_SECONDS_BETWEEN_LINES)
            console.out(f"{printable(name)} {done}/{total}, {left}", highlight=False)

    def stop(self) -> None:
        if self._tasks:
            self._bars.stop()
