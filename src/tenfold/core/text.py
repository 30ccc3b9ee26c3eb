"""Words for people to read."""

from collections.abc import Mapping, Sequence
from typing import Any

_METRIC_WORDS = {
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "r2": "R²",
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_squared_error": "MSE",
    "neg_mean_absolute_error": "MAE",
    "neg_mean_absolute_percentage_error": "MAPE",
    "neg_brier_score": "Brier score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
}


def metric_words(metric: str) -> str:
    return _METRIC_WORDS.get(metric, metric.removeprefix("neg_"))


def sign_shown(metric: str) -> int:
    """scikit-learn negates losses so that higher is better; people read them unnegated."""
    return -1 if metric.startswith("neg_") else 1


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def value_words(value: Any) -> str:
    """A parameter's value, on one line."""
    return f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())


def settings_words(params: Mapping[str, Any]) -> str:
    words = ", ".join(f"{name}={value_words(value)}" for name, value in params.items())
    return words or "the model as it is"


def shortened(text: str, longest: int) -> str:
    """The end is kept too, since that is often where long names differ."""
    tail = longest // 3
    return text if len(text) <= longest else f"{text[: longest - tail - 1]}…{text[-tail:]}"


def printable(text: str) -> str:
    """Control characters are spelled out, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
