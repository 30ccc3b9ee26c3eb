"""Time `tenfold.bootstrap` beside SciPy and rapidstats, and measure its memory.

    python benchmarks/statistic_speed.py

It prints the tables of statistics in docs/benchmarks.md.
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import rapidstats
from cells import run_cells
from markdown_table import digits, print_table
from race import Disagreement, timed, typical
from scipy import stats
from sklearn.metrics import roc_auc_score

import tenfold

SIZES = (1_000, 1_000_000)
RESAMPLES = 9999
PEER_SECONDS = 2.0
# Of the standard error, on top of the Monte Carlo error of the peer's few resamples.
TOLERANCE = 0.05


def trimmed_mean(values):
    """It takes no `axis`, so it is called once for each resample."""
    low, high = values.min(), values.max()
    return (values.sum() - low - high) / (len(values) - 2)


def auc_by_ranks(truth, scores, axis):
    """For a whole batch, which is far quicker in SciPy than a call of roc_auc_score for each."""
    n_positive, n_rows = truth.sum(axis), truth.shape[axis]
    ranks = (stats.rankdata(scores, axis=axis) * truth).sum(axis)
    return (ranks - n_positive * (n_positive + 1) / 2) / (n_positive * (n_rows - n_positive))


# Ours, and the functions that SciPy may be given.
STATISTICS = {
    "mean": ("mean", [np.mean]),
    "median": ("median", [np.median]),
    "AUC": ("roc_auc", [auc_by_ranks, roc_auc_score]),
    "a function with axis": (np.mean, [np.mean]),
    "a function without": (trimmed_mean, [trimmed_mean]),
}


def make_data(name, n_rows):
    rng = np.random.default_rng(0)
    if name != "AUC":
        return (rng.lognormal(size=n_rows),)
    truth = (rng.random(n_rows) < 0.3).astype(int)
    return truth, truth + rng.normal(size=n_rows)


def by_scipy(function, data, batch, count):
    options = {"batch": batch, "paired": len(data) > 1, "method": "percentile", "rng": 0}
    return stats.bootstrap(data, function, n_resamples=count, **options).standard_error


def by_rapidstats(data, sampling, count):
    # With the usual stack, its threads crash from about a thousand resamples.
    os.environ.setdefault("RUST_MIN_STACK", str(2**30))
    engine = rapidstats.Bootstrap(count, method="standard", sampling_method=sampling, seed=0)
    low, _, high = engine.roc_auc(*data)
    return (high - low) / (2 * 1.959964)


def peers(name, data):
    """SciPy is tried with batches that fit the cache, and with the largest that fit memory."""
    found, n_rows = {}, len(data[0])
    for function in STATISTICS[name][1]:
        for batch in {max(1, cells // n_rows) for cells in (100_000, 10_000_000)}:
            found[f"SciPy, {function.__name__}, batch={batch}"] = partial(
                by_scipy, function, data, batch
            )
    if name == "AUC":
        for sampling in ("multinomial", "poisson"):
            found[f"rapidstats, {sampling}"] = partial(by_rapidstats, data, sampling)
    return found


def race(name, n_rows):
    """Ours has its default interval, BCa. The peers' is cheaper, as SciPy's BCa is quadratic."""
    data, statistic = make_data(name, n_rows), STATISTICS[name][0]
    count = RESAMPLES if n_rows == SIZES[0] else 1000
    tenfold.bootstrap(tuple(column[:100] for column in data), statistic)
    ours, result = typical(partial(tenfold.bootstrap, data, statistic, n_resamples=count))
    runners, few = peers(name, data), max(4, 400_000 // n_rows)
    for run in runners.values():
        run(2)
    paces = {label: timed(run, few)[0] / few for label, run in runners.items()}
    finalists = [label for label in paces if paces[label] < 2 * min(paces.values())]
    n_timed = int(np.clip(PEER_SECONDS / min(paces.values()), few, count))
    found = {label: typical(partial(runners[label], n_timed)) for label in finalists}
    label = min(found, key=lambda label: found[label][0])
    seconds, error = found[label]
    if abs(error / result.standard_error - 1) > TOLERANCE + 3 / np.sqrt(2 * n_timed):
        raise Disagreement(f"a standard error of {result.standard_error} against {error}")
    theirs = seconds * count / n_timed
    return {"ours": ours, "theirs": theirs, "peer": label, "is_scaled": n_timed < count}


def memory(name):
    """Of a whole process that makes a million rows and takes BCa with the default resamples."""
    data = "(x > 0.5, x + np.sin(1e3 * x))" if name == "roc_auc" else "x"
    script = (
        "import numpy as np, tenfold; x = np.random.default_rng(0).normal(size=10**6); "
        f"tenfold.bootstrap({data}, {name!r}); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    run = partial(subprocess.run, capture_output=True, text=True, check=True)
    seconds, done = timed(run, [sys.executable, "-c", script])
    return {"ours": seconds, "bytes": 1024 * int(done.stdout)}


def print_tables(records):
    races, peaks = {}, {}
    for record in records:
        kind, name, *size = record["cell"].split(" / ")
        if "disagreement" in record:
            races[f"{name}, {int(size[0]):,}"] = {"Tenfold": record["disagreement"]}
        elif kind == "memory":
            peaks[name] = {
                "Time": f"{record['ours']:.1f} s",
                "Peak": f"{record['bytes'] / 1e9:.2f} GB",
            }
        else:
            races[f"{name}, {int(size[0]):,}"] = {
                "Tenfold": f"{digits(record['ours'], 2)} s",
                "Peer": f"{digits(record['theirs'], 2)} s" + "†" * record["is_scaled"],
                "Speed-up": f"{digits(record['theirs'] / record['ours'], 2)}x",
                "Fastest peer": record["peer"],
            }
    print_table("Statistic, rows", races)
    print_table("BCa on a million rows", peaks)


if __name__ == "__main__":
    cells = [(race, name, size) for name in STATISTICS for size in SIZES]
    cells += [(memory, name) for name in ("mean", "median", "roc_auc")]
    run_cells(__doc__, cells, "statistic_speed.jsonl", print_tables, reads_tables=False)
