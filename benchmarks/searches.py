"""Time Tenfold's searches beside GridSearchCV on the fastest peer, and beside the path estimators.

    python benchmarks/searches.py FOLDER_OF_TABLES --results searches.jsonl

Each cell is written as it finishes, and a second run carries on from there. It prints the search
tables of docs/benchmarks.md.
"""

from functools import partial
from itertools import islice

import numpy as np
from cells import run_cells
from race import SCORE_TOLERANCE, Disagreement, final_step, peers, timed, typical
from search_tables import print_tables
from sklearn.base import clone, is_regressor
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import Lasso, LassoCV, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from workloads import MODELS, load, splitter

import tenfold

CLASSIFIERS = ["logistic", "tree", "knn", "svm"]
# abalone and mammography played no part in tuning.
SMALL = ["glass", "khan", "monica", "abalone", "mammography"]
LARGE = ["magic", "letter", "adult"]
NEIGHBOURS = {"n_neighbors": list(range(1, 40, 2))}
PERCENTILES = {"select__percentile": list(range(10, 101, 10))}
# A peer that would take longer is timed on some folds, with every candidate, and scaled.
PEER_SECONDS = 3.0
# Past this, one fold of scikit-learn's SVM grid takes minutes, and intelex is the reference.
MOST_ROWS_FOR_LIBSVM = 15_000


def cells():
    return [
        *((neighbours, table) for table in SMALL + LARGE),
        *((svm_grid, table) for table in [*SMALL, "magic"]),
        *((anova, table, model) for table in ("khan", "adult", "abalone") for model in CLASSIFIERS),
        *((lasso_path, table) for table in SMALL + LARGE),
        *((logistic_path, table) for table in SMALL + LARGE),
        *((nested, "monica", model) for model in ("knn", "svm")),
    ]


def neighbours(folder, table):
    return race(MODELS["knn"], NEIGHBOURS, *load(folder, table, False, True))


def svm_settings(X):
    return {"C": [0.1, 1, 10, 100], "gamma": [share / X.shape[1] for share in (0.1, 1, 10)]}


def svm_grid(folder, table):
    X, y = load(folder, table, False, True)
    return race(MODELS["svm"], svm_settings(X), X, y)


def anova(folder, table, model):
    steps = [("scale", StandardScaler()), ("select", SelectPercentile()), ("model", MODELS[model])]
    return race(Pipeline(steps), PERCENTILES, *load(folder, table, False, False))


def fold_scores(search):
    return np.array([search.cv_results_[f"split{at}_test_score"] for at in range(search.n_splits_)])


def search(library, model, grid, X, y, cv, n_jobs=-1, refit=False):
    scoring = "neg_mean_squared_error" if is_regressor(model) else "accuracy"
    return library(model, grid, cv=cv, scoring=scoring, n_jobs=n_jobs, refit=refit).fit(X, y)


