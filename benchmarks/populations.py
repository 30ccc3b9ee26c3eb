"""What the coverage study draws from: real tables, and seeded generators."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

TIMES_THE_SAMPLE = 20
FEWEST_FRESH_ROWS = 10_000
_BURN_IN = 200
_WIDE_FRESH_ROWS = 2000


@dataclass(frozen=True)
class Draw:
    """The first `n_rows` are the sample, and the rest are fresh. `options` are for the sample."""

    X: np.ndarray
    y: np.ndarray
    n_rows: int
    options: dict


@dataclass(frozen=True)
class Table:
    """Rows, or whole groups, drawn without replacement; the rest of the table is fresh."""

    file: str
    target: str
    drop: tuple[str, ...] = ()
    groups: str | None = None
    above: float | None = None

    @property
    def structure(self):
        return "independent" if self.groups is None else "groups"

    def draw(self, n_rows, rng, folder, is_regression):
        X, y, groups = _read(self, folder, is_regression)
        if groups is None:
            assert len(y) >= TIMES_THE_SAMPLE * n_rows
            rows = rng.permutation(len(y))[: n_rows + _n_fresh(n_rows)]
            return Draw(X[rows], y[rows], n_rows, {})
        rows = np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")
        n_rows = min(n_rows, len(y) // TIMES_THE_SAMPLE)
        n_rows = np.argmax(groups[rows] == groups[rows[n_rows]])
        return Draw(X[rows], y[rows], n_rows, {"groups": groups[rows[:n_rows]]})


@cache
def _read(table, folder, is_regression):
    """Text as alphabetical codes, and every column standardised once for the whole population."""
    frame = pd.read_csv(Path(folder) / f"{table.file}.csv.gz").drop(columns=list(table.drop))
    y = frame.pop(table.target).to_numpy()
    groups = None if table.groups is None else pd.factorize(frame.pop(table.groups))[0]
    if table.above is not None:
        y = y > table.above
    y = y.astype(float) if is_regression else np.unique(y, return_inverse=True)[1]
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = pd.factorize(frame[name], sort=True)[0]
    X = frame.fillna(frame.median()).to_numpy(dtype=float)
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0)), y, groups


@dataclass(frozen=True)
class Generator:
    """Ten normal features, and a signal plus normal noise; for classes, whether that is high.

    With `group_size`, half of the variance of every feature and of the noise is a group's own, and
    sizes are uniform around it. With `correlation`, each of them is an AR(1) series.
    """

    signal: str
    group_size: int | None = None
    correlation: float | None = None

    @property
    def structure(self):
        return "groups" if self.group_size else "time" if self.correlation else "independent"

    def draw(self, n_rows, rng, folder, is_regression):
        # Related rows tell less, so the truth needs more of them.
        total = n_rows + _n_fresh(n_rows) * (1 if self.structure == "independent" else 2)
        values, options = rng.normal(size=(total + _BURN_IN, 11)), {}
        if self.correlation:
            values = lfilter([np.sqrt(1 - self.correlation**2)], [1, -self.correlation], values, 0)
            options["time"] = np.arange(n_rows)
        values = values[_BURN_IN:]
        if self.group_size:
            groups = np.repeat(np.arange(total), rng.integers(1, 2 * self.group_size, total))[
                :total
            ]
            groups[n_rows:] += 1
            values = (values + rng.normal(size=(groups[-1] + 1, 11))[groups]) / np.sqrt(2)
            options["groups"] = groups[:n_rows]
        X = np.ascontiguousarray(values[:, :10])
        y = _SIGNALS[self.signal](X.T) + values[:, 10]
        return Draw(X, y if is_regression else (y > 0.5).astype(int), n_rows, options)


@dataclass(frozen=True)
class Wide:
    """Two equal classes and 2,000 normal features, of which ten differ between them by `shift`."""

    shift: float
    structure = "independent"

    def draw(self, n_rows, rng, folder, is_regression):
        y = np.arange(n_rows + _WIDE_FRESH_ROWS) % 2
        X = rng.normal(size=(len(y), 2000))
        X[:, :10] += self.shift * y[:, None]
        return Draw(X, y, n_rows, {})


def _n_fresh(n_rows):
    return max(FEWEST_FRESH_ROWS, TIMES_THE_SAMPLE * n_rows)


_SIGNALS = {
    "none": lambda x: np.full(x.shape[1], 0.5),
    "linear": lambda x: x[0] + 0.7 * x[1] - 0.5 * x[2] + 0.5 * x[0] * x[3],
    "curved": lambda x: 1.5 * np.sin(x[0] + x[1]) + 0.5 * x[2] ** 2 + 0.6 * x[3] - 0.3 * x[4] - 0.5,
}

# The defaults were chosen on these.
CHOICE = {
    "magic": Table("magic", "class"),
    "adult": Table("adult", "income"),
    "letter": Table("letter", "lettr"),
    "mammography": Table("mammography", "class"),
    "abalone rings": Table("abalone", "Rings"),
    "adult hours": Table("adult", "hours-per-week"),
    "cover elevation": Table("cover", "Elevation", ("Cover_Type",)),
    "ames price": Table("ames", "price", ("PID",)),
    "noise": Generator("none"),
    "linear": Generator("linear"),
    "linear, groups of 5": Generator("linear", group_size=5),
    "linear, groups of 20": Generator("linear", group_size=20),
    "linear, AR 0.7": Generator("linear", correlation=0.7),
    "linear, AR 0.9": Generator("linear", correlation=0.9),
    "wide noise": Wide(0.0),
}
# These played no part in the choice.
CHECK = {
    "monica": Table("monica", "outcome", ("hosp",)),
    "wells": Table("wells", "switch"),
    "ed": Table("ed", "dT", ("Deuterium",), above=-4),
    "food": Table("food", "sex"),
    "food share": Table("food", "wfood"),
    "toenail": Table("toenail", "outcome", groups="patientID"),
    "curved": Generator("curved"),
    "curved, groups of 10": Generator("curved", group_size=10),
    "curved, AR 0.8": Generator("curved", correlation=0.8),
    "wide signal": Wide(1.0),
}
POPULATIONS = CHOICE | CHECK
