"""The search tables of docs/benchmarks.md."""


def print_tables(records):
    pass
