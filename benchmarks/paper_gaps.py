"""Why an accuracy may differ from the paper's: a fixed list of other readings, each run once."""

from itertools import islice

import numpy as np
from paper_setup import MODELS, load, selecting, splitter
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tenfold

# A gap beyond the first needs an explanation, which must come within the second.
GAP, MATCH = 0.02, 0.01
_SEEDS = 100
# One fit takes minutes, and tests enough rows to stand for the shuffled rest.
_LIBLINEAR_RESAMPLES = {"cover": 2}
_OTHER_SIZE = {"bootstrap-70/30": "bootstrap-30/70", "bootstrap-30/70": "bootstrap-70/30"}
_UNSHUFFLED = {"unshuffled folds": StratifiedKFold(10), "unshuffled and unstratified": KFold(10)}
# The default solver before scikit-learn 0.22.
_LIBLINEAR = OneVsRestClassifier(LogisticRegression(solver="liblinear", random_state=0))


def readings(table, model, scheme, selects):
    """Those that apply. Each uses the paper's share of the features."""
    yield from ["the paper's share of features"] * selects
    yield from _UNSHUFFLED if scheme == "10-fold" else ["the sizes swapped"]
    yield from ["liblinear"] * (model == "logistic")
    yield from ["other seeds"] * (model == "svm" and table not in ("food", "adult"))


def reading(folder, table, model, scheme, percentile, name):
    X, y = load(folder, table)
    estimator = selecting(_LIBLINEAR if name == "liblinear" else MODELS[model], percentile)

    def accuracy(cv):
        return float(tenfold.cross_val_score(estimator, X, y, cv=cv, n_jobs=-1).mean())

    if name == "other seeds":
        values = [accuracy(splitter(scheme, X, y, seed)) for seed in range(_SEEDS)]
        return {"range": np.quantile(values, [0.025, 0.975]).tolist()}
    if name in _UNSHUFFLED:
        return {"accuracy": accuracy(_UNSHUFFLED[name])}
    cv = splitter(_OTHER_SIZE[scheme] if name == "the sizes swapped" else scheme, X, y)
    count = _LIBLINEAR_RESAMPLES.get(table) if name == "liblinear" else None
    return {"accuracy": accuracy(list(islice(cv.split(X, y, None), count))), "part": count}


def explains(record, reported):
    """The paper's figure is near the reading's, or among those of 95% of the seeds."""
    if "range" in record:
        low, high = np.round(record["range"], 2)
        return low <= reported <= high
    return abs(record["accuracy"] - reported) <= MATCH


def mostly_explains(record, reported, ours):
    return abs(record.get("accuracy", ours) - reported) <= abs(ours - reported) / 3


def majority(folder, table):
    """How far the paper's SVM is from always naming the commonest class."""
    X, y = load(folder, table)
    cv, commonest = splitter("10-fold", X, y), np.bincount(y).argmax()
    labels = tenfold.cross_val_predict(MODELS["svm"], X, y, cv=cv, n_jobs=-1)
    scaled = make_pipeline(StandardScaler(), MODELS["svm"])
    return {
        "majority share": float(np.mean(y == commonest)),
        "accuracy": float(np.mean(labels == y)),
        "predicted as the majority": float(np.mean(labels == commonest)),
        "accuracy if standardised": tenfold.cross_val_score(scaled, X, y, cv=cv, n_jobs=-1).mean(),
    }


def convergence(folder, table, solver):
    """Newton's method reaches the optimum of the same objective on the same raw columns."""
    X, y = load(folder, table)
    model = clone(MODELS["logistic"]).set_params(solver=solver, random_state=0)
    splits = list(splitter("10-fold", X, y).split(X, y, None))
    found = cross_validate(model, X, y, cv=splits, return_estimator=True)
    sign = np.where(y, 1, -1)
    # The intercept is left out of the penalty, though liblinear has it in.
    losses = [
        np.logaddexp(0, -sign[train] * fit.decision_function(X[train])).mean()
        + np.square(fit.coef_).sum() / (2 * len(train))
        for fit, (train, _) in zip(found["estimator"], splits, strict=True)
    ]
    return {"accuracy": found["test_score"].mean(), "training loss": float(np.mean(losses))}
