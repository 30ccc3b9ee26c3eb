"""The paper's tables, with her figure before ours in each cell."""

from statistics import geometric_mean
from typing import NamedTuple

from cells import name_of
from markdown_table import digits, print_table
from paper_gaps import GAP, explains, mostly_explains, reading, readings
from paper_runs import race, search
from paper_setup import ALGORITHMS, METHODS, TABLE_1, TABLE_2, TABLE_3, TARGETS
from speed_tables import machine

_UNAVAILABLE = "unavailable"
_KEY = """\
A cell has the paper's figure, and then ours. Our seconds are by plain refitting, one resample at a
time, and then by the engines, on all cores. † was timed on some resamples and scaled; ‡ rests on
two resamples. An empty cell has not been run, or is listed below as a disagreement.
"""


class Accuracy(NamedTuple):
    """`percentile` is the paper's."""

    table: str
    model: str
    scheme: str
    percentile: int | None
    label: str
    reported: float
    ours: float


def table_1_cell(found, table, model, method):
    """None until the search that it needs has run."""
    scheme, picked_by = METHODS[method]
    if picked_by is None:
        return race, table, model, scheme
    searched = found.get(name_of((search, table, model, picked_by)))
    return searched and (race, table, model, scheme, searched["percentile"])


def accuracies(found):
    """Each of the paper's that has been measured."""
    for (table, model), figures in TABLE_1.items():
        for method, (reported, _, share) in zip(METHODS, figures, strict=False):
            if record := _record(found, table_1_cell(found, table, model, method)):
                scheme, picked_by = METHODS[method]
                label = f"{table}, {method} {model}"
                yield Accuracy(
                    table, model, scheme, picked_by and share, label, reported, record["accuracy"]
                )
    for table, figures in TABLE_3.items():
        for scheme, reported in zip(ALGORITHMS, figures, strict=False):
            if record := _record(found, (race, table, "svm", scheme)):
                label = f"{table}, svm, {scheme}"
                yield Accuracy(table, "svm", scheme, None, label, reported, record["accuracy"])


def print_tables(records):
    found = {record["cell"]: record for record in records}
    print(machine(), _KEY, sep="\n\n")
    print_table("Table 1", dict(_table_1(found)))
    print_table("Table 2, seconds", {t: _table_2(found, t, row) for t, row in TABLE_2.items()})
    print_table("Table 3", {table: _table_3(found, table, row) for table, row in TABLE_3.items()})
    print_table("Times faster than 10-fold", _speed_ups(found))
    gaps = [one for one in accuracies(found) if abs(one.ours - one.reported) > GAP]
    print_table("Over 2 points apart", {one.label: _gap(found, one) for one in gaps})
    for kind in ("majority", "convergence"):
        rows = {
            name.partition(" / ")[2]: {k: f"{v:.4f}" for k, v in record.items() if k != "cell"}
            for name, record in found.items()
            if name.startswith(kind)
        }
        print_table(kind, rows)
    failed = {
        name: {"cause": r["disagreement"]} for name, r in found.items() if "disagreement" in r
    }
    print_table("Disagreements", failed)


def _record(found, cell):
    record = cell and found.get(name_of(cell))
    return record if record and "disagreement" not in record else None


def _table_1(found):
    for (table, model), figures in TABLE_1.items():
        for method, reported in zip(METHODS, [*figures, None], strict=True):
            if table not in TARGETS and not reported:
                continue
            theirs = ["-"] * 4
            if reported:
                accuracy, seconds, share = reported
                theirs = [f"{100 * accuracy:.1f}", f"{100 - 100 * accuracy:.1f}", share]
                theirs.append(f"{seconds:,.2f}")
            ours = [_UNAVAILABLE, "-", "-", "-"] if table not in TARGETS else [""] * 4
            if record := _record(found, cell := table_1_cell(found, table, model, method)):
                accuracy, searched = record["accuracy"], (search, table, model, METHODS[method][1])
                is_part = found.get(name_of(searched), {}).get("searched", 10) < 10
                ours = [f"{100 * accuracy:.1f}", f"{100 - 100 * accuracy:.1f}"]
                ours += [f"{(*cell[4:], 100)[0]}{'‡' * is_part}", _seconds(record)]
            headings = "accuracy, %", "error, %", "features, %", "seconds"
            row = {h: f"{a} / {b}" for h, a, b in zip(headings, theirs, ours, strict=True)}
            yield f"{table}, {method} {model}", row


