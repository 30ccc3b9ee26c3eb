"""How often each interval holds the truth, and how often equal models are called different.

    python benchmarks/intervals.py FOLDER_OF_TABLES --results coverage.jsonl

The truth is the score, on fresh rows, of the model fitted on the whole sample. Each cell is written
as it finishes, and a second run carries on from there. It prints the tables of docs/coverage.md.
"""

import argparse
import json
import re
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from interval_tables import print_tables
from joblib import Parallel, delayed
from populations import CHECK, POPULATIONS
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import tenfold

MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "tree": DecisionTreeClassifier(random_state=0),
    "knn": KNeighborsClassifier(),
    "svm": SVC(),
    "ridge": Ridge(),
}
CLASSIFIERS, RIDGE = ["logistic", "tree", "knn", "svm"], ["ridge"]
METHODS = {
    "default": {},
    "corrected-t": {"method": "corrected-t"},
    "10 folds": {"cv": 10},
    "25 splits": {"cv": "split"},
    "leave-one-out": {"cv": "loo"},
    "conservative-z": {"method": "conservative-z"},
    "nested-cv": {"method": "nested-cv"},
    ".632+": {"method": ".632+"},
    ".632": {"method": ".632"},
    "optimism": {"method": "optimism"},
}

# Population, sizes and models, for the default and corrected t.
DEFAULT_CELLS = [
    ("magic", [100, 500], CLASSIFIERS),
    ("adult", [100, 500], CLASSIFIERS),
    ("letter", [100, 500], ["tree", "knn"]),
    ("mammography", [500], CLASSIFIERS),
    ("noise", [100, 500], CLASSIFIERS + RIDGE),
    ("abalone rings", [100], RIDGE),
    ("adult hours", [100, 500], RIDGE),
    ("cover elevation", [100, 500], RIDGE),
    ("linear", [5000], ["logistic", "tree", "ridge"]),
    ("linear, groups of 5", [100], CLASSIFIERS + RIDGE),
    ("linear, groups of 20", [500], CLASSIFIERS + RIDGE),
    ("linear, AR 0.7", [100, 500], CLASSIFIERS + RIDGE),
    ("linear, AR 0.9", [500], ["logistic", "tree", "ridge"]),
    ("monica", [100], CLASSIFIERS),
    ("wells", [100], CLASSIFIERS),
    ("ed", [100], CLASSIFIERS),
    ("food", [100, 500], CLASSIFIERS),
    ("food share", [100, 500], RIDGE),
    ("ames price", [100], RIDGE),
    ("toenail", [100], ["logistic", "tree"]),
    ("curved", [500], CLASSIFIERS + RIDGE),
    ("curved", [5000], ["logistic", "ridge"]),
    ("curved, groups of 10", [500], CLASSIFIERS + RIDGE),
    ("curved, groups of 10", [5000], ["logistic"]),
    ("curved, AR 0.8", [500], CLASSIFIERS + RIDGE),
    ("curved, AR 0.8", [5000], ["logistic"]),
]
# The other methods take up to 400 fits a draw, so they have fewer cells.
OTHER_CELLS = [
    ("abalone rings", [100], RIDGE),
    ("magic", [100], CLASSIFIERS),
    ("magic", [500], ["logistic"]),
]
# Named models, tuned over their default grids and by ANOVA; and the winner among the classifiers.
TUNED_CELLS = [
    ("magic", [100], [*CLASSIFIERS, "compared"]),
    ("noise", [100], [*CLASSIFIERS, *RIDGE, "compared"]),
    ("abalone rings", [100], RIDGE),
    ("linear, groups of 5", [100], ["knn"]),
    ("linear, AR 0.7", [500], ["logistic"]),
    ("monica", [100], [*CLASSIFIERS, "compared"]),
    ("food share", [100], RIDGE),
    ("curved", [500], ["logistic", "knn"]),
]
ANOVA_CELLS = [("wide noise", [60], CLASSIFIERS), ("wide signal", [60], CLASSIFIERS)]
# With the fourteen numbers of features, these make 42 candidates.
ANOVA_GRIDS = {
    "logistic": {"C": [0.01, 1, 100]},
    "tree": {"max_depth": [1, 2, None]},
    "knn": {"n_neighbors": [9, 5, 1]},
    "svm": {"C": [0.3, 1, 10]},
}
ANOVA_DRAWS_PER_DRAW = 0.2
# Rows, the weight of each useful feature, and models.
NULL_CELLS = [(100, 0.6, ["logistic", "tree", "knn", "svm"]), (200, 0.0, CLASSIFIERS + RIDGE)]
NULL_DRAWS_PER_DRAW = 4


