from functools import partial

import numpy as np
import pandas as pd
import pytest
from files import load_content

from tenfold import InputError

CLEAN = "size,town,label\n1.5,Köln,yes\n2.25,None,no\n,Köln,no\n1200.5,Bonn,yes\n3,Bonn,no\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def load(tmp_path):
    return partial(load_content, tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        "Survey of 2020\n\n" + CLEAN,
        "Survey of 2020,,\n,,\n" + CLEAN,
        "Exported by,Ann\n" + CLEAN,
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("1200.5", '"$1,200.50"').replace("2.25", "2.25 $"),
        CLEAN.replace("\n,", "\n#DIV/0!,"),
        CLEAN.replace("\n,Köln", "\n,Ko\u0308ln"),
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("\n,", "\nN/A,"),
        CLEAN.replace("\n,", "\n-,"),
        CLEAN.replace("label", "Label").replace("3,Bonn,no", "3,Bonn,NO"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, content):
    table = load(content)
    assert table.X.columns.tolist() == ["size", "town"]
    np.testing.assert_array_equal(table.X["size"], [1.5, 2.25, np.nan, 1200.5, 3])
    assert table.X["town"].tolist() == ["Köln", "None", "Köln", "Bonn", "Bonn"]
    assert table.y.tolist() == ["yes", "no", "no", "yes", "no"]
    assert not table.notes


def test_rows_are_numbered_as_in_a_spreadsheet(load):
    table = load('Survey\n\nnote,label\n"two\nlines",x\n\nb,\nc,y\n')
    assert table.X.index.tolist() == table.y.index.tolist() == [4, 7]


def test_the_header_in_the_middle_of_joined_files_is_left_out(load):
    table = load(CLEAN + CLEAN)
    np.testing.assert_array_equal(table.X["size"], [1.5, 2.25, np.nan, 1200.5, 3] * 2)
    assert "header where it comes again, in 1 row" in table.notes[0].message


def test_totals_and_remarks_under_the_table_are_left_out(load):
    table = load(CLEAN + "Total,,5\n\nSource: a survey\n")
    assert table.X.equals(load(CLEAN).X)
    assert table.y.equals(load(CLEAN).y)
    assert [note.code for note in table.notes] == ["rows-left-out"] * 2


@pytest.mark.parametrize("footer", [",,435", "all,Total (all regions),9"])
def test_other_forms_of_total(load, footer):
    table = load("a,b,label\n" + "".join(f"{row % 3},x,{row}\n" for row in range(30)) + footer)
    assert table.y.tolist() == list(range(30))


@pytest.mark.parametrize("heading", ["", "PassengerId", "row_id"])
def test_the_index_of_a_sample_is_left_out(load, heading):
    rows = "".join(f"{row * 37 % 1009 if row else ''},{row * 53 % 211},x\n" for row in range(40))
    assert load(f"{heading},paid,label\n{rows}").X.columns.tolist() == ["paid"]


def test_categories_and_groups_keep_their_spelling(load):
    table = load("a,g,label\n1.1,01,x\n1.10,1,y\n", categorical=["A"], groups="g")
    assert (table.X["a"].tolist(), table.groups.tolist()) == (["1.1", "1.10"], ["01", "1"])


def test_rows_without_a_target_are_left_out_and_counted(load):
    table = load("x,label\n1,1\n2,\n4,0\n8,NA\n")
    assert (table.X["x"].tolist(), table.y.tolist(), table.y.dtype) == ([1, 4], [1, 0], np.int64)
    assert table.notes[0].message == "Left out 2 of 4 rows, which have no label."


def test_counters_identifiers_and_dates_that_follow_the_classes_are_left_out_unless_named(load):
    rows = np.arange(30)
    frame = pd.DataFrame(
        {
            "key": [f"P{row}" for row in rows],
            "day": pd.date_range("2020", periods=15).repeat(2),
            "size": rows**3 % 101,
            "label": rows < 15,
        }
    )
    table = load(frame.to_csv())
    assert table.X.columns.tolist() == ["size"]
    assert [note.code for note in table.notes] == ["column-left-out"] * 3
    assert load(frame.to_csv(), features=["column 1,SIZE"]).X.columns.tolist() == [
        "column 1",
        "size",
    ]


def test_options_settle_what_is_unclear(load):
    content = "a;label\n1,234;x\n2,500;y\n"
    assert load(content, decimal=",").X["a"].tolist() == [1.234, 2.5]
    assert load(content, decimal=".").X["a"].tolist() == [1234, 2500]
    content = "a,label\n" + "1,x\n2,y\n" * 5 + "lost,x\n"
    assert load(content, missing=["lost"]).X["a"].isna().sum() == 1
    assert {*load(content, categorical=["a"]).X["a"]} == {"1", "2", "lost"}


def test_short_codes_that_differ_in_case_stay_apart(load):
    table = load("x,label\n1,AA\n2,Aa\n4,aa\n")
    assert table.y.tolist() == ["AA", "Aa", "aa"]
    assert "kept codes such as 'Aa' apart" in table.notes[0].message


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_file_that_is_mostly_symbols_is_decoded(load, encoding):
    assert load("a,label\n£5,€\n£7,µ°\n".encode(encoding)).y.tolist() == ["€", "µ°"]


def test_percentages_and_accounts(load):
    table = load('a,b,label\n12.3%,(5.50),x\n-7 %,1 200,y\n0%,"1,00,000",y\n')
    assert table.X.to_numpy().tolist() == [[0.123, -5.5], [-0.07, 1200], [0, 100_000]]


def test_a_number_can_mark_a_gap_however_it_is_written(load):
    assert load("a,label\n-99.0,x\n-99,y\n$3,y\n", missing=["-99"]).X["a"].isna().sum() == 2


def test_a_few_numbers_among_text_are_categories_with_a_note(load):
    content = "a,label\n" + "1,x\n2,y\nunsure,x\n" * 5
    (note,) = load(content).notes
    assert (note.code, "'unsure'" in note.message) == ("unclear-categories", True)
    assert not load(content, categorical=["a"]).notes


def test_a_code_keeps_its_zeros_though_the_first_letter_comes_late(load):
    header = ",".join(f"c{at}" for at in range(63))
    rest = ",1" * 63 + "\n"
    table = load(f"{header},label\n" + f"007{rest}" * 8200 + f"A1{rest}" * 8200)
    assert {*table.X["c0"]} == {"007", "A1"}


def test_identifiers_are_found_despite_a_repeat_and_measurements_are_kept(load):
    rows = np.append(np.arange(39), 0)
    frame = pd.DataFrame({"n": rows, "name": [f"P{row}" for row in rows], "PAID": rows * 53 % 211})
    assert list(load(frame.assign(label="x").to_csv(index=False)).X) == ["PAID"]
    assert list(load("id,a,label\n1,5,x\n2,6,x\n3,7,y\n").X) == ["a"]


@pytest.mark.parametrize(
    ("content", "reading", "message"),
    [
        ("", {}, "is empty"),
        ("label\n1\n2\n", {}, "has one column"),
        ("a,label\n", {}, "no rows"),
        (bytes(range(256)) * 9, {}, "no text table"),
        (b"\x1f\x8b\x08 cut short", {}, "Cannot read"),
        ("a,a,label\n1,2,3\n", {}, "names 'a' 2 times"),
        ("a,b,label\n1,2,3\n1,2,3,4\n", {}, "line 3"),
        ("a,b,label\n0,1,2,3\n0,1,2,3\n", {}, "more cells than its header"),
        ("a;label\n1,234;x\n2,500;y\n", {}, "--decimal"),
        ("a,label\n" + "1,x\n2,y\n" * 5 + "1O,x\n", {}, "holds numbers but also '1O'"),
        ("a,label\n$5,x\n€7,y\n", {}, "'\\$5' and '€7' have different units"),
        ("a,label\n5%,x\n7,y\n", {}, "different units"),
        ("a;label\n1,5;x\n2,5;x\n3.5;y\n", {}, "'3.5' does not have ','"),
        ("a\tlabel\n4.750\tx\n950\ty\n", {}, "--decimal"),
        (
            "a,label\n" + "".join(f"{k},x\nlost,y\nlost,x\n" for k in range(30)),
            {},
            "'lost', in row 3",
        ),
        (CLEAN, {"sheet": "One"}, "--sheet is for a workbook"),
        (CLEAN, {"date_order": "dym"}, "no date order"),
        ("a;label\n1.656;x\n896;y\n", {}, "--decimal"),
        ("a,label\n" + "".join(f"{kilos} kg,x\n" for kilos in range(30)), {}, "but also '0 kg'"),
        ('a,b,label\n1,",x\n2,k,y\n3,",x\n4,k,y\n', {}, "stray quote in column 'b' joins 3"),
        ("a,b,label\n1,2,x\n3,y\n", {}, "Line 3 of .* has 2 cells"),
        (CLEAN, {"target": "lable"}, "did you mean 'label'"),
        (CLEAN, {"target": None}, "--target: 'size', 'town', 'label'"),
        (CLEAN, {"drop": ["height"]}, "no column 'height'"),
        (CLEAN, {"drop": ["size,town"]}, "no column left"),
        (CLEAN, {"features": ["label"]}, "cannot also be a feature"),
    ],
)
def test_an_unusable_file_gets_its_cause(load, content, reading, message):
    with pytest.raises(InputError, match=message):
        load(content, **reading)


def sales(label="{} Total", total=np.sum, grand="Grand Total"):
    """Four regions of eight rows, each with a row of totals under it."""
    values, lines = np.random.default_rng(0).integers(100, 999, (4, 8, 2)), ["region;size;label"]
    for region, block in zip("NSEW", values, strict=True):
        lines += [f"{region};{size};{price},0 €" for size, price in block]
        size, price = total(block, axis=0).astype(int)
        lines += [f"{label.format(region)};{size};{price},0 €"] * bool(label)
    lines += ["{};{};{},0 €".format(grand, *values.sum(axis=(0, 1)))] * bool(grand)
    return "\n".join(lines)


@pytest.mark.parametrize(
    "content",
    [
        sales(),
        sales("{} Ergebnis", grand="Gesamtergebnis"),
        sales(" ", grand=""),
        sales("{} Average", np.mean, ""),
        sales("Subtotal", np.max, ""),
        sales("", grand="Summe"),
    ],
    ids=range(6),
)
def test_totals_of_other_rows_are_left_out_in_any_language(load, content):
    table, clean = load(content), load(sales("", grand=""))
    assert (table.y.tolist(), clean.notes) == (clean.y.tolist(), [])
    assert "total" in table.notes[-1].message


def test_rows_that_only_look_like_totals_stay(load):
    pairs = "".join(f"{kind},{at // 2 + 1},{at // 2 * 3}\n" for at, kind in enumerate("ab" * 15))
    assert len(load("kind,size,label\n" + pairs).y) == 30
    brands = "".join(f"{name},{at % 7},x\n" for at, name in enumerate(["Knee", "Knee total"] * 15))
    assert len(load("kind,size,label\n" + brands).y) == 30


def test_a_counter_with_gaps_is_left_out_and_a_measurement_is_not(load):
    rng = np.random.default_rng(0)
    columns = {"No.": rng.permutation(1000)[:200], "weight": rng.integers(2000, size=200)}
    frame = pd.DataFrame({**columns, "label": rng.integers(2, size=200)})
    assert list(load(frame.to_csv(index=False)).X) == ["weight"]


def test_a_class_called_na_is_not_dropped_unasked(load):
    content = "size,label\n1,EU\n5,NA\n2,APAC\n2,NA\n"
    with pytest.raises(InputError, match="--not-na NA or --na NA"):
        load(content)
    assert load(content, not_missing=["NA"]).y.tolist() == ["EU", "NA", "APAC", "NA"]
    assert load(content, missing=["NA"]).y.tolist() == ["EU", "APAC"]
    assert load("size,label\n1,YES\n5,NA\n2,NO\n").y.tolist() == ["YES", "NO"]


def test_another_encoding_can_be_named(load):
    content = "size,label\n1,Москва\n5,Тверь\n".encode("cp1251")
    assert load(content, encoding="cp1251").y.tolist() == ["Москва", "Тверь"]
    for encoding, message in {"utf-8": "is not utf-8", "russian": "no encoding"}.items():
        with pytest.raises(InputError, match=message):
            load(content, encoding=encoding)


def test_a_row_without_its_group_is_named(load):
    with pytest.raises(InputError, match="'site' has no value in row 3;"):
        load("size,site,label\n1,a,x\n5,,y\n2,b,y\n", groups="site")
