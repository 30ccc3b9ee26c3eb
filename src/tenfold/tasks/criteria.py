"""A verb's `scoring`, `positive` and `threshold`, checked against the target."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from sklearn.metrics import get_scorer_names

from tenfold.core.dataset import Dataset
from tenfold.core.errors import InputError, unknown
from tenfold.metrics.builtin import METRICS
from tenfold.metrics.scorers import takes_weights

# A class with less than this share of the commonest one's rows hardly counts in accuracy.
_RARE_SHARE = 0.2
_RANKINGS = ("roc_auc", "average_precision")
_FOR_MANY_CLASSES = {
    "predict": "recall_macro",
    "decision_function": "roc_auc_ovr",
    "predict_proba": "neg_brier_score",
}


def choose_scorers(
    scoring: Any, task: str, data: Dataset, leaves_one_out: bool, is_search: bool
) -> dict[str, Any]:
    """Each score's name, with the metric's name or the scorer that gives it."""
    if scoring is None:
        first, *others = _defaults(task, data, leaves_one_out)
        scoring = [first, *(name for name in others if name == "accuracy" or not is_search)]
    if isinstance(scoring, str) or not isinstance(scoring, Iterable):
        scoring = [scoring]
    if not isinstance(scoring, Mapping):
        listed = sorted(scoring, key=str) if isinstance(scoring, set) else list(scoring)
        if sum(not isinstance(scorer, str) for scorer in listed) > 1:
            raise InputError("Give several scorers as a dict, so that each has a name.")
        scoring = {scorer if isinstance(scorer, str) else "score": scorer for scorer in listed}
    if not scoring:
        raise InputError("scoring names no metric.")
    for name, scorer in scoring.items():
        if isinstance(scorer, str):
            check_metric(scorer, task, data)
        else:
            _check_callable(name, scorer, data)
        # A scorer's text names its metric.
        ranks_rows = any(ranking in str(scorer) for ranking in _RANKINGS)
        if leaves_one_out and ranks_rows and (scorer != "roc_auc" or data.classes is None):
            raise InputError(
                f"{name!r} ranks the rows of a test set, and leave-one-out has only one; "
                "use folds, or 'roc_auc', for which pairs of rows are left out."
            )
    return dict(scoring)


def choose_positive(positive: Any, data: Dataset) -> int:
    """The position of the positive class of two: the one given, or else the rarer."""
    if data.classes is None or data.target is None or len(data.classes) != 2:
        if positive is not None:
            raise InputError("positive applies only to a target with two classes.")
        return 1
    if positive is None:
        first, second = data.class_sizes
        return int(second <= first)
    classes = data.classes.tolist()
    for position, label in enumerate(classes):
        if positive == label or str(positive) == str(label):
            return position
    folded = [str(label).casefold() for label in classes]
    if folded.count(str(positive).casefold()) == 1:
        return folded.index(str(positive).casefold())
    raise unknown("class", positive, classes)


def check_threshold(threshold: Any, data: Dataset) -> None:
    if threshold is None:
        return
    if data.n_classes != 2:
        raise InputError("threshold applies only to a target with two classes.")
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise InputError(f"threshold must be a probability between 0 and 1, not {threshold!r}.")


def has_rare_class(data: Dataset) -> bool:
    return bool(data.class_sizes.min() < _RARE_SHARE * data.class_sizes.max())


def _defaults(task: str, data: Dataset, leaves_one_out: bool) -> list[str]:
    """Models are ranked by the first."""
    if task == "regression":
        errors = ["neg_root_mean_squared_error", "neg_mean_absolute_error"]
        # A test period's own variance, which R² divides by, says little about the next one's.
        return ["r2", *errors] if data.times is None else [*errors, "r2"]
    if data.classes is None:
        return ["accuracy"]
    ranks = len(data.classes) == 2 and not leaves_one_out
    names = ["accuracy", "balanced_accuracy", *(["roc_auc"] if ranks else [])]
    return names[::-1] if has_rare_class(data) else names


def check_metric(name: str, task: str, data: Dataset) -> None:
    if name not in METRICS and name not in get_scorer_names():
        raise unknown("metric", name, [*METRICS, *sorted({*get_scorer_names()} - {*METRICS})])
    if name not in METRICS:
        return
    metric = METRICS[name]
    if (metric.target == "numbers") != (task == "regression"):
        raise InputError(f"{name!r} is no metric for {task}.")
    if metric.target == "two classes" and data.classes is not None and len(data.classes) > 2:
        macro = f"{name}_macro"
        raise InputError(
            f"{name!r} needs two classes, but the target has {len(data.classes)}; "
            f"try {macro if macro in METRICS else _FOR_MANY_CLASSES[metric.reads[0]]!r}."
        )


def _check_callable(name: str, scorer: Any, data: Dataset) -> None:
    if not callable(scorer):
        raise InputError(f"scoring must be metric names or scorers, not {scorer!r}.")
    module = getattr(scorer, "__module__", None) or ""
    if module.startswith("sklearn.metrics") and hasattr(scorer, "__name__"):
        raise InputError(f"{scorer.__name__} is a metric, not a scorer; wrap it in make_scorer.")
    if data.weights is not None and not takes_weights(scorer):
        raise InputError(f"The scorer {name!r} does not take sample_weight.")
