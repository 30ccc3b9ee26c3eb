"""`tenfold.study` on real tables: each scheme's error on samples of 500 rows, and the advice."""

from statistics import geometric_mean, mean

from cells import run_cells
from markdown_table import digits, print_table
from race import timed
from workloads import load_frame

import tenfold

TABLES = ("abalone", "monica", "mammography", "magic", "letter", "adult")
SCHEMES = [
    "split-70/30",
    "bootstrap-70/30",
    "split-50/30",
    "bootstrap-30/70",
    "split-26/70",
    ".632+",
]
MODELS = ["logistic", "tree", "knn"]
OPTIONS = {"sample_size": 500, "scoring": "accuracy"}
N_SAMPLES, ADVICE_SEEDS = 200, (1000, 2000)


def errors(folder, table):
    X, y = load_frame(folder, table, False)
    return tenfold.study(MODELS, X, y, n_samples=N_SAMPLES, **OPTIONS).to_dict()


def advice(folder, table, seed):
    """From the usual number of other samples. Leave-one-out is never the cheapest here."""
    X, y = load_frame(folder, table, False)
    return {
        "scheme": tenfold.study(MODELS, X, y, schemes=SCHEMES, random_state=seed, **OPTIONS).scheme
    }


def speed(folder, table):
    X, y = load_frame(folder, table, False)
    models = [*MODELS, "svm"]
    # Leave-one-out would be left out of the refitted study alone.
    options = {"schemes": SCHEMES, "n_seeds": 2, "n_samples": 10}
    tenfold.study(models, X, y, schemes=[], n_seeds=1, n_samples=0)
    return {
        engine: timed(tenfold.study, models, X, y, engine=engine, **options)[0]
        for engine in ("auto", "refit")
    }


def print_tables(records):
    found = {tuple(record["cell"].split(" / ")): record for record in records}
    studies = {key[1]: _by_name(record) for key, record in found.items() if key[0] == "errors"}
    names = dict.fromkeys(name for lines in studies.values() for name in lines)
    print_table("All tables", {name: _overall(name, studies) for name in names})
    rows = {
        f"{table}, {model}": {name: _points(line["scores"][model]) for name, line in lines.items()}
        for table, lines in studies.items()
        for model in MODELS
    }
    print_table("Bias, and error", rows)
    rows = {table: {} for table in studies}
    for (_, table, seed), record in ((k, r) for k, r in found.items() if k[0] == "advice"):
        rmse = {name: line["errors"]["rmse"] for name, line in studies[table].items()}
        excess = rmse[record["scheme"]] / min(rmse.values()) - 1
        rows[table][f"seed {seed}"] = f"{record['scheme']} ({excess:+.0%})"
    print_table("Advice, and its error over the least", rows)
    rows = {
        key[1]: {engine: f"{digits(record[engine], 3)} s" for engine in ("auto", "refit")}
        for key, record in found.items()
        if key[0] == "speed"
    }
    print_table("A whole study", rows)


def _by_name(record):
    return {line["name"]: line for line in record["schemes"] if line["errors"]}


def _points(score):
    return f"{100 * score['errors']['bias']:+z.1f} ({100 * score['errors']['rmse']:.1f})"


def _overall(name, studies):
    pairs = [(lines[name], lines["10-fold"]) for lines in studies.values() if name in lines]
    biases = [
        100 * score["errors"]["bias"] for line, _ in pairs for score in line["scores"].values()
    ]
    error = geometric_mean(a["errors"]["rmse"] / b["errors"]["rmse"] for a, b in pairs)
    return {
        "tables": len(pairs),
        "bias, points": f"{min(biases):+z.1f} to {max(biases):+z.1f}",
        "error": f"{error:.2f}",
        "covers": f"{mean(line['errors']['coverage'] for line, _ in pairs):.0%}",
        "picks best": f"{mean(line['picks_best'] for line, _ in pairs):.0%}",
        "time": digits(geometric_mean(a["seconds"] / b["seconds"] for a, b in pairs), 2),
    }


if __name__ == "__main__":
    cells = [(errors, table) for table in TABLES]
    cells += [(advice, table, seed) for seed in ADVICE_SEEDS for table in TABLES]
    cells += [(speed, table) for table in ("glass", "abalone")]
    run_cells(__doc__, cells, "studies.jsonl", print_tables)