def cells():
    found = []
    for listed, methods in ((DEFAULT_CELLS, list(METHODS)[:2]), (OTHER_CELLS, list(METHODS)[2:])):
        for population, sizes, models in listed:
            is_timed = POPULATIONS[population].structure == "time"
            found += [
                (coverage, population, n_rows, model, *(methods[:1] if is_timed else methods))
                for n_rows in sizes
                for model in models
            ]
    for kind, listed in (("tuned", TUNED_CELLS), ("tuned by ANOVA", ANOVA_CELLS)):
        for population, sizes, models in listed:
            found += [(picked, population, n, model, kind) for n in sizes for model in models]
    return found + [
        (false_alarms, f"exchangeable, weight {weight}", n_rows, model)
        for n_rows, weight, models in NULL_CELLS
        for model in models
    ]


def metrics_of(model, y):
    if model == "ridge":
        return ["neg_root_mean_squared_error", "r2"]
    return ["accuracy", "roc_auc"] if y.max() == 1 else ["accuracy"]


def true_scores(model, draw, metrics):
    """By scikit-learn, but for the SVM, whose predictions would take longer than all the rest."""
    validate = tenfold.cross_validate if model == "svm" else cross_validate
    estimator = clone(MODELS[model])
    if model == "knn":
        estimator.set_params(algorithm="brute")
    split = [np.split(np.arange(len(draw.y)), [draw.n_rows])]
    scores = validate(estimator, draw.X, draw.y, cv=split, scoring=metrics, n_jobs=1)
    return {metric: scores[f"test_{metric}"][0] for metric in metrics}


def sample(rng, folder, population, n_rows, model):
    source = POPULATIONS[population]
    draw = source.draw(n_rows, rng, folder, model == "ridge")
    while model != "ridge" and np.sort(np.bincount(draw.y[: draw.n_rows], minlength=2))[-2] < 2:
        draw = source.draw(n_rows, rng, folder, False)
    return draw


def outcome(method, metric, found, truth):
    # A draw with no interval counts as a miss.
    is_given = found is not None and found.low is not None
    return {
        "method": method,
        "metric": metric,
        "held": is_given and found.low <= truth <= found.high,
        "width": found.high - found.low if is_given else np.nan,
        "bias": found.value - truth if found else np.nan,
    }


def coverage(rng, folder, population, n_rows, model, *methods):
    """One draw: for each method and metric, whether the interval holds the truth."""
    draw = sample(rng, folder, population, n_rows, model)
    X, y, metrics = draw.X[: draw.n_rows], draw.y[: draw.n_rows], metrics_of(model, draw.y)
    fresh = true_scores(model, draw, metrics)
    options = {**draw.options, "scoring": metrics, "random_state": int(rng.integers(2**31))}
    for method in methods:
        result = tenfold.compare([MODELS[model]], X, y, n_jobs=1, **options, **METHODS[method])
        for metric in metrics:
            found = result.summary.models[0].estimates.get(metric)
            yield outcome(method, metric, found, fresh[metric])


