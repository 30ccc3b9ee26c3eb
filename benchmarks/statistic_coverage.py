"""How often the intervals of `bootstrap` and `coefficients` hold the truth, in seeded simulations.

    python benchmarks/statistic_coverage.py

It prints the tables of statistics in docs/coverage.md.
"""

import zlib
from collections import defaultdict
from functools import partial

import numpy as np
from cells import run_cells
from joblib import Parallel, delayed
from markdown_table import print_table
from scipy import special
from scipy.signal import lfilter

import tenfold

DRAWS, MODEL_DRAWS, RESAMPLES = 1000, 500, 999
BY_METHOD = {name: {"method": name} for name in ("bca", "percentile", "basic", "studentised")}
IN_GROUPS = {"widened": {}, **BY_METHOD, "as rows": {"groups": None}}
IN_BLOCKS = {
    **{kind: {"blocks": kind} for kind in ("circular", "moving", "stationary")},
    "circular, percentile": {"blocks": "circular", "method": "percentile"},
    "as rows": {},
}
BY_DRAW = {draw: {"draw": draw} for draw in ("pairs", "wild", "residual")}
BY_DRAW["pairs, bca"] = {"method": "bca"}


def skewed(statistic, n_rows, rng):
    """Exponential values."""
    truth = {"mean": 1, "median": np.log(2), "std": 1}[statistic]
    return rng.exponential(size=n_rows), statistic, {}, truth


def lognormal(n_rows, rng):
    return rng.lognormal(size=n_rows), "mean", {}, np.exp(0.5)


def correlated(n_rows, rng):
    x, noise = rng.normal(size=(2, n_rows))
    return (x, 0.6 * x + 0.8 * noise), "correlation", {}, 0.6


def scored(n_models, n_rows, rng):
    """One model's AUC, or the difference between two that are equally good."""
    truth = (rng.permutation(n_rows) < rng.binomial(n_rows - 4, 0.3) + 2).astype(int)
    common = truth + rng.normal(size=n_rows) / np.sqrt(2)
    scores = common + rng.normal(size=(n_models, n_rows)) / np.sqrt(2)
    return (truth, *scores), "roc_auc", {}, special.ndtr(1 / np.sqrt(2)) * (n_models == 1)


def two_samples(n_rows, rng):
    """Equal means, where the smaller sample is the more spread and skewed."""
    samples = 3 * rng.exponential(size=n_rows) - 2, rng.normal(1, 1, size=3 * n_rows)
    return samples, "mean", {"paired": False}, 0


def clustered(statistic, n_groups, rng):
    """Groups of 1 to 19 rows, with half of the variance a group's own; for the mean, skewed."""
    groups = np.arange(n_groups).repeat(rng.integers(1, 20, n_groups))
    draw = rng.exponential if statistic == "mean" else rng.normal
    values = draw(size=n_groups)[groups] + draw(size=len(groups))
    return values, statistic, {"groups": groups}, 2 * (statistic == "mean")


def autocorrelated(statistic, correlation, n_rows, rng):
    return lfilter([1], [1, -correlation], rng.normal(size=n_rows + 200))[200:], statistic, {}, 0


def regression(errors, n_rows, rng):
    """The slope of the first of three columns."""
    X = rng.normal(size=(n_rows, 3))
    signal, noise = X @ [1, 0.5, 0], rng.exponential(size=n_rows) - 1
    if errors == "logistic":
        return X, rng.random(n_rows) < special.expit(signal)
    return X, signal + noise * (np.abs(X[:, 0]) if errors == "unequal" else 1)


STATISTICS = {
    "Independent rows": (
        BY_METHOD,
        {
            **{
                f"{name} of {n} exponential values": partial(skewed, name, n)
                for name in ("mean", "median", "std")
                for n in (30, 200)
            },
            **{f"mean of {n} lognormal values": partial(lognormal, n) for n in (30, 200)},
            "correlation of 30 pairs": partial(correlated, 30),
            "AUC of 100 rows": partial(scored, 1, 100),
            "difference of two AUCs on 100 rows": partial(scored, 2, 100),
            "difference of means, 20 and 60 rows": partial(two_samples, 20),
        },
    ),
    "Groups": (
        IN_GROUPS,
        {
            f"{name} of {n} groups": partial(clustered, name, n)
            for name in ("mean", "median")
            for n in (10, 40)
        },
    ),
    "AR(1) series": (
        IN_BLOCKS,
        {
            f"{name}, correlation {rho}, {n} rows": partial(autocorrelated, name, rho, n)
            for name, rho, n in [
                ("mean", 0.5, 100),
                ("mean", 0.5, 1000),
                ("mean", 0.9, 100),
                ("mean", 0.9, 1000),
                ("median", 0.7, 300),
            ]
        },
    ),
}
SLOPES = {
    "least squares, 100 rows, skewed errors": partial(regression, "equal", 100),
    "least squares, 100 rows, unequal errors": partial(regression, "unequal", 100),
    "logistic, 200 rows": partial(regression, "logistic", 200),
}


def shares_held(name, count, one_draw):
    def some(draws):
        return [
            one_draw(np.random.default_rng([zlib.crc32(name.encode()), at]), at) for at in draws
        ]

    parts = Parallel(-1)(delayed(some)(draws) for draws in np.array_split(range(count), 10))
    found = [held for part in parts for held in part]
    return {"held": {key: np.mean([one[key] for one in found]) for key in found[0]}}


def statistic(table, name):
    variants, make = STATISTICS[table][0], STATISTICS[table][1][name]

    def one_draw(rng, seed):
        data, statistic, options, truth = make(rng)
        run = partial(
            tenfold.bootstrap, data, statistic, n_resamples=RESAMPLES, random_state=seed, n_jobs=1
        )
        found = {key: run(**options | more) for key, more in variants.items()}
        return {key: one.low <= truth <= one.high for key, one in found.items()}

    return shares_held(name, DRAWS, one_draw)


def slope(table, name):
    model, make = "logistic" if "logistic" in name else "linear", SLOPES[name]

    def one_draw(rng, seed):
        run = partial(
            tenfold.coefficients,
            model,
            *make(rng),
            n_resamples=RESAMPLES // 2,
            random_state=seed,
            n_jobs=1,
        )
        found = {
            key: run(**more)["x0"]
            for key, more in BY_DRAW.items()
            if model == "linear" or key == "pairs"
        }
        return {key: one.low <= 1 <= one.high for key, one in found.items()}

    return shares_held(name, MODEL_DRAWS, one_draw)


def print_tables(records):
    tables = defaultdict(dict)
    for record in records:
        _, table, name = record["cell"].split(" / ")
        tables[table][name] = {key: f"{held:.1%}" for key, held in record["held"].items()}
    for table, rows in tables.items():
        print_table(table, rows)


if __name__ == "__main__":
    cells = [(statistic, table, name) for table, (_, own) in STATISTICS.items() for name in own]
    cells += [(slope, "A slope", name) for name in SLOPES]
    run_cells(__doc__, cells, "statistic_coverage.jsonl", print_tables, reads_tables=False)
