"""The cells of the speed benchmark that need a process of their own: commands, memory, start-up."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from race import SCORE_TOLERANCE, Disagreement, timed
from workloads import TABLES, load_frame

from tenfold.models.named import named_model

TENFOLD = [sys.executable, "-m", "tenfold"]
# What a user would write in place of the command.
SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.model_selection import StratifiedKFold, cross_val_score
path, target, model, n_jobs = sys.argv[1:]
X = pd.read_csv(path)
y = X.pop(target)
model, cv = pickle.load(open(model, "rb")), StratifiedKFold(10, shuffle=True, random_state=0)
print(cross_val_score(model, X, y, cv=cv, n_jobs=int(n_jobs)).mean())
"""
# On Linux a process's peak starts from its parent's, so a small process stands in between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*arguments, **environment):
    """Seconds and standard output."""
    options = {"capture_output": True, "check": True, "env": {**os.environ, **environment}}
    seconds, finished = timed(subprocess.run, list(map(str, arguments)), **options)
    return seconds, finished.stdout


def evaluate(folder, table, model, *options):
    path, target = Path(folder) / f"{table}.csv.gz", TABLES[table].label
    return [*TENFOLD, "evaluate", path, "--target", target, "--model", model, "--json", *options]


def command(folder, table, model):
    """Ten folds from the file to the printed score, with Python's start and its imports."""
    times = {"ours": [], -1: [], 1: []}
    with TemporaryDirectory() as scratch:
        stored = Path(scratch) / "model.pickle"
        X, _ = load_frame(folder, table, False)
        stored.write_bytes(pickle.dumps(named_model(model, "classification", X)))
        script = [sys.executable, "-c", SCRIPT, Path(folder) / f"{table}.csv.gz"]
        for _ in range(2):
            seconds, output = run(*evaluate(folder, table, model, "--cv=10", "--scoring=accuracy"))
            times["ours"].append(seconds)
            for n_jobs in (-1, 1):
                seconds, score = run(*script, TABLES[table].label, stored, n_jobs)
                times[n_jobs].append(seconds)
    gap = abs(json.loads(output)["models"][0]["scores"]["accuracy"]["value"] - float(score))
    if gap > SCORE_TOLERANCE:
        raise Disagreement(f"the command is {gap} from the script")
    n_jobs = min((-1, 1), key=lambda n_jobs: min(times[n_jobs]))
    peer = f"scikit-learn, n_jobs={n_jobs}"
    return {"ours": min(times["ours"]), "theirs": min(times[n_jobs]), "peer": peer, "gap": gap}


def memory(folder, model, n_resamples):
    arguments = evaluate(folder, "cover", model, "--cv=bootstrap", "--resamples", n_resamples)
    seconds, kilobytes = run(sys.executable, "-c", PEAK, *arguments)
    return {"ours": seconds, "peak": 1024 * int(kilobytes)}


def start_up(folder, what):
    if what == "help":
        return {"ours": median(run(*TENFOLD, "--help")[0] for _ in range(5))}
    with TemporaryDirectory() as cache:
        arguments = [*TENFOLD, "compare", Path(folder) / "glass.csv.gz", "--target", "Type"]
        arguments += [] if what == "compare" else ["--models", what]
        first, _ = run(*arguments, NUMBA_CACHE_DIR=cache)
        written = {path: path.stat().st_mtime_ns for path in Path(cache).rglob("*.nb?")}
        second, _ = run(*arguments, NUMBA_CACHE_DIR=cache)
        is_same = written == {path: path.stat().st_mtime_ns for path in Path(cache).rglob("*.nb?")}
    return {"ours": first, "second": second, "compiled_again": not is_same}


LIMIT_CELLS = [
    *((start_up, what) for what in ("help", "logistic", "compare")),
    *((memory, model, count) for model in ("knn", "tree") for count in (20, 200)),
    (memory, "logistic", 20),
]
