"""The command line of a benchmark: it runs the cells that have no result yet."""

import argparse
import json
import os
import re
import sys
import warnings
from functools import partial
from pathlib import Path

from race import Disagreement

# These pin OpenBLAS to an old kernel, which would slow the peers most.
BLAS_OVERRIDES = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}


def name_of(cell):
    return " / ".join([cell[0].__name__, *map(str, cell[1:])])


def run_cells(description, cells, results_name, print_tables, reads_tables=True):
    """A cell is a function and its arguments, after any folder of tables.

    `cells` may be a generator function, which is given the records so far by their cells' names.
    """
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    if reads_tables:
        parser.add_argument("folder", type=Path, help="holds adult.csv.gz and the other tables")
    parser.add_argument("--results", type=Path, default=Path(results_name))
    parser.add_argument("--only", default="", help="a regular expression for the cells' names")
    options = parser.parse_args()
    if BLAS_OVERRIDES & set(os.environ):
        # BLAS has read them already, so the script starts again.
        others = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
        os.execve(sys.executable, sys.orig_argv, others)
    warnings.simplefilter("ignore")

    folder = [options.folder] if reads_tables else []
    options.results.touch()
    records = [json.loads(line) for line in options.results.read_text().splitlines()]
    done = {record["cell"]: record for record in records}
    listed = partial(cells, done) if callable(cells) else lambda: cells
    for cell in listed():
        if (name := name_of(cell)) in done or not re.search(options.only, name):
            continue
        try:
            record = {"cell": name, **cell[0](*folder, *cell[1:])}
        except Disagreement as error:
            record = {"cell": name, "disagreement": str(error)}
        done[name] = record
        with options.results.open("a") as results:
            print(json.dumps(record), file=results)
        print(json.dumps(record), file=sys.stderr, flush=True)
    places = {name_of(cell): place for place, cell in enumerate(listed())}
    print_tables(sorted(done.values(), key=lambda record: places.get(record["cell"], -1)))
    sys.exit(any("disagreement" in record for record in done.values()))
