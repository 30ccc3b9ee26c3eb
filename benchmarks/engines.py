"""Time Tenfold beside its fastest peer, in one run and on the same splits.

    python benchmarks/engines.py FOLDER_OF_TABLES --results speed.jsonl

Each cell is written as it finishes, and a second run carries on from there. It prints the tables of
docs/benchmarks.md.
"""

from functools import partial

import numpy as np
import processes
from cells import run_cells
from race import Disagreement, Race, timed
from sklearn.base import is_regressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from speed_tables import print_tables
from workloads import MODELS, REGRESSORS, SCHEMES, TABLES, load, load_frame, splitter

import tenfold
from tenfold.models.named import named_model

FOLDS, BOOTSTRAPS, ONE_OUT = SCHEMES
SMALL = ["glass", "khan", "monica", "abalone"]
# Tenfold is always timed in full, so the cells where that would take minutes are left out.
TABLES_OF = {
    ("forest", FOLDS): [*SMALL, "mammography", "magic", "letter"],
    ("forest", BOOTSTRAPS): ["glass", "khan"],
    ("forest", ONE_OUT): [],
    ("tree", ONE_OUT): [*SMALL, "mammography"],
    ("svm", FOLDS): [name for name in TABLES if name != "cover"],
    ("svm", BOOTSTRAPS): [*SMALL, "mammography"],
    ("svm", ONE_OUT): [*SMALL, "mammography"],
}
BEHIND_A_SCALER = ["glass", "khan", "monica", "magic", "adult", "abalone"]
VERB_CELLS = [
    *(
        (table, model, FOLDS)
        for table in ("glass", "adult")
        for model in ("logistic", "tree", "knn")
    ),
    ("monica", "svm", FOLDS),
    ("monica", "logistic", BOOTSTRAPS),
    ("monica", "knn", ONE_OUT),
    ("adult", "ridge", FOLDS),
    ("ames", "ridge", FOLDS),
    ("ames", "lasso", FOLDS),
    # No fast engine covers a regression tree.
    ("ames", "regression tree", FOLDS),
]
COMMAND_CELLS = [("glass", "logistic"), ("monica", "svm"), ("adult", "logistic"), ("adult", "knn")]


def cells():
    found = []
    for table in TABLES:
        for model in MODELS:
            for scheme in SCHEMES:
                usual = TABLES if scheme == FOLDS else [name for name in TABLES if name != "cover"]
                if table in TABLES_OF.get((model, scheme), usual):
                    found.append((bare, table, model, scheme))
                    found += [(pipeline, table, model, scheme)] * (table in BEHIND_A_SCALER)
    found += [(closed_form, table) for table in BEHIND_A_SCALER]
    found += [(verb, *cell) for cell in VERB_CELLS]
    found += [(processes.command, *cell) for cell in COMMAND_CELLS]
    return found + processes.LIMIT_CELLS


def bare(folder, table, model, scheme):
    # On standardised cover, a peer's search takes minutes for each fold.
    standardise = (table, model) != ("cover", "knn")
    return drop_in(MODELS[model], *load(folder, table, model in REGRESSORS, standardise), scheme)


def pipeline(folder, table, model, scheme):
    steps = make_pipeline(StandardScaler(), MODELS[model])
    return drop_in(steps, *load(folder, table, model in REGRESSORS, False), scheme)


def scoring_of(model):
    return "neg_mean_squared_error" if is_regressor(model) else "accuracy"


def drop_in(model, X, y, scheme):
    score = partial(tenfold.cross_val_score, model, scoring=scoring_of(model), n_jobs=-1)
    return race(model, X, y, scheme, score)


def verb(folder, table, name, scheme):
    """A named model on the table as it is read, with text columns and gaps."""
    is_regression = name in REGRESSORS or name.startswith("regression")
    X, y = load_frame(folder, table, is_regression)
    name = name.split()[-1]
    model = named_model(name, "regression" if is_regression else "classification", X)
    model.set_params(**{"model__random_state": 0} if name == "tree" else {})
    scoring = scoring_of(model)

    def score(X, y, cv):
        return tenfold.evaluate(name, X, y, cv=cv, scoring=scoring).scores[scoring].to_numpy()

    return race(model, X, y, scheme, score)


def race(model, X, y, scheme, score):
    cv = splitter(scheme, is_regressor(model))
    # A small run loads the kernels.
    few = slice(None, None, max(1, len(y) // 300))
    score(X[few], y[few], cv=tenfold.BootstrapSplit(8) if scheme == BOOTSTRAPS else cv)
    contest = Race(model, X, y, cv, scoring_of(model), lambda: score(X, y, cv=cv))
    return contest.run(lambda splits: score(X, y, cv=splits))


def closed_form(folder, table):
    """Leave-one-out of ridge, beside RidgeCV's formula for it."""
    X, y = load(folder, table, True, True)
    ours = partial(tenfold.cross_val_score, MODELS["ridge"], X, y, cv=LeaveOneOut())
    ours = partial(ours, scoring="neg_mean_squared_error", n_jobs=-1)
    theirs = partial(RidgeCV([MODELS["ridge"].alpha], store_cv_results=True).fit, X, y)
    if (gap := np.abs(ours() + theirs().cv_results_[:, 0]).max()) > 1e-6:
        raise Disagreement(f"a squared error is {gap} from RidgeCV's")
    times = np.median([[timed(ours)[0], timed(theirs)[0]] for _ in range(7)], axis=0)
    return {"ours": times[0], "theirs": times[1], "gap": gap}


if __name__ == "__main__":
    run_cells(__doc__, cells(), "speed.jsonl", print_tables)
