"""A search's candidates: a model under each transformation, number of features and setting."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, SelectorMixin, f_classif, f_regression
from sklearn.pipeline import Pipeline

from tenfold.core.errors import InputError, one_line
from tenfold.core.libraries import is_sampler
from tenfold.core.variants import variants
from tenfold.models import grids
from tenfold.models.named import named_model
from tenfold.models.transforms import TRANSFORMERS, TRANSFORMS, check_transform, transformer
from tenfold.tasks import candidates
from tenfold.tasks.grid import (
    Grid,
    checked_grids,
    count_settings,
    full_names,
    is_estimator,
    ranked_settings,
)
from tenfold.tasks.problem import Problem

MOST_CANDIDATES = 10_000
# Each candidate keeps some 40 bytes for every row.
MOST_CANDIDATE_ROWS = 200_000_000

_COUNT, _TRANSFORM = "n_features", "transform"


@dataclass(frozen=True)
class Candidate:
    """`params` are under the names that the user gave. Of equals, the least `flexibility` wins."""

    params: dict[str, Any]
    estimator: Any
    flexibility: list[float]


def list_candidates(
    model: Any, grid: Any, anova: Any, transform: Any, problem: Problem
) -> list[Candidate]:
    has_anova, transforms = anova is not False and anova is not None, _transforms(transform)
    if grid is None:
        grid = {} if has_anova or len(transforms) > 1 else "default"
    given = None if isinstance(grid, str) and grid == "default" else checked_grids(grid)
    if given is None and not isinstance(model, str):
        raise InputError("Only a named model has a default grid; give the values to try.")

    if has_anova and problem.data.target is None:
        raise InputError("anova ranks features against one target, but y has several columns.")

    parts, counts = [], None
    for name in transforms:
        base = _transformed(model, name, has_anova, problem)
        base = candidates.seeded_copy(base, problem.data, problem.seed)
        if has_anova and counts is None:
            counts = _counts(anova, _features(base, problem), problem.data.n_rows)
        spread = cache(partial(_spread, base, problem))
        for own in given or [grids.default_grid(model, problem.data.n_rows, spread)]:
            parts.append((name, base, own))
    _check_size(count_settings(own for *_, own in parts) * len(counts or [0]), problem.data.n_rows)

    found = []
    for place, (name, base, own) in enumerate(parts):
        fixed = {_TRANSFORM: name} if len(transforms) > 1 else {}
        found += _vary(base, own, counts, fixed, place, problem)
    return found


def _vary(
    base: Any,
    grid: Grid,
    counts: dict[int, int | str] | None,
    fixed: dict[str, Any],
    place: int,
    problem: Problem,
) -> list[Candidate]:
    """Fewer features come before all else, and then an earlier transformation or grid."""
    if clashes := grid.keys() & {*fixed, *([_COUNT] if counts else [])}:
        raise InputError(f"The search itself sets {min(clashes)!r}; name the grid's in full.")
    names, select = full_names(base, grid), ""
    if counts:
        base, select = _selecting(base, problem)
    seeded = {
        id(value): candidates.seeded_copy(value, problem.data, problem.seed)
        for values in grid.values()
        for value in filter(is_estimator, values)
    }
    listed, settings = [], []
    for count, k in (counts or {0: 0}).items():
        for params, ranks in ranked_settings(grid):
            own = {names[name]: seeded.get(id(value), value) for name, value in params.items()}
            settings.append({f"{select}__k": k, **own} if counts else own)
            shown = {_COUNT: count} if counts else {}
            listed.append(({**shown, **fixed, **params}, [count, place, *ranks]))
    try:
        estimators = variants(base, settings)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"The grid does not suit the model: {one_line(error)}") from error
    return [
        Candidate(params, one, ranks)
        for (params, ranks), one in zip(listed, estimators, strict=True)
    ]


def _transforms(given: Any) -> Sequence[str | None]:
    if given is None:
        return [None]
    if given is True or (isinstance(given, str) and given == "all"):
        return TRANSFORMS
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for name in names or [given]:
        check_transform(name)
    return list(dict.fromkeys(names))


def _transformed(model: Any, name: str | None, selects: bool, problem: Problem) -> Any:
    """In a user's pipeline, it takes the place of a scaler that ends the preprocessing."""
    data = problem.data
    if isinstance(model, str):
        return named_model(model, problem.task, data.X, name or "standard", problem.date_columns)
    if name is None:
        return _as_pipeline(model) if selects else model
    *steps, final = _as_pipeline(model).steps
    later: list[tuple[str, Any]] = []
    had_scaler = False
    while steps:
        _, last = steps[-1]
        if isinstance(last, TRANSFORMERS):
            had_scaler = True
        elif isinstance(last, SelectorMixin) or (is_sampler(last) and not had_scaler):
            later.insert(0, steps[-1])
        else:
            break
        steps.pop()
    is_sparse = sparse.issparse(_features(Pipeline([*steps, final]), problem))
    if (step := transformer(name, data.n_rows, is_sparse)) is not None:
        steps.append((_unused("scale", [*steps, *later, final]), step))
    return _with_steps(model, [*steps, *later, final])