def own_times(model, grid, X, y, cv, refit):
    """Of the drop-in and of `tune`, after a small run has loaded the kernels; and the search."""
    few = slice(None, None, max(1, len(y) // 300))
    search(tenfold.GridSearchCV, model, grid, X[few], y[few], cv)
    seconds, found = typical(
        partial(search, tenfold.GridSearchCV, model, grid, X, y, cv, -1, refit)
    )
    options = {"cv": cv, "scoring": found.scoring, "refit": refit}
    return {
        "ours": seconds,
        "tune": typical(partial(tenfold.tune, model, grid, X, y, **options))[0],
    }, found


def race(model, grid, X, y):
    """The search alone: every library would then refit its winner in the same way."""
    cv = splitter("10-fold", False)
    record, found = own_times(model, grid, X, y, cv, refit=False)
    splits, runners = list(cv.split(X, y)), []
    for peer in peers(model):
        is_libsvm = isinstance(final_step(model), SVC) and "scikit" in peer.label
        if peer.n_jobs == -1 and not (is_libsvm and len(y) > MOST_ROWS_FOR_LIBSVM):
            run = partial(search, GridSearchCV, peer.estimator, grid)
            rows = np.arange(0, len(y), max(1, len(y) // 200))
            run(X[rows], y[rows], [(np.arange(len(rows)),) * 2])
            runners.append((*timed(run, X, y, splits[:1]), peer.label, run))
    seconds, _, label, run = min(runners, key=lambda runner: runner[0])
    count, (_, reference, _, run_reference) = (
        int(np.clip(PEER_SECONDS / seconds, 1, 10)),
        runners[0],
    )
    if count > 1:
        seconds, _ = typical(partial(run, X, y, splits[:count]), PEER_SECONDS)

    if isinstance(final_step(model), KNeighborsClassifier):
        # Where rows tie at the k-th distance, the peers differ too. A little noise parts them.
        X = X + 1e-3 * X.std(axis=0) * np.random.default_rng(0).normal(size=X.shape)
        first = [(splits[0][0], splits[0][1][:500])]
        found = search(tenfold.GridSearchCV, model, grid, X, y, first)
        reference = run_reference(X, y, first)
    gap = checked_gap(fold_scores(found)[0], fold_scores(reference)[0], len(splits[0][1]))
    return record | {"theirs": seconds * 10 / count, "peer": label, "timed": count, "gap": gap}


def checked_gap(scores, reference, n_tested):
    """The largest over the candidates, which may be the tolerance or a single row."""
    gap = float(np.abs(scores - reference).max())
    if gap > max(SCORE_TOLERANCE, 1.001 / n_tested if n_tested >= 30 else 0):
        raise Disagreement(f"a candidate's score is {gap} from the peer's")
    return gap


def against_path(path, model, grid, X, y, cv):
    """Both sides refit the winner, since the path estimators always do."""
    record, found = own_times(model, grid, X, y, cv, refit=True)
    times = {}
    for n_jobs in (-1, 1):
        few = slice(None, None, max(1, len(y) // 300))
        clone(path).set_params(n_jobs=n_jobs).fit(X[few], y[few])
        times[n_jobs] = typical(partial(clone(path).set_params(n_jobs=n_jobs).fit, X, y))[0]
    n_jobs = min(times, key=times.get)
    # A path's warm starts stop elsewhere, so the reference is a plain search of a few candidates.
    ((name, values),), first = grid.items(), list(islice(cv.split(X, y), 1))
    step = len(values) // 3
    reference = search(GridSearchCV, model, {name: values[::step]}, X, y, first)
    n_tested = 0 if is_regressor(model) else len(first[0][1])
    gap = checked_gap(fold_scores(found)[0, ::step], fold_scores(reference)[0], n_tested)
    peer = f"{type(path).__name__}, n_jobs={n_jobs}"
    return record | {"theirs": times[n_jobs], "peer": peer, "timed": 10, "gap": gap}


def lasso_path(folder, table):
    """LassoCV's own default path: 100 values, down to a thousandth of the largest that matters."""
    X, y = load(folder, table, True, True)
    alphas = np.abs(X.T @ (y - y.mean())).max() / len(y) * np.geomspace(1, 1e-3, 100)
    cv = splitter("10-fold", True)
    return against_path(LassoCV(alphas=alphas, cv=cv), Lasso(), {"alpha": alphas}, X, y, cv)


def logistic_path(folder, table):
    """LogisticRegressionCV's own default: ten values of C from 1e-4 to 1e4."""
    X, y = load(folder, table, False, True)
    cv, model = splitter("10-fold", False), MODELS["logistic"]
    path = LogisticRegressionCV(cv=cv, max_iter=model.max_iter, scoring="accuracy")
    return against_path(path, model, {"C": np.geomspace(1e-4, 1e4, 10)}, X, y, cv)


def nested(folder, table, model):
    """A five-fold search inside ten folds, through `evaluate`."""
    X, y = load(folder, table, False, True)
    grid = NEIGHBOURS if model == "knn" else svm_settings(X)
    cv, inner = splitter("10-fold", False), GridSearchCV(MODELS[model], grid)
    seconds, _ = typical(lambda: tenfold.evaluate(inner, X, y, cv=cv, scoring="accuracy"))
    train, _ = next(cv.split(X, y))
    times = {}
    for peer in peers(MODELS[model]):
        if peer.n_jobs == -1 and not (model == "svm" and "scikit" in peer.label):
            run = partial(search, GridSearchCV, peer.estimator, grid, cv=5, refit=True)
            run(X[:300], y[:300])
            times[peer.label] = timed(run, X[train], y[train])[0]
    label = min(times, key=times.get)
    return {"ours": seconds, "theirs": 10 * times[label], "peer": label, "timed": 1}


if __name__ == "__main__":
    run_cells(__doc__, cells(), "searches.jsonl", print_tables)
