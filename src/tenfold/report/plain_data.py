"""A summary as data that JSON can hold."""

from dataclasses import asdict
from typing import Any

from tenfold.core.summary import ModelSummary, Summary


def as_plain_data(summary: Summary) -> dict[str, Any]:
    return {
        "task": summary.task,
        "n_rows": summary.n_rows,
        "scheme": summary.scheme,
        "n_resamples": summary.n_resamples,
        "level": summary.level,
        "positive": summary.positive,
        "models": [_model(model) for model in summary.models],
        "baseline": None if summary.baseline is None else _model(summary.baseline),
        "notes": [asdict(note) for note in summary.notes],
    }


def _model(model: ModelSummary) -> dict[str, Any]:
    return {
        "name": model.name,
        "engine": model.engine,
        "why_refit": model.why_refit,
        "seconds": model.seconds,
        "error": model.error,
        "error_rate": model.error_rate,
        "scores": {
            metric: {"value": e.value, "low": e.low, "high": e.high, "method": e.method}
            for metric, e in model.estimates.items()
        },
    }
