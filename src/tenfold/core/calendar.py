"""Dates as numbers, by steps that learn nothing and that load without Tenfold."""

from operator import attrgetter, methodcaller
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

_IN_UTC = (pd.DataFrame, methodcaller("apply", pd.to_datetime, utc=True, format="ISO8601"))
DATE_PARTS: dict[str, tuple[Any, ...]] = {
    "days": (
        *_IN_UTC,
        methodcaller("sub", pd.Timestamp("1970-01-01", tz="UTC")),
        methodcaller("div", pd.Timedelta(days=1)),
    ),
    **{
        part: (*_IN_UTC, methodcaller("apply", attrgetter(f"dt.{field}")))
        for part, field in {"month": "month", "weekday": "day_of_week", "hour": "hour"}.items()
    },
}


def date_part(part: str) -> Pipeline:
    """From columns of dates to that part of each. A missing date gives NaN."""
    steps = (FunctionTransformer(step, feature_names_out="one-to-one") for step in DATE_PARTS[part])
    return Pipeline([(f"step{at}", step) for at, step in enumerate(steps)])


def is_date_part(step: Any) -> bool:
    """Whether it is one of these, or a clone. Any other function might learn from test rows."""
    is_chain = type(step) is Pipeline and all(
        type(one) is FunctionTransformer for _, one in step.steps
    )
    return is_chain and _settings(step) in (_settings(date_part(part)) for part in DATE_PARTS)


def _settings(chain: Pipeline) -> str:
    # A methodcaller does not equal its copy, but it prints all that it holds.
    return repr([step.get_params() for _, step in chain.steps])
