"""The tables of docs/coverage.md, from the records of the coverage study."""

import numpy as np
import pandas as pd
from markdown_table import print_table

_CELL = ["population", "n_rows", "model", "metric"]
_METRICS = {
    "accuracy": "accuracy",
    "roc_auc": "AUC",
    "neg_root_mean_squared_error": "RMSE",
    "r2": "R²",
}
_SHORT = 0.9


def print_tables(records):
    records = records.assign(metric=records["metric"].map(_METRICS))
    is_picked = records["method"].str.startswith("tuned")
    _print_picked(records[is_picked].sort_values(_CELL))
    if not (records := records[~is_picked]).empty:
        _print_methods(records)


def _print_picked(cells):
    rows = {
        f"{cell.population}, {cell.n_rows}, {cell.model}": {
            "Draws": cell.n_draws,
            "Held the truth": f"{cell.held:.1%}",
            "Raw bias": f"{cell.raw_bias:+.3f}",
            "Corrected bias": f"{cell.bias:+.3f}",
        }
        for cell in cells.itertuples()
    }
    if rows:
        rows["All"] = {"Held the truth": f"{cells['held'].mean():.1%}"}
    print_table("A winner", rows)


def _print_methods(records):
    of_t = records[records["method"] == "corrected-t"].set_index(_CELL)["width"].rename("of_t")
    records = records.join(of_t, on=_CELL).sort_values(_CELL)
    records["ratio"] = records["width"] / records["of_t"]
    by_method = dict(list(records.groupby("method", sort=False)))
    default, differences = by_method["default"], by_method.pop("difference", None)

    sets = {"All": default, "Chosen on": default[~default["is_check"]]}
    sets["Checked on"] = default[default["is_check"]]
    sets |= {f"{s}, {n:,} rows": part for (s, n), part in default.groupby(["structure", "n_rows"])}
    print_table("Default", {name: _summary(cells) for name, cells in sets.items()})

    large = default[(default["structure"] == "independent") & (default["n_rows"] >= 500)]
    of_large = {name: _widths(cells) for name, cells in large.groupby("metric")}
    print_table("Independent rows, from 500 up", {**of_large, "All": _widths(large)})

    # Every method is shown on the cells that all of them have.
    common = set.intersection(*(set(map(tuple, p[_CELL].to_numpy())) for p in by_method.values()))
    rows = {}
    for name, cells in by_method.items():
        cells = cells[[tuple(cell) in common for cell in cells[_CELL].to_numpy()]]
        rows[name] = {**_summary(cells), "Bias in half-widths": _bias(cells)}
    print_table("Method", rows)

    short = {name: cells[cells["held"] < _SHORT] for name, cells in by_method.items()}
    print_table(
        "Method",
        {
            name: {"Under 90%": f"{len(cells)} of {len(by_method[name])}", "Cells": _named(cells)}
            for name, cells in short.items()
        },
    )
    if differences is not None:
        alarms = differences.assign(alarms=(1 - differences["held"]).map("{:.1%}".format))
        for key, cells in alarms.groupby(["population", "n_rows"]):
            table = cells.pivot_table("alarms", "metric", "model", "first", fill_value="")
            print_table("{}, {} rows".format(*key), table.to_dict("index"))


def _summary(cells):
    ratio = cells["ratio"].mean()
    return {
        "Cells": len(cells),
        "Held the truth": f"{cells['held'].mean():.1%}",
        "Lowest cell": f"{cells['held'].min():.1%}",
        "Width": "" if pd.isna(ratio) else f"{ratio:.2f}",
    }


def _widths(cells):
    is_one_metric = cells["metric"].nunique() == 1
    return {
        "Cells": len(cells),
        "Mean width": f"{cells['width'].mean():.4g}" if is_one_metric else "",
        "Of corrected t": f"{cells['of_t'].mean():.4g}" if is_one_metric else "",
        "Mean ratio": f"{cells['ratio'].mean():.3f}",
        "Geometric mean": f"{np.exp(np.log(cells['ratio']).mean()):.3f}",
    }


def _bias(cells):
    bias = 2 * cells["bias"] / cells["of_t"]
    return f"{bias.min():+.2f} to {bias.max():+.2f}"


def _named(cells):
    return "; ".join(
        f"{cell.population}, {cell.n_rows}, {cell.model}, {cell.metric}: {cell.held:.1%}"
        for cell in cells.sort_values("held").itertuples()
    )
