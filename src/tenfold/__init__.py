"""How good is a model, how sure can you be, and which of several is best."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tenfold.core.errors import FitError, InputError, Interrupted
    from tenfold.core.summary import Estimate, Note
    from tenfold.models.adaptive_lasso import AdaptiveLasso
    from tenfold.resampling.bootstrap import BootstrapSplit
    from tenfold.tasks.bootstrap import bootstrap
    from tenfold.tasks.bootstrap_results import BootstrapEstimate, Coefficients
    from tenfold.tasks.coefficients import coefficients
    from tenfold.tasks.dropin_search import GridSearchCV
    from tenfold.tasks.dropins import cross_val_predict, cross_val_score, cross_validate
    from tenfold.tasks.results import Comparison, Evaluation
    from tenfold.tasks.search_results import Tuning
    from tenfold.tasks.study import study
    from tenfold.tasks.study_results import Study
    from tenfold.tasks.tune import tune
    from tenfold.tasks.verbs import compare, evaluate

    __version__: str

__all__ = [
    "AdaptiveLasso",
    "BootstrapEstimate",
    "BootstrapSplit",
    "Coefficients",
    "Comparison",
    "Estimate",
    "Evaluation",
    "FitError",
    "GridSearchCV",
    "InputError",
    "Interrupted",
    "Note",
    "Study",
    "Tuning",
    "bootstrap",
    "coefficients",
    "compare",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "evaluate",
    "study",
    "tune",
]

# Imported on first use, so that `tenfold --help` does not wait for scikit-learn.
_HOMES = {
    "AdaptiveLasso": "models.adaptive_lasso",
    "BootstrapEstimate": "tasks.bootstrap_results",
    "BootstrapSplit": "resampling.bootstrap",
    "Coefficients": "tasks.bootstrap_results",
    "Comparison": "tasks.results",
    "Estimate": "core.summary",
    "Evaluation": "tasks.results",
    "FitError": "core.errors",
    "GridSearchCV": "tasks.dropin_search",
    "InputError": "core.errors",
    "Interrupted": "core.errors",
    "Note": "core.summary",
    "Study": "tasks.study_results",
    "Tuning": "tasks.search_results",
    "bootstrap": "tasks.bootstrap",
    "coefficients": "tasks.coefficients",
    "compare": "tasks.verbs",
    "cross_val_predict": "tasks.dropins",
    "cross_val_score": "tasks.dropins",
    "cross_validate": "tasks.dropins",
    "evaluate": "tasks.verbs",
    "study": "tasks.study",
    "tune": "tasks.tune",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
