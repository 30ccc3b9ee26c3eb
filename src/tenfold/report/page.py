"""A summary as one self-contained page."""

import platform
import sys
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from tenfold.report import opening
from tenfold.report.markup import render
from tenfold.report.outline import AnySummary, outline
from tenfold.report.plots.canvas import as_svg
from tenfold.report.sections import sections

_LIBRARIES = "tenfold", "scikit-learn", "numpy", "scipy", "pandas", "numba"
_OF_OTHER_MODELS = "xgboost", "lightgbm", "catboost", "imblearn"


def as_page(
    summary: AnySummary,
    X: Any = None,
    *,
    source: str | None = None,
    command: str | None = None,
    facts: Mapping[str, str] | None = None,
) -> str:
    """`X` has the rows' features, `source` names the table, and `facts` say how it was read."""
    return render(
        "page.html",
        summary=summary,
        outline=outline(summary),
        verdict=opening.verdict(summary),
        figures=opening.figures(summary),
        sections=sections(summary, X),
        source=source,
        command=command,
        facts=facts,
        versions=_versions(),
        as_svg=as_svg,
    )


def _versions() -> str:
    found = {name: version(name) for name in _LIBRARIES}
    found |= {n: sys.modules[n].__version__ for n in _OF_OTHER_MODELS if n in sys.modules}
    found["Python"] = platform.python_version()
    return ", ".join(map(" ".join, found.items()))
