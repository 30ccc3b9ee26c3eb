"""A summary on standard output."""

import json

from rich.console import Console

from tenfold.core.summary import BootstrapSummary, Summary
from tenfold.report.plain_data import as_plain_data, bootstrap_as_plain_data
from tenfold.report.terminal import show


def print_summary(summary: Summary | BootstrapSummary, as_json: bool) -> None:
    if not as_json:
        console = Console()
        show(summary, console if console.is_terminal else Console(width=120))
        return
    plain = (
        as_plain_data(summary) if isinstance(summary, Summary) else bootstrap_as_plain_data(summary)
    )
    print(json.dumps(plain, indent=2, allow_nan=False))
