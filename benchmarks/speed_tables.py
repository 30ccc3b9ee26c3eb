"""The tables of docs/benchmarks.md, from the records of the speed benchmark."""

import platform
from importlib.metadata import version
from importlib.util import find_spec
from statistics import geometric_mean

from joblib import cpu_count
from markdown_table import print_table
from threadpoolctl import threadpool_info
from workloads import MODELS, SCHEMES, TABLES

_VARIANTS = {"bare": "Bare model", "pipeline": "Behind a scaler"}


def print_tables(records):
    print(machine(), end="\n\n")
    cells = {tuple(record["cell"].split(" / ")): record for record in records}
    for key in [key for key, record in cells.items() if "disagreement" in record]:
        print(f"Not counted: {' / '.join(key)}: {cells.pop(key)['disagreement']}\n")

    def of(kind):
        return {key[1:]: record for key, record in cells.items() if key[0] == kind}

    for variant, title in _VARIANTS.items():
        raced = of(variant)
        print_table(title, {m: {s: _means(raced, m, s) for s in SCHEMES} for m in MODELS})
    for variant, title in _VARIANTS.items():
        raced = of(variant)
        tables = [table for table in TABLES if any(key[0] == table for key in raced)]
        rows = {
            f"{model}, {scheme}": {
                table: _cell(raced.get((table, model, scheme))) for table in tables
            }
            for model in MODELS
            for scheme in SCHEMES
        }
        print_table(title, {name: row for name, row in rows.items() if any(row.values())})
    for kind in ("verb", "command", "closed_form", "start_up", "memory"):
        print_table(kind, {", ".join(key): _in_full(record) for key, record in of(kind).items()})
    if usual := [_ratio(record) for key, record in of("bare").items() if key[2] in SCHEMES[:2]]:
        print(f"{len(usual)} bare cells of folds and bootstraps: {_times(geometric_mean(usual))}.")
    gaps = [record["gap"] for record in cells.values() if "gap" in record]
    print(f"{len(gaps)} cells; the largest gap in a mean score is {max(gaps, default=0):.4f}.")


def _ratio(record):
    return record["theirs"] / record["ours"]


def _times(ratio):
    return f"{ratio:.1f}x" if ratio < 9.95 else f"{float(f'{ratio:.2g}'):,.0f}x"


def _seconds(seconds):
    return f"{float(f'{1000 * seconds:.2g}'):g} ms" if seconds < 1 else f"{seconds:,.1f} s"


def _mark(record):
    return "†" if record.get("timed", 0) < record.get("total", 0) else ""


def _means(raced, model, scheme):
    """Over all tables, and in brackets over those that were held out."""
    ratios = {key[0]: _ratio(record) for key, record in raced.items() if key[1:] == (model, scheme)}
    held_out = [ratio for table, ratio in ratios.items() if TABLES[table].is_held_out]
    overall = _times(geometric_mean(ratios.values())) if ratios else ""
    return overall + (f" ({_times(geometric_mean(held_out))})" if held_out else "")


def _cell(record):
    if record is None:
        return ""
    library = "ⁱ" if record["peer"].startswith("intelex") else ""
    return f"{_times(_ratio(record))}{_mark(record)}{library} {_seconds(record['ours'])}"


def _in_full(record):
    row = {"Tenfold": _seconds(record["ours"])}
    if "theirs" in record:
        row["Peer"] = _seconds(record["theirs"]) + _mark(record)
        row["Speed-up"] = _times(_ratio(record))
    if "peak" in record:
        row["Peak"] = f"{record['peak'] / 1e9:.2f} GB"
    if "second" in record:
        row["Second run"] = _seconds(record["second"]) + ", compiling" * record["compiled_again"]
    return row


def machine():
    packages = ["scikit-learn", "numba", "numpy"]
    packages += ["scikit-learn-intelex"] if find_spec("sklearnex") else []
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return (
        f"{cpu_count()} cores ({platform.machine()}, BLAS kernel {', '.join(kernels)}); Python "
        f"{platform.python_version()}, " + ", ".join(f"{name} {version(name)}" for name in packages)
    )
