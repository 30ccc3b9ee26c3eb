"""`evaluate`, `compare` and `tune`: from options to one table, one task and one report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tenfold.cli.grid_text import parse_grid, parse_sizes
from tenfold.cli.output import print_summary
from tenfold.cli.progress import progress_bars
from tenfold.cli.reading import reading_of
from tenfold.core.errors import FitError, InputError, unknown
from tenfold.core.summary import Note
from tenfold.inference.choose import scheme_for
from tenfold.models.named import DEFAULTS, NAMED, named_model
from tenfold.models.transforms import check_transform
from tenfold.resampling.schemes import Scheme
from tenfold.tables.load import LoadedTable, load_table
from tenfold.tasks.candidates import task_of_models
from tenfold.tasks.inputs import infer_task
from tenfold.tasks.tune import tune
from tenfold.tasks.verbs import compare

# A kernel SVM's time grows with the square of the rows.
_MOST_ROWS_FOR_DEFAULT_SVM = {"classification": 100_000, "regression": 20_000}


def run(verb: str, options: Mapping[str, Any]) -> None:
    scheme = _scheme(options)
    names, transforms = _listed(options["models"]), _listed(options["transform"])
    if verb != "compare" and len(names) > 1:
        raise InputError(f"{verb} takes one model; use compare for several.")
    if verb != "tune" and (len(transforms) > 1 or transforms == ["all"]):
        raise InputError(f"{verb} takes one transform; use tune to choose among several.")
    for transform in [] if transforms == ["all"] else transforms:
        check_transform(transform)
    if options["task"] not in (None, *NAMED):
        raise unknown("task", options["task"], NAMED)
    search = _search(options, transforms) if verb == "tune" else None
    table = load_table(options["table"], reading_of(options))

    task = options["task"] or task_of_models(names) or infer_task(table.y)
    notes = list(table.notes)
    if not names:
        names, left_out = _default_models(verb, task, table, options["threshold"] is not None)
        notes += left_out
    scoring = _listed(options["scoring"])
    if scoring and task == "classification":
        scoring = list(dict.fromkeys([*scoring, "accuracy"]))
    same_name = "method", "level", "horizon", "gap", "threshold", "positive", "engine"
    shared: dict[str, Any] = {name: options[name] for name in same_name} | {
        "cv": scheme,
        "scoring": scoring or None,
        "groups": table.groups,
        "time": table.times,
        "sample_weight": table.weights,
        "random_state": options["seed"],
        "n_jobs": options["jobs"],
    }

    with progress_bars() as progress:
        if search is None:
            models = {name: named_model(name, task, table.X, *transforms) for name in names}
            summary = compare(models, table.X, table.y, progress=progress, **shared).summary
        else:
            shared |= {**search, "task": options["task"], "progress": progress}
            summary = tune(names[0], X=table.X, y=table.y, refit=False, **shared).summary
    if all(model.error is not None for model in summary.models):
        raise FitError(f"{summary.models[0].name} failed: {summary.models[0].error}")
    print_summary(replace(summary, notes=[*notes, *summary.notes]), options["json"])


def _search(options: Mapping[str, Any], transforms: list[str]) -> dict[str, Any]:
    return {
        "grid": parse_grid(options["grid"] or ()),
        "anova": parse_sizes(_listed(options["keep"])) or options["anova"],
        "transform": "all" if transforms == ["all"] else transforms or None,
        "rule": options["rule"],
    }


def _listed(given: Sequence[str] | None) -> list[str]:
    names = (name.strip().lower() for text in given or () for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _scheme(options: Mapping[str, Any]) -> Scheme:
    settings = {name: options[name] for name in ("folds", "repeats", "resamples")}
    if (cv := options["cv"]) is not None and cv.isdecimal():
        if settings["folds"] is not None:
            raise InputError("Give the number of folds once, in --cv or in --folds.")
        settings.update(
            folds=int(cv), repeats=1 if options["repeats"] is None else options["repeats"]
        )
    else:
        settings["name"] = cv
    for name in ("train_size", "test_size"):
        # 1 is all of the rows, as nobody trains or tests on one.
        size = options[name]
        settings[name] = int(size) if size is not None and size > 1 and size.is_integer() else size
    return scheme_for(options["method"], bool(options["time"]), settings)


def _default_models(
    verb: str, task: str, table: LoadedTable, has_threshold: bool
) -> tuple[list[str], list[Note]]:
    if verb != "compare":
        return DEFAULTS[task][:1], []
    names, notes = list(DEFAULTS[task]), []
    if has_threshold:
        names.remove("svm")
        notes.append(Note("model-left-out", "Left out svm, which gives no probabilities."))
    elif len(table.y) > _MOST_ROWS_FOR_DEFAULT_SVM[task]:
        names.remove("svm")
        notes.append(
            Note(
                "model-left-out",
                "Left out svm, which is slow on this many rows; ask for it with --models.",
            )
        )
    if table.weights is not None:
        names.remove("knn")
        notes.append(Note("model-left-out", "Left out knn, which takes no weights."))
    return names, notes
