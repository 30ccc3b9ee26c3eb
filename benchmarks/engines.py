"""Time each fast engine beside its fastest peer, in one run and on the same splits.

    python benchmarks/engines.py FOLDER [--models logistic,tree] [--variants standardised]

FOLDER holds adult.csv.gz and monica.csv.gz. The result is a Markdown table on standard output.
"""

import argparse
import platform
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

import tenfold

TARGETS = {"adult": "income", "monica": "outcome"}
MODELS = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
    "knn": KNeighborsClassifier(),
    "svm": SVC(),
}
INTELEX_MODULES = {"logistic": "linear_model", "knn": "neighbors", "svm": "svm"}
SCHEMES = {
    "10-fold": StratifiedKFold(10, shuffle=True, random_state=0),
    "200 bootstraps": tenfold.BootstrapSplit(200, random_state=0),
}
VARIANTS = {"standardised": list(SCHEMES), "pipeline": ["10-fold"], "one-hot": ["10-fold"]}
ROUNDS = 3
# A peer that would take longer than this is timed on its first resamples, and scaled.
PEER_SECONDS = 20
# A peer stays in the race if its trial is near the best. A short trial is mostly the cost of
# dispatch and says little, so a peer that is quick in any case stays too.
FINALIST_MARGIN = 1.5
QUICK_SECONDS_PER_RESAMPLE = 0.8
SCORE_TOLERANCE = 0.001


@dataclass(frozen=True)
class Peer:
    label: str
    estimator: Any
    n_jobs: int

    def run(self, X: np.ndarray, y: np.ndarray, splits: Any) -> np.ndarray:
        return cross_val_score(self.estimator, X, y, cv=splits, n_jobs=self.n_jobs)


def load(folder: Path, table: str, variant: str) -> tuple[np.ndarray, np.ndarray]:
    """Text becomes alphabetical codes, or one-hot columns. A pipeline does its own scaling."""
    frame = pd.read_csv(folder / f"{table}.csv.gz")
    y = pd.factorize(frame.pop(TARGETS[table]), sort=True)[0]
    text = frame.select_dtypes(exclude="number").columns
    if variant == "one-hot":
        numbers = StandardScaler().fit_transform(frame.drop(columns=text))
        return np.ascontiguousarray(np.hstack([numbers, pd.get_dummies(frame[text])])), y
    for name in text:
        frame[name] = pd.factorize(frame[name], sort=True)[0]
    X = np.ascontiguousarray(frame, dtype=float)
    return (X if variant == "pipeline" else StandardScaler().fit_transform(X)), y


def wrap(estimator: Any, variant: str) -> Any:
    return make_pipeline(StandardScaler(), estimator) if variant == "pipeline" else estimator


def peers(name: str, variant: str) -> Iterator[Peer]:
    """scikit-learn first, since the first peer's scores are the reference."""
    model = MODELS[name]
    libraries = {"scikit-learn": model}
    if name in INTELEX_MODULES and find_spec("sklearnex"):
        module = import_module(f"sklearnex.{INTELEX_MODULES[name]}")
        libraries["intelex"] = getattr(module, type(model).__name__)()
    for library, estimator in libraries.items():
        settings = [{"algorithm": "brute"}, {"algorithm": "kd_tree"}] if name == "knn" else [{}]
        for setting in settings:
            # Where one fit can use every core, a single job may be the quicker.
            has_own_threads = library == "intelex" or setting.get("algorithm") == "brute"
            for n_jobs in (-1, 1) if has_own_threads else (-1,):
                label = ", ".join([library, *setting.values(), f"n_jobs={n_jobs}"])
                yield Peer(label, wrap(clone(estimator).set_params(**setting), variant), n_jobs)


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = perf_counter()
    result = function(*arguments, **options)
    return perf_counter() - started, result


def measure(name: str, variant: str, scheme: str, X: np.ndarray, y: np.ndarray) -> list[str]:
    cv, model = SCHEMES[scheme], wrap(MODELS[name], variant)
    total, cores = cv.get_n_splits(), cpu_count()
    first_splits = list(islice(cv.split(X, y), cores))
    # This also compiles the kernels.
    checked = tenfold.evaluate(model, X, y, cv=first_splits, scoring="accuracy")
    if checked.engine != name:
        sys.exit(f"{name} ran on {checked.engine}: {checked.why_refit}")

    trials: dict[Peer, float] = {}
    reference = None
    for peer in peers(name, variant):
        peer.run(X[::50], y[::50], cores)  # Starts workers and imports libraries.
        seconds, scores = timed(peer.run, X, y, first_splits)
        reference = scores.mean() if reference is None else reference
        trials[peer] = seconds / len(first_splits)
    assert reference is not None
    difference = abs(checked.estimate().value - reference)
    if difference > SCORE_TOLERANCE:
        sys.exit(f"{name} is {difference:.4f} from scikit-learn on {variant}, {scheme}")

    best = min(trials.values())
    count = min(total, max(1, int(PEER_SECONDS / best / cores)) * cores)
    splits = cv if count == total else list(islice(cv.split(X, y), count))
    cutoff = max(FINALIST_MARGIN * best, QUICK_SECONDS_PER_RESAMPLE)
    times: dict[Peer, list[float]] = {peer: [] for peer, trial in trials.items() if trial < cutoff}
    ours = []
    for _ in range(ROUNDS):
        ours.append(timed(tenfold.cross_val_score, model, X, y, cv=cv, n_jobs=-1)[0])
        for peer, seconds_so_far in times.items():
            seconds_so_far.append(timed(peer.run, X, y, splits)[0] * total / count)
    fastest = min(times, key=lambda peer: median(times[peer]))
    theirs = median(times[fastest])
    return [
        f"{median(ours):.3g} s",
        f"{theirs:.3g} s" + (f" (from {count})" if count < total else ""),
        f"{theirs / median(ours):.1f}x",
        fastest.label,
        f"{difference:.4f}",
    ]


def describe_machine() -> str:
    packages = [
        "scikit-learn",
        "numba",
        "numpy",
        *["scikit-learn-intelex"] * bool(find_spec("sklearnex")),
    ]
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return (
        f"{cpu_count()} cores ({platform.machine()}, BLAS kernel {', '.join(kernels)}); Python "
        f"{platform.python_version()}, " + ", ".join(f"{name} {version(name)}" for name in packages)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the fast engines beside their peers.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", default=",".join(MODELS))
    parser.add_argument("--variants", default=",".join(VARIANTS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    print(describe_machine(), end="\n\n")
    print("| Model | Table | Scheme | Tenfold | Fastest peer | Speed-up | Peer | Score gap |")
    print("|---|---|---|--:|--:|--:|---|--:|")
    for variant in options.variants.split(","):
        for name in options.models.split(","):
            for scheme in VARIANTS[variant]:
                table = "monica" if (name, scheme) == ("svm", "200 bootstraps") else "adult"
                cells = measure(name, variant, scheme, *load(options.folder, table, variant))
                print(
                    "|", " | ".join([name, f"{table}, {variant}", scheme, *cells]), "|", flush=True
                )


if __name__ == "__main__":
    main()