def _table_2(found, table, figures):
    theirs = [">28,800" if seconds is None else f"{seconds:,.2f}" for seconds in figures]
    return {
        scheme: f"{reported} / {_ours(found, table, scheme, _seconds)}"
        for scheme, reported in zip(ALGORITHMS, [*theirs, "-"], strict=True)
    }


def _table_3(found, table, figures):
    def accuracy(record):
        return f"{record['accuracy']:.3f}"

    theirs = {scheme: f"{v:.2f} / " for scheme, v in zip(ALGORITHMS, figures, strict=False)}
    return {s: theirs.get(s, "") + _ours(found, table, s, accuracy) for s in ALGORITHMS}


def _ours(found, table, scheme, words):
    record = _record(found, (race, table, "svm", scheme))
    return words(record) if record else "" if table in TARGETS else _UNAVAILABLE


def _seconds(record):
    """By plain refitting, and then by the engines."""
    is_scaled = record["timed"] < record["total"]
    return f"{digits(record['refit'], 3)}{'†' * is_scaled} / {digits(record['ours'], 2)}"


def _speed_ups(found):
    """Geometric means. The paper's are over the same tables, where it shows more than 0.00 s."""
    pairs = {}
    for table in filter(TARGETS.get, TABLE_2):
        reported = dict(zip(ALGORITHMS, TABLE_2[table], strict=False))
        for scheme in ("bootstrap-30/70", "split-26/70", "split-70/30"):
            cells = [(race, table, "svm", name) for name in ("10-fold", scheme)]
            theirs = reported["10-fold"], reported.get(scheme)
            pairs.setdefault(f"svm, {scheme}", []).append((cells, theirs))
    for (table, model), figures in TABLE_1.items():
        seconds = {method: one[1] for method, one in zip(METHODS, figures, strict=False)}
        for method in ("A-BOOT", "control") * (table in TARGETS):
            cells = [table_1_cell(found, table, model, name) for name in ("standard", method)]
            theirs = seconds["standard"], seconds.get(method)
            pairs.setdefault(f"Table 1, {method}", []).append((cells, theirs))
    rows = {}
    for label, own in pairs.items():
        records = [[_record(found, cell) for cell in cells] for cells, _ in own]
        times = {"paper": [theirs for _, theirs in own if all(theirs)]}
        for way in ("refit", "ours"):
            times[way] = [(a[way], b[way]) for a, b in records if a and b]
        rows[label] = {way: _ratios([a / b for a, b in both]) for way, both in times.items()}
    return rows


def _ratios(ratios):
    if not ratios:
        return "-"
    return f"{geometric_mean(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"


def _gap(found, one):
    tried, matches, near = [], [], []
    for name in readings(one.table, one.model, one.scheme, one.percentile is not None):
        if record := _record(found, (reading, *one[:4], name)):
            values = record.get("range") or [record["accuracy"]]
            shown = " to ".join(f"{value:.3f}" for value in values)
            tried.append(f"{name} {shown}{'‡' * bool(record.get('part'))}")
            matches += [name] * bool(explains(record, one.reported))
            near += [f"mostly {name}"] * mostly_explains(record, one.reported, one.ours)
    return {
        "paper / ours": f"{one.reported:.3f} / {one.ours:.3f}",
        "other readings": "; ".join(tried),
        "explained by": next(iter(matches or near), "unexplained"),
    }
