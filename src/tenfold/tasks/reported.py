"""What every verb's result can do with its summary."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from tenfold.core.study import StudySummary
from tenfold.core.summary import BootstrapSummary, Note, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Kind = TypeVar("_Kind", Summary, BootstrapSummary, StudySummary)


class Reported(Generic[_Kind]):
    summary: _Kind

    @property
    def notes(self) -> Sequence[Note]:
        """Coded findings that bear on the result."""
        return self.summary.notes

    @property
    def scheme(self) -> str:
        """How the rows were resampled, in words."""
        return self.summary.scheme

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, which is what `--json` prints."""
        from tenfold.report.plain_data import as_plain_data

        return as_plain_data(self.summary)

    def plot(self, kind: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's plots, such as "roc"; by default the result's main one.

        It goes on `ax`, or else on a new pyplot figure. An unknown kind lists those that there are.
        """
        from tenfold.report.plots.catalogue import draw

        return draw(self.summary, kind, ax)

    def write_report(self, path: str | PathLike[str], X: Any = None) -> None:
        """Write the page that `--report` writes.

        A result keeps no features, so give `X` again to see those of the worst-predicted rows.
        """
        from tenfold.report.files import writable, written_whole
        from tenfold.report.page import as_page

        with written_whole(writable(path)) as file:
            file.write(as_page(self.summary, X).encode())

    def _repr_html_(self) -> str:
        from tenfold.report.markup import as_fragment

        return as_fragment(self.summary)

    def __repr__(self) -> str:
        from tenfold.report.terminal import as_text

        return as_text(self.summary)