def _selecting(base: Any, problem: Problem) -> tuple[Any, str]:
    """With a selector before its final step; and that selector's name."""
    *steps, final = base.steps
    name = _unused("select", base.steps)
    selector = SelectKBest(f_classif if problem.data.n_classes else f_regression)
    return _with_steps(base, [*steps, (name, selector), final]), name


def _as_pipeline(model: Any) -> Any:
    return model if isinstance(model, Pipeline) else Pipeline([("model", model)])


def _with_steps(model: Any, steps: list[tuple[str, Any]]) -> Any:
    return clone(_as_pipeline(model)).set_params(steps=steps)


def _unused(name: str, steps: list[tuple[str, Any]]) -> str:
    return _unused(f"{name}_2", steps) if name in dict(steps) else name


def _features(base: Any, problem: Problem) -> Any:
    """The whole table as the final step would see it. It only shapes the grid."""
    data = problem.data
    if not (steps := [(name, step) for name, step in base.steps[:-1] if not is_sampler(step)]):
        return data.X
    try:
        with warnings.catch_warnings(action="ignore"):
            return clone(Pipeline(steps)).fit_transform(data.X, data.y)
    except Exception as error:
        raise InputError(f"The model's preprocessing failed: {one_line(error)}") from error


def _spread(base: Any, problem: Problem) -> float:
    try:
        table = _features(base, problem)
    except InputError:
        # These candidates will fail in the same way, and leave the others be.
        return 1.0
    if sparse.issparse(table):
        table = table.astype(np.float64)
        return float(table.shape[1] * (table.multiply(table).mean() - table.mean() ** 2))
    return float(np.shape(table)[1] * np.asarray(table, dtype=np.float64).var())


def _counts(anova: Any, table: Any, n_rows: int) -> dict[int, int | str]:
    """Each number of features, with the selector's `k`. A resample may lack a few of them all."""
    if np.ndim(table) != 2:
        raise InputError("anova needs X as a table, or a pipeline that makes one of it.")
    n_features = np.shape(table)[1]
    if anova is True:
        counts = grids.feature_counts(n_features, n_rows)
    else:
        sizes = (
            list(anova) if isinstance(anova, Iterable) and not isinstance(anova, str) else [anova]
        )
        counts = sorted({_count(size, n_features) for size in sizes or [anova]})
    return {count: "all" if count == n_features else count for count in counts}


def _count(size: Any, n_features: int) -> int:
    if isinstance(size, Integral) and int(size) > n_features:
        raise InputError(f"anova asks for {size} features, but the model gets only {n_features}.")
    if isinstance(size, Integral) and int(size) > 0:
        return int(size)
    if isinstance(size, Real) and 0 < float(size) <= 1:
        return grids.share_of(n_features, float(size))
    raise InputError(
        f"anova must be True, or numbers of features, or shares of them up to 1.0; not {size!r}."
    )


def _check_size(n_candidates: int, n_rows: int) -> None:
    if n_candidates > (most := min(MOST_CANDIDATES, max(2, MOST_CANDIDATE_ROWS // n_rows))):
        raise InputError(
            f"The search has {n_candidates:,} candidates; the limit on {n_rows:,} rows is {most:,}."
        )
