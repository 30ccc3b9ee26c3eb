"""The cells of the paper's tables: a share of features, and a scheme's accuracy and times."""

from functools import partial
from itertools import islice

import numpy as np
from paper_setup import MODELS, PERCENTILES, load, selecting, splitter
from race import Disagreement, timed, typical
from sklearn.model_selection import LeaveOneOut, cross_val_score

import tenfold

# A plain refit that would take longer is timed on some resamples, and scaled.
REFIT_SECONDS = 10.0
# No engine serves an unconverged fit, and each of these takes scikit-learn many seconds.
SEARCHED_IN_PART = {("cover", "logistic"): 2}
# Tied neighbours, and an unconverged fit's rounding, move a score by less than this.
_TOLERANCE = 0.005
_SAMPLE_ROWS, _ROWS_CHECKED = 3000, 30


def search(folder, table, model, scheme):
    """The best percentage of the features, ranked by ANOVA F within each resample."""
    X, y = load(folder, table)
    splits = list(
        islice(splitter(scheme, X, y).split(X, y, None), SEARCHED_IN_PART.get((table, model)))
    )
    grid = {"select__percentile": PERCENTILES}
    found = tenfold.GridSearchCV(
        selecting(MODELS[model], 100), grid, cv=splits, refit=False, n_jobs=-1
    ).fit(X, y)
    scores = found.cv_results_["mean_test_score"].tolist()
    return {"percentile": PERCENTILES[found.best_index_], "scores": scores, "searched": len(splits)}


def race(folder, table, model, scheme, percentile=None):
    """Tenfold runs every resample, on all cores. The plain refit runs one at a time."""
    X, y = load(folder, table)
    estimator, cv = selecting(MODELS[model], percentile), splitter(scheme, X, y)
    if is_single := isinstance(cv, LeaveOneOut):
        _check_left_out(estimator, X, y)
    else:
        cv = list(cv.split(X, y, None))
        few = np.arange(0, len(y), max(1, len(y) // 300))
        tenfold.cross_val_score(estimator, X[few], y[few], cv=3, n_jobs=-1)
    ours, scores = typical(partial(tenfold.cross_val_score, estimator, X, y, cv=cv, n_jobs=-1))

    # Tables are often sorted, so rows to leave out are taken from all over.
    order = np.random.default_rng(0).permutation(len(y)) if is_single else np.arange(len(scores))

    def refit(count):
        rows = np.arange(len(y))
        splits = (
            (np.delete(rows, at), rows[[at]]) if is_single else cv[at] for at in order[:count]
        )
        return cross_val_score(estimator, X, y, cv=splits)

    seconds, reference = timed(refit, 1)
    if (count := min(len(scores), int(REFIT_SECONDS / seconds))) > 1:
        seconds, reference = typical(partial(refit, count))
    count = len(reference)
    gap = abs(float(np.mean(scores[order[:count]] - reference)))
    if gap > _TOLERANCE:
        raise Disagreement(f"the accuracy is {gap} from scikit-learn's")
    return {
        "accuracy": float(scores.mean()),
        "ours": ours,
        "refit": seconds * len(scores) / count,
        "timed": count,
        "total": len(scores),
        "gap": gap,
    }


def _check_left_out(model, X, y):
    """scikit-learn can take minutes for a row of the table, so it checks a sample as well."""
    sample = np.random.default_rng(0).permutation(len(y))[:_SAMPLE_ROWS]
    labels = tenfold.cross_val_predict(model, X[sample], y[sample], cv=LeaveOneOut(), n_jobs=-1)
    # The rows that get the rarer label are the likeliest to show a fault.
    rows = np.argsort(np.bincount(labels)[labels], kind="stable")[:_ROWS_CHECKED]
    splits = [(np.delete(sample, row), sample[[row]]) for row in rows]
    if (cross_val_score(model, X, y, cv=splits, n_jobs=-1) != (labels == y[sample])[rows]).any():
        raise Disagreement("a label differs on a sample of the table")
