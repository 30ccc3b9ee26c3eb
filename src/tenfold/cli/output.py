"""A summary on standard output."""

import json

from rich.console import Console

from tenfold.core.summary import BootstrapSummary, Summary
from tenfold.report.plain_data import as_plain_data
from tenfold.report.terminal import show


def print_summary(summary: Summary | BootstrapSummary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(as_plain_data(summary), indent=2, allow_nan=False))
    else:
        console = Console()
        show(summary, console if console.is_terminal else Console(width=120))
