"""From a verb's options to the way that its table is read."""

from collections.abc import Mapping
from typing import Any

from tenfold.tables.load import Reading


def reading_of(options: Mapping[str, Any]) -> Reading:
    """Only `bootstrap` has strata, and only the other verbs have weights."""
    return Reading(
        target=options["target"],
        groups=options["groups"],
        strata=options.get("strata"),
        time=options["time"] or (),
        weights=options.get("sample_weight"),
        features=options["features"] or (),
        drop=options["drop"] or (),
        categorical=options["categorical"] or (),
        missing=options["na"] or (),
        decimal=options["decimal"],
    )
