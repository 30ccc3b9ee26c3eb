import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rebuild(monkeypatch, tmp_path, capsys):
    """Runs the paper's tables on a made-up `leaf`, whose accuracy is far from the paper's."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    paper, runs = import_module("paper"), import_module("paper_runs")
    monkeypatch.setattr("cells.BLAS_OVERRIDES", set())
    monkeypatch.setattr(runs, "REFIT_SECONDS", 0.0)
    monkeypatch.setattr(runs, "typical", runs.timed)
    monkeypatch.setattr("paper_gaps._SEEDS", 3)
    labels = np.arange(60) % 2
    table = pd.DataFrame({"length": labels + np.arange(60) / 600, "arch": labels, "location": "x"})
    table.to_csv(tmp_path / "leaf.csv.gz", index=False)

    def run(only):
        results = tmp_path / "results.jsonl"
        arguments = ["paper", tmp_path, "--results", results, "--only", only]
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        with pytest.raises(SystemExit) as caught:
            paper.run_cells(paper.__doc__, paper.cells, "", paper.print_tables)
        assert not caught.value.code
        return capsys.readouterr().out, list(map(json.loads, results.read_text().splitlines()))

    return run


def test_the_tables_are_rebuilt_a_cell_at_a_time(rebuild):
    _, first = rebuild("race / leaf / svm / 10-fold")
    output, records = rebuild("leaf / svm / (10-fold|split)")
    assert (records[:1], len(records)) == (first, 6)
    assert (first[0]["timed"], first[0]["total"]) == (1, 10)
    times, accuracies, gap = (line for line in output.splitlines() if line.startswith("| leaf"))
    assert times.startswith("| leaf | 0.04 / ")
    assert times.count("†") == 3
    assert accuracies.startswith("| leaf | 0.58 / 1.000 |")
    assert gap.endswith("| unexplained |")
    assert "| fraud | 0.65 / unavailable |" in output
