"""`tenfold.study` on real tables: each scheme's error on samples of 500 rows, and the advice."""

from statistics import geometric_mean, mean

from cells import run_cells
from markdown_table import digits, print_table
from race import timed
from workloads import load_frame

import tenfold

TABLES = ("abalone", "monica", "mammography", "magic", "letter", "adult")
MODELS = ["logistic", "tree", "knn"]
SAMPLING = {"sample_size": 500, "n_samples": 200}


def errors(folder, table, seed):
    """The second seed shows how the first one's advice does on other samples."""
    X, y = load_frame(folder, table, False)
    options = {**SAMPLING, "scoring": "accuracy", "random_state": 1000 * seed}
    return tenfold.study(MODELS, X, y, **options).to_dict()


def speed(folder, table):
    X, y = load_frame(folder, table, False)
    models = [*MODELS, "svm"]
    # Leave-one-out would be left out of the refitted study alone.
    schemes = ["split-70/30", "bootstrap-70/30", "bootstrap-30/70", ".632+"]
    options = {"schemes": schemes, "n_seeds": 2, "n_samples": 10}
    tenfold.study(models, X, y, schemes=[], n_seeds=1, n_samples=0)
    return {
        engine: timed(tenfold.study, models, X, y, engine=engine, **options)[0]
        for engine in ("auto", "refit")
    }


def print_tables(records):
    found = {tuple(record["cell"].split(" / ")): record for record in records}
    studies = {key[1:]: _by_name(record) for key, record in found.items() if key[0] == "errors"}
    first = {table: lines for (table, seed), lines in studies.items() if seed == "0"}
    names = dict.fromkeys(name for lines in first.values() for name in lines)
    print_table("All tables", {name: _overall(name, first) for name in names})
    rows = {
        f"{table}, {model}": {name: _points(line["scores"][model]) for name, line in lines.items()}
        for table, lines in first.items()
        for model in MODELS
    }
    print_table("Bias, and error", rows)
    advice = {}
    for table in (table for table in first if (table, "1") in studies):
        chosen, again = (found["errors", table, seed]["scheme"] for seed in "01")
        rmse = {name: line["errors"]["rmse"] for name, line in studies[table, "1"].items()}
        excess = f"{rmse[chosen] / min(rmse.values()) - 1:.0%}"
        advice[table] = {"advice": chosen, "excess error": excess, "with other seeds": again}
    print_table("Advice", advice)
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
    cells = [(errors, table, seed) for seed in (0, 1) for table in TABLES]
    cells += [(speed, table) for table in ("glass", "abalone")]
    run_cells(__doc__, cells, "studies.jsonl", print_tables)
