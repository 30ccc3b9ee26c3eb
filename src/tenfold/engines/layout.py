"""A model taken apart: the steps that candidates can share, a selector, and the final step."""

from typing import Any, NamedTuple

from sklearn.base import is_classifier
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_classif, f_regression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from tenfold.engines import parameters as allow
from tenfold.engines.table import Declined
from tenfold.engines.work import attempt

_SIZES = {
    SelectKBest: {"k": allow.either(allow.whole(0), allow.one_of("all"))},
    SelectPercentile: {"percentile": allow.number(0, 100)},
}
# They work column by column, so it is the same whether they come before a selector or after.
_BY_COLUMN = (StandardScaler, MinMaxScaler, RobustScaler)


class Layout(NamedTuple):
    """`steps` are the transformers, less any `selector` by ANOVA F.

    `n_leading` of the pipeline's steps come before the selector, or else before the final step.
    `prefix` starts the names of the final step's arguments of `fit`.
    """

    steps: list[tuple[str, Any]]
    selector: Any
    n_leading: int
    prefix: str
    final: Any

    @property
    def sharing(self) -> tuple[Any, ...]:
        """Equal where candidates differ only in their last step and how many features it gets."""
        steps = tuple((name, id(step)) for name, step in self.steps)
        return steps, type(self.selector), self.n_leading, self.prefix


def lay_out(estimator: Any) -> Layout:
    if type(estimator) is not Pipeline or estimator.verbose or not estimator.steps:
        return Layout([], None, 0, "", estimator)
    if len(dict(estimator.steps)) < len(estimator.steps):
        raise Declined("the pipeline's steps share a name")
    *steps, (final_name, final) = estimator.steps
    active = [at for at, (_, step) in enumerate(steps) if step not in (None, "passthrough")]
    ends_on_scaler = len(active) > 1 and type(steps[active[-1]][1]) in _BY_COLUMN
    selector, n_leading = None, len(steps)
    if active and _ranks_by_anova(steps[at := active[-1 - ends_on_scaler]][1], final):
        selector, n_leading = steps[at][1], at
        active.remove(at)
    return Layout([steps[at] for at in active], selector, n_leading, f"{final_name}__", final)


def _ranks_by_anova(step: Any, final: Any) -> bool:
    if type(step) not in _SIZES or not hasattr(final, "__sklearn_tags__"):
        return False
    if step.score_func is not (f_classif if is_classifier(final) else f_regression):
        return False
    supported: dict[str, allow.Check] = {**_SIZES[type(step)], "score_func": callable}
    return attempt(allow.check_parameters, step, supported) is None
