"""A table's notes. Suspects are found in a sample of rows, and then judged on all rows."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from tenfold.core.arrays import Array, Floats, Ints
from tenfold.core.dataset import Dataset
from tenfold.core.errors import listing
from tenfold.core.summary import Note
from tenfold.screening import groups, leaks
from tenfold.screening.levels import Levels, ranks
from tenfold.screening.table import Cells, Table, as_table

_SAMPLE_CELLS = 250_000
_FEWEST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS = 200, 4_000
_SAMPLE_ROWS_PER_CLASS = 40
_MOST_SPARSE_COLUMNS = 2_000
_MOST_SUSPECTS = 12
_MOST_OUTCOMES = 8


def screen(data: Dataset, has_groups: bool, has_times: bool) -> list[Note]:
    shape = getattr(data.X, "shape", ())
    is_too_wide = sparse.issparse(data.X) and data.X.shape[-1] > _MOST_SPARSE_COLUMNS
    if data.target is None or len(shape) not in (1, 2) or is_too_wide:
        return []
    table, target = as_table(data.X), data.target
    if table.X.shape[0] != len(target):
        return []
    rows = _sample(data, target, len(table.names))
    cells = table.read(rows)
    sample, sampled = Levels(cells), target if rows is None else target[rows]
    # Constant and empty columns divide by zero, and then fail every comparison.
    with np.errstate(all="ignore"):
        leaky = _leaks(data, table, sample, sampled)
        if rows is not None and leaky:
            suspects = np.array(list(leaky)[:_MOST_SUSPECTS])
            leaky = _leaks(data, table, Levels(table.read(None, suspects)), target, suspects)
        notes = list(_about_leaks(table, leaky))
        if not has_groups:
            is_open = groups.has_many_labels(sample)
            # A copy of the classes repeats as an identifier does.
            is_open[list(leaky)] &= sample.per_column[list(leaky)] > data.n_classes + 1
            found = _identifiers(data, table, cells, rows, np.flatnonzero(is_open), has_times)
            notes += _about_groups(table, dict(found))
    return notes


def _sample(data: Dataset, target: Array, n_columns: int) -> Ints | None:
    """Rows at random, and some of each class that those would miss. None is all rows."""
    size = np.clip(_SAMPLE_CELLS // n_columns, _FEWEST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS)
    if data.n_rows <= size:
        return None
    chance = size / data.n_rows
    if data.classes is not None:
        per_class = min(_SAMPLE_ROWS_PER_CLASS, size / data.n_classes)
        chance = np.maximum(chance, per_class / np.bincount(target))[target]
    return np.flatnonzero(np.random.default_rng(0).random(data.n_rows) < chance)


def _leaks(
    data: Dataset, table: Table, levels: Levels, target: Array, columns: Ints | None = None
) -> dict[int, str | None]:
    """Leaky columns, each with the words for its telling level, or None if it leaks as a whole."""
    n_tried = len(table.names)
    places = range(n_tried) if columns is None else columns.tolist()
    if data.classes is None:
        whole = leaks.follows_numbers(levels, target, n_tried)
        return {places[at]: None for at in np.flatnonzero(whole)}
    is_drawn = np.bincount(target) > 0
    classes, target = data.classes[np.flatnonzero(is_drawn)], (np.cumsum(is_drawn) - 1)[target]
    whole = leaks.separates_classes(levels, target, n_tried)
    found: dict[int, str | None] = {places[at]: None for at in np.flatnonzero(whole)}
    for level in leaks.telling_levels(levels, target, n_tried):
        column = places[level.column]
        value = "missing" if level.is_missing else repr(table.cell(level.example, column))
        found.setdefault(
            column,
            f"{level.n_in_class:,} of the {level.n_rows:,} rows where column "
            f"{table.names[column]!r} is {'not ' if level.is_negated else ''}{value} are of class "
            f"{classes.tolist()[level.class_code]!r}",
        )
    return found


def _about_leaks(table: Table, leaky: dict[int, str | None]) -> Iterator[Note]:
    if not leaky:
        return
    names, level = (
        listing(table.names[column] for column in leaky),
        next(filter(None, leaky.values()), None),
    )
    one = len(leaky) == 1
    yield Note(
        "leaky-column",
        f"{f'Column {names} gives' if one else f'Columns {names} each give'} the target away"
        f"{f': {level}' if level else ' in all or nearly all rows'}. "
        f"{'It' if one else 'They'} may be recorded after the outcome; "
        f"if so, drop {'it' if one else 'them'}.",
    )


def _identifiers(
    data: Dataset, table: Table, cells: Cells, rows: Ints | None, columns: Ints, has_times: bool
) -> Iterator[tuple[int, int]]:
    """Columns that look like groups, each with its number of values."""
    if not len(columns):
        return
    is_named = groups.named_like_identifiers([table.names[column] for column in columns])
    sample = Levels(Cells(cells.values[columns], cells.is_text[columns]))
    alike = groups.likeness(sample, _outcomes(data, rows), is_named, len(columns))
    # A sample parts the rows of small groups, so a column that seldom repeats in it stays suspect.
    is_suspect = np.where(groups.repeats(sample), alike > 0, rows is not None)
    # The number of a day looks just like a subject's, and a split by time keeps days apart.
    suspects = np.flatnonzero(is_suspect & (is_named | (not has_times)))
    outcomes = _outcomes(data, None) if len(suspects) else np.empty(0)
    for at in sorted(suspects, key=lambda at: (not is_named[at], -alike[at]))[:_MOST_SUSPECTS]:
        levels = Levels(table.read(None, columns[[at]]))
        if not (groups.has_many_labels(levels) & groups.repeats(levels))[0]:
            continue
        share = groups.likeness(levels, outcomes, is_named[[at]], len(columns))[0]
        if share and (is_named[at] or groups.is_identifier(table, levels, columns[at], share)):
            yield columns[at], int((~levels.is_missing).sum())


def _outcomes(data: Dataset, rows: Ints | None) -> Floats:
    """Ranks, which outliers cannot sway, or a row for each class. Many classes share rows."""
    target = np.asarray(data.target)[slice(None) if rows is None else rows]
    if data.classes is None:
        return ranks(target[None])
    codes = np.arange(1 if data.n_classes == 2 else min(data.n_classes, _MOST_OUTCOMES))
    return (target % _MOST_OUTCOMES == codes[:, None]).astype(np.float64)


def _about_groups(table: Table, n_values: dict[int, int]) -> Iterator[Note]:
    if not n_values:
        return
    names = listing(table.names[column] for column in n_values)
    found = (
        f"Column {names} looks like an identifier: its {max(n_values.values()):,} values repeat"
        if len(n_values) == 1
        else f"Columns {names} look like identifiers: their values repeat"
    )
    yield Note(
        "possible-groups",
        f"{found}, and rows that share one have similar targets. If the model is meant for new "
        f"ones, pass {'it' if len(n_values) == 1 else 'one column'} as groups, or the scores may "
        "be too good.",
    )
