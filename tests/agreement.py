"""Awkward seeded tables, and a fast engine's fits beside those of `refit`."""

from dataclasses import replace

import numpy as np
from sklearn.base import is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, ParameterGrid, ShuffleSplit

from tenfold import BootstrapSplit
from tenfold.core.dataset import Dataset
from tenfold.core.predictions import Model, Request
from tenfold.core.resample import Resample
from tenfold.core.variants import variants
from tenfold.engines.choose import fast_engine, refit_engine
from tenfold.engines.refit import Job
from tenfold.resampling.batches import resamples
from tenfold.tasks.inputs import encode

QUIRKS = ["plain", "ties", "duplicates", "constant", "one-hot", "float32", "missing class"]


def awkward_table(seed, quirk, n_rows=None):
    rng = np.random.default_rng(seed)
    n_rows = n_rows or int(rng.integers(60, 200))
    n_columns, n_classes = int(rng.integers(2, 9)), int(rng.integers(2, 5))
    X = rng.normal(size=(n_rows, n_columns))
    y = (X @ rng.normal(size=(n_columns, n_classes)) + rng.gumbel(size=(n_rows, n_classes))).argmax(
        1
    )
    y[: 6 * n_classes] = np.arange(6 * n_classes) % n_classes
    X = X * rng.uniform(0.5, 2, n_columns) + rng.normal(size=n_columns)
    match quirk:
        case "ties":
            X = X.round()
        case "duplicates":
            X[n_rows // 2 :] = X[rng.integers(n_rows // 2, size=n_rows - n_rows // 2)]
        case "constant":
            almost = np.where(np.arange(n_rows) == 5, 1.0, 0.1)
            X = np.column_stack([np.zeros(n_rows), X, np.full(n_rows, 0.7), almost])
        case "one-hot":
            X = np.column_stack([X, np.eye(12)[rng.integers(12, size=n_rows)]])
        case "float32":
            X = X.astype(np.float32)
        case "missing class":
            y = np.where(y >= 1, y + 1, y)
            y[-1] = 1
    return X, y


def mixed_resamples(X, y, seed):
    """Folds, bootstraps, small random splits and leave-one-out. Some lack the last row."""
    data = Dataset(X, y, None)
    splitters = [
        KFold(3, shuffle=True, random_state=seed),
        BootstrapSplit(4, random_state=seed),
        ShuffleSplit(1, train_size=0.45, random_state=seed),
    ]
    chosen = [resample for splitter in splitters for resample in resamples(splitter, data)]
    return chosen + list(resamples(LeaveOneOut(), data))[-2:]


def make_job(estimator, X, y, responses, fit_params=None, on_train=False):
    classes, codes = (
        (None, np.asarray(y, float)) if is_regressor(estimator) else encode("y", np.asarray(y))
    )
    request = Request(frozenset(responses), on_train=on_train)
    return Job(Model(estimator, fit_params or {}), Dataset(X, y, codes, classes), request)


def fast_fits(job, n_jobs, batch):
    return fast_engine([job], n_jobs).run(batch)[0]


def fast_and_refit(estimator, X, y, responses, batch, fit_params=None, may_decline=False):
    """(resample, fast responses, reference responses), for the resamples that were solved fast."""
    for _, *found in grid_and_refit(estimator, {}, X, y, responses, batch, fit_params, may_decline):
        yield found


def grid_jobs(estimator, grid, X, y, responses, fit_params=None):
    """The grid's settings, and a job for each."""
    settings, job = list(ParameterGrid(grid)), make_job(estimator, X, y, responses, fit_params)
    models = [Model(candidate, fit_params or {}) for candidate in variants(estimator, settings)]
    return settings, [replace(job, model=model) for model in models]


def grid_and_refit(estimator, grid, X, y, responses, batch, fit_params=None, may_decline=False):
    """As `fast_and_refit` for all of a grid at once, with each candidate's settings in front."""
    settings, jobs = grid_jobs(estimator, grid, X, y, responses, fit_params)
    found = fast_engine(jobs, 2).run(batch), refit_engine(jobs, 1).run(batch)
    for own, fast, reference in zip(settings, *found, strict=True):
        for compared in _compared(batch, fast, reference, may_decline):
            yield own, *compared


def _compared(batch, fast, reference, may_decline):
    reasons = [fit.why_refit for fit in fast if fit.engine == "refit"]
    assert may_decline or not reasons, reasons
    assert [fit.error for fit in reference] == [None] * len(batch)
    for resample, ours, theirs in zip(batch, fast, reference, strict=True):
        np.testing.assert_array_equal(ours.test.rows, resample.test)
        np.testing.assert_array_equal(ours.test.seen, theirs.test.seen)
        if ours.engine != "refit":
            yield resample, ours.test.responses, theirs.test.responses


def assert_close_scores(ours, theirs, atol):
    """Labels must be equal too, wherever the likeliest class leads by more than `atol`."""
    for response in ["predict_proba", "decision_function"]:
        assert ours[response].dtype == theirs[response].dtype
        np.testing.assert_allclose(ours[response], theirs[response], rtol=0, atol=atol)
    top_two = np.sort(theirs["predict_proba"], axis=1)[:, -2:]
    clear = top_two[:, 1] - top_two[:, 0] > atol
    np.testing.assert_array_equal(ours["predict"][clear], theirs["predict"][clear])


def weight_params(estimator, weights):
    """Weights for a bare estimator, or for every step of a pipeline."""
    if weights is None:
        return {}
    steps = getattr(estimator, "named_steps", None)
    names = [f"{name}__sample_weight" for name in steps] if steps else ["sample_weight"]
    return dict.fromkeys(names, weights)


def leave_out(rows, n_rows):
    return [Resample(n_rows, np.array([row], dtype=np.intp)) for row in rows]


def logistic(C, **settings):
    """scikit-learn 1.10 replaces C by its inverse, alpha."""
    penalty = {"alpha": 1 / C} if hasattr(LogisticRegression(), "alpha") else {"C": C}
    return LogisticRegression(**penalty, **settings)


def spy_on(monkeypatch, owner, name):
    """The arguments of each call."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]
