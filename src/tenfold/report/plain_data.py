"""A summary as data that JSON can hold."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tenfold.core.study import StudySummary
from tenfold.core.summary import (
    BootstrapSummary,
    ClassReport,
    Estimate,
    ModelSummary,
    Search,
    Summary,
)
from tenfold.core.text import value_words


def as_plain_data(summary: Summary | BootstrapSummary | StudySummary) -> dict[str, Any]:
    if isinstance(summary, StudySummary):
        return _study(summary)
    if isinstance(summary, BootstrapSummary):
        return _bootstrap(summary)
    return {
        "task": summary.task,
        "n_rows": summary.n_rows,
        "scheme": summary.scheme,
        "n_resamples": summary.n_resamples,
        "seed": summary.seed,
        "is_partial": summary.is_partial,
        "method": summary.method,
        "level": summary.level,
        "positive": summary.positive,
        "threshold": summary.threshold,
        "models": [_model(model) for model in summary.models],
        "baseline": None if summary.baseline is None else _model(summary.baseline),
        "ranked_by": summary.ranked_by,
        "differences": [
            {
                "first": d.first,
                "second": d.second,
                **_estimate(d.estimate),
                "p_value": d.estimate.p_value,
            }
            for d in summary.differences
        ],
        "verdict": summary.verdict,
        "winner": summary.winner
        and {"name": summary.winner.name, "scores": _scores(summary.winner.estimates)},
        **({} if summary.search is None else {"search": _search(summary.search)}),
        "notes": [asdict(note) for note in summary.notes],
    }


def _bootstrap(summary: BootstrapSummary) -> dict[str, Any]:
    statistics = [
        {
            "name": line.name,
            **_estimate(line.estimate),
            "p_value": line.estimate.p_value,
            "bias": None if np.isnan(line.bias) else line.bias,
            "standard_error": None if np.isnan(line.bias) else line.standard_error,
            "n_failed": line.n_failed,
            "share_selected": line.share_selected,
        }
        for line in summary.statistics
    ]
    return {**vars(summary), "statistics": statistics, "notes": list(map(asdict, summary.notes))}


def _study(summary: StudySummary) -> dict[str, Any]:
    found = asdict(summary)
    for line, plain in zip(summary.schemes, found["schemes"], strict=True):
        for model, score in line.scores.items():
            plain["scores"][model]["estimate"] = _estimate(score.estimate)
    return found


def _model(model: ModelSummary) -> dict[str, Any]:
    return {
        "name": model.name,
        "engine": model.engine,
        "why_refit": model.why_refit,
        "seconds": model.seconds,
        "error": model.error,
        "error_rate": model.error_rate,
        "scores": _scores(model.estimates),
        "calibration": _scores(model.calibration),
        "classes": None if model.classes is None else _classes(model.classes),
    }


def _search(search: Search) -> dict[str, Any]:
    candidates = [
        {
            **vars(line),
            "params": {name: _value(value) for name, value in line.params.items()},
            "error_rate": line.error_rate,
        }
        for line in search.candidates
    ]
    return {
        "rule": search.rule,
        "best": search.best,
        "best_params": candidates[search.best]["params"],
        "candidates": candidates,
        "features": [dict(vars(feature)) for feature in search.features],
    }


def _value(value: Any) -> Any:
    """A parameter's value; in words, where JSON has no form for it."""
    value = value.item() if isinstance(value, np.generic) else value
    is_finite = isinstance(value, float) and np.isfinite(value)
    return value if is_finite or isinstance(value, int | str | None) else value_words(value)


def _scores(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {metric: _estimate(estimate) for metric, estimate in estimates.items()}


def _estimate(estimate: Estimate) -> dict[str, Any]:
    keys = ["value", "low", "high", "method"]
    if estimate.apparent is not None:
        keys += ["apparent", "out_of_bag", "optimism"]
    if estimate.uncorrected is not None:
        keys.append("uncorrected")
    return {key: getattr(estimate, key) for key in keys}


def _classes(report: ClassReport) -> list[dict[str, Any]]:
    return [
        {
            "class": str(label),
            **{name: float(values[at]) for name, values in report.columns.items()},
            "predicted_as": report.confusion[at].tolist(),
        }
        for at, label in enumerate(report.labels)
    ]