def picked(rng, folder, population, n_rows, model, kind):
    """One draw: whether the corrected interval holds the true score of whichever model won."""
    draw = sample(rng, folder, population, n_rows, model)
    (X, fresh_X), (y, fresh_y) = (np.split(values, [draw.n_rows]) for values in (draw.X, draw.y))
    metric = "r2" if model == "ridge" else "accuracy"
    options = {**draw.options, "scoring": metric, "random_state": int(rng.integers(2**31))}
    if model == "compared":
        result = tenfold.compare(CLASSIFIERS, X, y, n_jobs=1, **options)
        winner = clone(result[result.winner].model).fit(X, y)
    else:
        grid = ANOVA_GRIDS[model] if kind == "tuned by ANOVA" else None
        result = tenfold.tune(model, grid, X, y, anova=bool(grid), n_jobs=1, **options)
        winner = result.best_model
    found, truth = result.estimate(), winner.score(fresh_X, fresh_y)
    yield {**outcome(kind, metric, found, truth), "raw_bias": found.uncorrected - truth}


def false_alarms(rng, folder, population, n_rows, model):
    """One learner on each half of the columns, where the halves matter equally to the target."""
    X, weight = rng.normal(size=(n_rows, 10)), float(population.split()[-1])
    y = weight * X[:, [0, 1, 2, 5, 6, 7]].sum(axis=1) + rng.normal(size=n_rows)
    y = y if model == "ridge" else (y > 0).astype(int)
    models = {
        name: make_pipeline(ColumnTransformer([("half", "passthrough", half)]), MODELS[model])
        for name, half in (("first", slice(5)), ("second", slice(5, 10)))
    }
    metrics, seed = metrics_of(model, y), int(rng.integers(2**31))
    board = tenfold.compare(models, X, y, scoring=metrics, random_state=seed, n_jobs=1)
    for metric in metrics:
        is_held = not board.difference("first", "second", metric).p_value < 0.05
        yield {"method": "difference", "metric": metric, "held": is_held}


def name_of(cell):
    return " / ".join(map(str, cell[1:]))


def measure(cell, folder, n_draws):
    one_draw, population, n_rows, model, *_ = cell
    n_draws *= NULL_DRAWS_PER_DRAW if one_draw is false_alarms else 1
    n_draws = round(n_draws * (ANOVA_DRAWS_PER_DRAW if cell[-1] == "tuned by ANOVA" else 1))
    # Every method meets the same draws of a cell.
    seed = zlib.crc32(name_of(cell[:4]).encode())
    rngs = (np.random.default_rng([seed, draw]) for draw in range(n_draws))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        outcomes = pd.DataFrame([one for rng in rngs for one in one_draw(rng, folder, *cell[1:])])
    means = outcomes.groupby(["method", "metric"], as_index=False, sort=False).mean()
    source = POPULATIONS.get(population)
    return means.assign(
        cell=name_of(cell),
        population=population,
        structure=source.structure if source else "independent",
        is_check=population in CHECK,
        n_rows=n_rows,
        model=model,
        n_draws=n_draws,
    ).to_dict("records")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", help="holds magic.csv.gz and the other tables")
    parser.add_argument("--results", type=Path, default=Path("coverage.jsonl"))
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--only", default="", help="a regular expression for the cells' names")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    options.results.touch()
    records = [r for line in options.results.read_text().splitlines() for r in json.loads(line)]
    done = {record["cell"] for record in records}
    wanted = [c for c in cells() if name_of(c) not in done and re.search(options.only, name_of(c))]
    tasks = (delayed(measure)(cell, options.folder, options.draws) for cell in wanted)
    for found in Parallel(options.jobs, return_as="generator_unordered", batch_size=1)(tasks):
        with options.results.open("a") as results:
            print(json.dumps(found), file=results)
        print(found[0]["cell"], file=sys.stderr, flush=True)
        records += found
    print_tables(pd.DataFrame(records))


if __name__ == "__main__":
    main()
