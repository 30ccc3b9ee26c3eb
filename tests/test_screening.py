from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from tenfold.screening.screen import screen
from tenfold.screening.twins import twin_codes
from tenfold.tables.bundled import BUNDLED
from tenfold.tables.load import Reading, load_table
from tenfold.tasks.inputs import checked_dataset, checked_features, infer_task

DATA = Path(__file__).parents[2] / "shared" / "data"
needs_tables = pytest.mark.skipif(not DATA.exists(), reason="needs the real tables")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def dataset(X, y):
    return checked_dataset(checked_features(X), y, infer_task(y), None)


def notes(X, y, has_groups=False, has_times=False):
    found = screen(dataset(X, y), has_groups, has_times)
    by_code = {note.code: note.message for note in found}
    assert len(by_code) == len(found)
    return by_code


def with_noise(random, **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(noise=random.normal(size=len(frame)))


def visits(random, n_subjects, n_visits):
    subject = random.permutation(np.repeat(np.arange(n_subjects), n_visits))
    y = random.normal(size=n_subjects)[subject] + random.normal(size=len(subject))
    return subject, random.integers(2, size=n_subjects)[subject], y


@pytest.mark.parametrize("n_rows", [60, 20_000])
def test_recodings_of_the_classes_are_named_in_one_note(random, n_rows):
    y = random.integers(4, size=n_rows)
    apart = np.array([2, 0, 3, 1])[y] + random.random(n_rows)
    X = with_noise(random, copy=y, text=np.array(list("dbca"))[y], apart=apart)
    assert notes(X, y)["leaky-column"].startswith("Columns 'copy', 'text', 'apart' each give")


def test_monotone_recodings_of_numbers_leak_but_a_strong_predictor_does_not(random):
    y = random.normal(size=300)
    gappy = np.where(random.random(300) < 0.3, np.nan, y)
    X = with_noise(random, falling=np.exp(-3 * y), gappy=gappy, strong=y + random.random(300) / 2)
    assert notes(X, y)["leaky-column"].startswith("Columns 'falling', 'gappy' each give")


def test_a_copy_of_a_class_too_rare_for_a_sample_leaks():
    y = np.arange(100_000) % 10_000 == 0
    assert "leaky-column" in notes(y[:, None], y)


@pytest.mark.parametrize(
    ("told", "otherwise", "words"),
    [("n", "y", "is 'n'"), (np.nan, None, "is missing"), (None, np.nan, "is not missing")],
)
def test_a_level_that_fixes_the_class_is_counted_on_all_rows(random, told, otherwise, words):
    y = random.choice(["dead", "live"], 9000)
    is_told = (y == "dead") & (random.random(9000) < 0.7)
    told, otherwise = (random.random(9000) if v is None else v for v in (told, otherwise))
    message = notes(with_noise(random, a=np.where(is_told, told, otherwise)), y)["leaky-column"]
    n = is_told.sum()
    assert f"{n:,} of the {n:,} rows where column 'a' {words} are of class 'dead'" in message


def test_small_levels_dominant_classes_and_identifiers_are_not_leaks(random):
    y = np.arange(2000) < 100
    X = with_noise(
        random,
        small=np.arange(2000) < 20,
        safe=~y & (random.random(2000) < 0.8),
        name=[f"row {row}" for row in range(2000)],
        number=random.permutation(2000),
    )
    assert not notes(X, y)


@pytest.mark.parametrize("shape", [(6, 500), (20, 500), (60, 2000), (500, 30)])
def test_noise_is_quiet(random, shape):
    for X in random.normal(size=shape), *(random.integers(k, size=shape) for k in (2, 25)):
        for y in np.arange(shape[0]) % 2, np.arange(shape[0]) == 0, random.normal(size=shape[0]):
            assert not notes(X, y)


@pytest.mark.parametrize(("n_subjects", "n_visits"), [(30, 20), (200, 5), (20_000, 3)])
def test_groups_are_found_without_a_name(random, n_subjects, n_visits):
    subject, sex, y = visits(random, n_subjects, n_visits)
    X = with_noise(random, a=subject, b=sex)
    assert f"'a' looks like an identifier: its {n_subjects:,} " in notes(X, y)["possible-groups"]
    assert not notes(X, y, has_groups=True)
    assert not notes(X, y, has_times=True)


def test_a_name_tells_an_identifier_from_a_category(random):
    subject, _, y = visits(random, 25, 20)
    for name in "patientID", "subject#", "store_id":
        assert "possible-groups" in notes(with_noise(random, **{name: subject}), y, has_times=True)
    assert not notes(with_noise(random, paid=subject, spelled=subject.astype(str)), y)
    assert not notes(with_noise(random, patientID=subject), random.permutation(y))


def test_trends_and_copied_rows_are_not_groups(random):
    age = random.integers(18, 90, size=2000)
    y = np.sin(age / 8) + random.normal(size=2000) / 5
    assert not notes(with_noise(random, age=age, decade=age // 10), y)
    X, y = random.integers(10**6, size=(200, 3)), random.normal(size=200)
    assert not notes(np.tile(X, (3, 1)), np.tile(y, 3))


KINDS = np.arange(120) % 3
NUMBERS = np.column_stack([KINDS, np.where(KINDS == 0, np.nan, 1.5)])
MIXED = {
    "text": [("a", "b", None)[kind] for kind in KINDS],
    "long": [(2**60, 2**60 + 1, None)[kind] for kind in KINDS],
    "day": [(date(2020, 1, 1), date(2019, 1, 1), None)[kind] for kind in KINDS],
    "flag": [(True, False, None)[kind] for kind in KINDS],
    "decimal": [(Decimal("1.5"), Decimal(2), None)[kind] for kind in KINDS],
    "empty": [None] * 120,
}
THREE_KINDS_OF_ROW = {
    "array": NUMBERS,
    "objects": pd.DataFrame(MIXED, dtype=object).to_numpy(),
    "strings": KINDS.astype(str)[:, None],
    "one axis": KINDS,
    "three axes": np.stack([NUMBERS, NUMBERS], axis=2),
    "complex": KINDS[:, None] * 1j,
    "records": np.rec.fromarrays([KINDS, KINDS.astype(str)]),
    "long integers": KINDS[:, None] + 2**60,
    "series": pd.Series(MIXED["text"]),
    "one name": pd.DataFrame(NUMBERS, columns=["a", "a"]),
    "tuple names": pd.DataFrame(NUMBERS, columns=pd.MultiIndex.from_tuples([(0, 1), (0, 2)])),
    "nullable": pd.DataFrame({"a": pd.array(MIXED["long"]), "b": pd.array(MIXED["flag"])}),
    "categorical": pd.DataFrame({"a": pd.Categorical(MIXED["text"]), "b": pd.cut(KINDS, 3)}),
    "dates": pd.DataFrame({"a": pd.to_datetime(MIXED["day"], utc=True)}),
    "durations": KINDS.astype("m8[s]")[:, None],
    "polars": pl.DataFrame(MIXED),
    "sparse": sparse.coo_array(NUMBERS),
    "sparse matrix": sparse.csr_matrix(NUMBERS[:, :1].astype(int)),
    "documents": [f"word {kind}" for kind in KINDS],
}


@pytest.mark.parametrize("X", THREE_KINDS_OF_ROW.values(), ids=THREE_KINDS_OF_ROW)
def test_every_kind_of_table_is_read(X):
    is_table = hasattr(X, "shape") and len(X.shape) < 3
    assert ("leaky-column" in notes(X, KINDS == 2)) == is_table
    assert not notes(X, np.sin(np.arange(120)))
    assert twin_codes(dataset(X, np.arange(120) % 2)).tolist() == list(range(6)) * 20


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_unhashable_cells_are_skipped(frame):
    X = frame({"lists": [[1, 2]] * 120, "records": [{"a": 1}] * 120, "copy": KINDS})
    assert notes(X, KINDS)["leaky-column"].startswith("Column 'copy'")
    assert twin_codes(dataset(X, KINDS)) is None


def test_several_targets_are_not_screened_but_tell_twins_apart():
    data = dataset(NUMBERS, np.column_stack([KINDS, np.arange(120) % 2]))
    assert not screen(data, False, False)
    assert twin_codes(data).tolist() == list(range(6)) * 20


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_twins_agree_with_pandas(random, n_rows):
    X = random.choice([0.0, -0.0, 1.0, np.nan, -np.nan], size=(n_rows, 7))
    y = random.integers(2, size=n_rows)
    expected = pd.DataFrame(X).assign(y=y).groupby([*range(7), "y"], dropna=False).ngroup()
    for table in X, sparse.csr_array(X):
        assert np.array_equal(twin_codes(dataset(table, y)), pd.factorize(expected)[0])
    assert twin_codes(dataset(X, np.arange(n_rows) / 2)) is None


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_tables_are_quiet(name):
    table = load_table(name, Reading())
    assert not notes(table.X, table.y)


@needs_tables
@pytest.mark.parametrize(
    ("name", "target", "code", "column"),
    [
        ("monica", "outcome", "leaky-column", "hosp"),
        ("toenail", "outcome", "possible-groups", "patientID"),
        ("parkinsons_updrs", "total_UPDRS", "possible-groups", "subject#"),
    ],
)
def test_real_faults_are_found_with_or_without_names(name, target, code, column):
    X = pd.read_csv(DATA / f"{name}.csv.gz").sample(frac=1, random_state=0)
    y = X.pop(target)
    for table, label in (X, column), (X.to_numpy(), X.columns.get_loc(column)):
        [(found, message)] = notes(table, y).items()
        assert found == code
        assert message.startswith(f"Column {label!r} ")


@needs_tables
@pytest.mark.parametrize(
    ("name", "target"),
    [("adult", "income"), ("ames", "price"), ("bikeshare", "bikers"), ("mammography", "class")],
)
def test_honest_real_tables_are_quiet(name, target):
    X = pd.read_csv(DATA / f"{name}.csv.gz")
    assert not notes(X.drop(columns=target), X[target])
