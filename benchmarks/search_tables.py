"""The search tables of docs/benchmarks.md."""

from collections import defaultdict

from markdown_table import digits, print_table

_HEADINGS = {
    "neighbours": "k-NN, 20 values of k",
    "svm_grid": "SVM, 4 C × 3 gamma",
    "anova": "ANOVA, 10 percentiles",
    "lasso_path": "Lasso, 100 alphas",
    "logistic_path": "Logistic, 10 values of C",
    "nested": "A search within 10 folds",
}


def print_tables(records):
    tables = defaultdict(dict)
    for record in records:
        kind, *names = record["cell"].split(" / ")
        tables[kind][", ".join(names)] = _row(record)
    for kind, heading in _HEADINGS.items():
        print_table(heading, tables[kind])


def _row(record):
    if "disagreement" in record:
        return {"Tenfold": record["disagreement"]}
    ours, theirs = record["ours"], record["theirs"]
    row = {
        "Tenfold": f"{digits(ours, 3)} s",
        "Peer": f"{digits(theirs, 3)} s" + "†" * (record["timed"] < 10),
        "Speed-up": f"{digits(theirs / ours, 2)}x",
    }
    if "tune" in record:
        row["Through `tune`"] = f"{digits(theirs / record['tune'], 2)}x"
    return row | {"Fastest peer": record["peer"].removesuffix(", n_jobs=-1")}
