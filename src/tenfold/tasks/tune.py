"""`tune`."""

from typing import Any, Literal

from sklearn.feature_selection import SelectorMixin

from tenfold.core.errors import InputError, unknown
from tenfold.core.stopping import watched
from tenfold.tasks import candidates
from tenfold.tasks.partial import as_run
from tenfold.tasks.problem import Options, Problem
from tenfold.tasks.search_outcome import Field, conclude_search
from tenfold.tasks.search_results import Tuning
from tenfold.tasks.search_space import list_candidates
from tenfold.tasks.verbs import compare

RULES = ("best", "one-se")


@watched
def tune(
    model: Any,
    grid: Any,
    X: Any,
    y: Any,
    *,
    anova: Any = False,
    transform: Any = None,
    rule: Literal["best", "one-se"] = "best",
    refit: bool = True,
    **options: Any,
) -> Tuning:
    """Pick a model's settings, and estimate how well the winner will score on new rows.

    The other keyword options are those of `compare`. A candidate that fails does not stop the
    rest; `FitError` is raised if all do.

    Parameters
    ----------
    model : estimator, pipeline, or a name such as "svm"
    grid : dict, list of dicts, "default" or None
        The values to try of each parameter, which may go by its last part: "C" for "svc__C".
        "default" is a named model's own grid. So is None, unless `anova` or `transform` searches.
    X, y : as for `compare`
    anova : bool, or a list of counts or shares
        Also search how many features to keep, ranked by ANOVA F within each resample.
    transform : str or list of str
        How numeric columns are transformed first: "none", "standard", "min-max", "robust",
        "quantile" or "power". Several of them, or "all", are searched.
    rule : "best" or "one-se"
        The best score, or the simplest candidate within one standard error of it.
    refit : bool
        Whether to fit the winner on all rows, as `best_model`.
    """
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    defaults = compare.__kwdefaults__ or {}
    for option in options.keys() - defaults.keys():
        raise unknown("option", option, [*defaults, *(tune.__kwdefaults__ or ())])
    ((name, _),) = candidates.by_name([model]).items()
    problem = Problem([model], X, y, Options(**{**defaults, **options}))
    listed = list_candidates(model, grid, anova, transform, problem)

    setup, runs, refusals = problem.set_up(len(listed)), {}, {}
    for place, candidate in enumerate(listed):
        estimator = candidate.estimator
        own_name = name if isinstance(model, str) else candidates.name_of(estimator)
        try:
            ready = candidates.as_model(estimator, problem.data, problem.options.params)
            runs[place] = setup.run(own_name, ready, _selects(estimator))
        except InputError as error:
            refusals[place] = str(error)
    if not runs:
        raise InputError(refusals[0])
    team = setup.team(name, list(runs.values()))
    with problem.running([team], setup) as (heading, reader):
        field = Field(listed, runs, refusals, team).without_unfinished()
        found = conclude_search(heading, reader, field, rule, refit)
    return as_run(found, heading, setup.method.plan)


def _selects(estimator: Any) -> bool:
    return any(isinstance(step, SelectorMixin) for _, step in getattr(estimator, "steps", ()))
