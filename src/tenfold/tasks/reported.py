"""What every verb's result can do with its summary."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from tenfold.core.study import StudySummary
from tenfold.core.summary import BootstrapSummary, Note, Summary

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

    def __repr__(self) -> str:
        from tenfold.report.terminal import as_text

        return as_text(self.summary)
