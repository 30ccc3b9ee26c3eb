"""Rebuild Tables 1, 2 and 3 of Vrigazova's paper, and test why accuracies differ from hers.

Each cell is stored as it finishes, and a second run carries on from there.
"""

from cells import run_cells
from paper_gaps import GAP, convergence, majority, reading, readings
from paper_runs import race, search
from paper_setup import ALGORITHMS, METHODS, TABLE_1, TABLE_2, TARGETS
from paper_tables import accuracies, print_tables, table_1_cell


def cells(found):
    """Some cells depend on what earlier ones have `found`."""
    for table in filter(TARGETS.get, TABLE_2):
        yield from ((race, table, "svm", scheme) for scheme in ALGORITHMS)
    for table, model in sorted(key for key in TABLE_1 if key[0] in TARGETS):
        yield from ((search, table, model, scheme) for scheme in ("10-fold", "bootstrap-70/30"))
        yield from filter(None, (table_1_cell(found, table, model, method) for method in METHODS))
    for one in accuracies(found):
        if abs(one.ours - one.reported) > GAP:
            names = readings(one.table, one.model, one.scheme, one.percentile is not None)
            yield from ((reading, *one[:4], name) for name in names)
    yield from ((majority, table) for table in ("ed", "food", "adult"))
    yield from ((convergence, "adult", s) for s in ("lbfgs", "liblinear", "newton-cholesky"))


if __name__ == "__main__":
    run_cells(__doc__, cells, "paper.jsonl", print_tables)
