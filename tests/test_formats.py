import bz2
import gzip
import io
import json
import lzma
import sys
from decimal import Decimal
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from files import load_content

from tenfold import InputError
from tenfold.cli.reading import describe

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": np.arange(40),
        "size": np.where(np.arange(40) % 9, RNG.normal(size=40).round(6), np.nan),
        "rooms": RNG.integers(1, 6, 40),
        "town": RNG.choice(["Köln", "None", "7b"], 40),
        "is new": RNG.random(40) < 0.5,
        "sold": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 9000, 40), "h"),
        "label": RNG.integers(0, 2, 40),
    }
)
TEXT = FRAME.to_csv(index=False).encode()
ROWS = [["a", "town", "label"], [1.234, "Bonn", "x"], [2, "Ulm", "y"], [7, "Ulm", "x"]]


def zipped(members):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def excel(frame, **options):
    frame.to_excel(content := io.BytesIO(), index=False, engine="openpyxl", **options)
    return content.getvalue()


def workbook(sheets, change=lambda book: None):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(content := io.BytesIO())
    return content.getvalue()


def open_document(frame):
    rows = "".join(
        "<table:table-row>"
        + "".join(
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p>'
            "</table:table-cell>"
            for cell in row
        )
        + "</table:table-row>"
        for row in [frame.columns, *frame.to_numpy()]
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="One">{rows}</table:table>',
        }
    )


FORMATS = {
    "gzip": lambda: gzip.compress(TEXT),
    "bzip2": lambda: bz2.compress(TEXT),
    "xz": lambda: lzma.compress(TEXT),
    "zip": lambda: zipped({"data/": "", "data/a.csv": TEXT, "__MACOSX/._a.csv": "x"}),
    "tsv": lambda: FRAME.to_csv(index=False, sep="\t"),
    "xlsx": lambda: excel(FRAME),
    "xlsx with margins": lambda: excel(FRAME, startrow=2, startcol=1),
    "xlsx of text": lambda: excel(FRAME.map(str)),
    "xlsx in a zip": lambda: zipped({"a.xlsx": excel(FRAME)}),
    "ods": lambda: open_document(FRAME),
    "parquet": FRAME.to_parquet,
    "parquet of other types": lambda: (
        FRAME.convert_dtypes()
        .astype({"town": "category", "label": "float32"})
        .assign(rooms=list(map(Decimal, FRAME["rooms"])), sold=FRAME["sold"].dt.tz_localize("UTC"))
        .set_index("id")
        .to_parquet()
    ),
}


@pytest.mark.parametrize("form", FORMATS)
def test_one_table_in_any_format_is_read_alike(tmp_path, form):
    table, plain = load_content(tmp_path, FORMATS[form]()), load_content(tmp_path, TEXT)
    assert [dtype.kind for dtype in table.X.dtypes] == list("fiObM")
    assert table.X.set_axis(plain.X.index).equals(plain.X)
    assert table.y.set_axis(plain.y.index).equals(plain.y)
    assert table.notes == plain.notes
    assert table.y.index[0] == (1 if "parquet" in form else 4 if "margins" in form else 2)


def test_a_sheet_with_a_title_totals_merged_cells_and_numbers_as_text(tmp_path):
    rows = [["Sales"], [], *ROWS, ["2,5", None, "y"], ["Total", None, 3]]
    content = workbook({"Data": rows}, lambda book: book["Data"].merge_cells("B6:B7"))
    table = load_content(tmp_path, content)
    assert table.X.to_dict("list") == {"a": [1.234, 2, 7, 2.5], "town": ["Bonn", *["Ulm"] * 3]}
    assert (
        table.account["Table"]
        == "table (workbook, sheet 'Data', header in row 3, merged cells filled down)"
    )


def test_several_sheets_need_a_choice_unless_the_others_are_remarks_or_hidden(tmp_path):
    sheets = {"About": [["From the survey"]], "Old": ROWS[:3], "New": ROWS}
    with pytest.raises(InputError, match="--sheet: 'Old', 'New'"):
        load_content(tmp_path, workbook(sheets))
    assert len(load_content(tmp_path, workbook(sheets), sheet="old").y) == 2
    hidden = workbook(sheets, lambda book: setattr(book["Old"], "sheet_state", "hidden"))
    assert len(load_content(tmp_path, hidden).y) == 3


@pytest.mark.parametrize(
    ("content", "reading", "message"),
    [
        (lambda: workbook({}), {}, "is empty"),
        (lambda: workbook({"One": ROWS[:1]}), {}, "no rows"),
        (lambda: workbook({"One": ROWS}), {"sheet": "Once"}, "did you mean 'One'"),
        (lambda: workbook({"One": ROWS * 2 + [["x1", 1, 1]]}), {}, "also 'x1', in row 9"),
        (lambda: excel(FRAME)[:900], {}, "Cannot read"),
        (lambda: b"\xd0\xcf\x11\xe0 cut short", {}, "as a workbook"),
        (lambda: FRAME.to_parquet()[:900], {}, "as Parquet"),
        (lambda: zipped({"a.csv": TEXT, "b.csv": TEXT}), {}, "holds 'a.csv', 'b.csv'"),
    ],
)
def test_an_unusable_file_gets_its_cause(tmp_path, content, reading, message):
    with pytest.raises(InputError, match=message):
        load_content(tmp_path, content(), **reading)


@pytest.mark.parametrize("form", ["tsv", "gzip", "zip"])
def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch, form):
    monkeypatch.setattr("tenfold.tables.source.MOST_BYTES", len(TEXT) - 1)
    with pytest.raises(InputError, match="The limit is"):
        load_content(tmp_path, FORMATS[form]())


def test_durations_and_lists_in_parquet(tmp_path):
    frame = FRAME.assign(wait=pd.to_timedelta(FRAME["rooms"], "min"), tags=[["a"], []] * 20)
    X = load_content(tmp_path, frame.to_parquet()).X
    assert X["wait"].equals(60 * X["rooms"])
    assert {*X["tags"]} == {"['a']", "[]"}


def test_parquet_without_its_extra_says_what_to_install(tmp_path, monkeypatch):
    content = FRAME.to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"tenfold\[parquet\]"):
        load_content(tmp_path, content)


@pytest.fixture
def piped(tenfold, monkeypatch):
    def run(content, verb, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return tenfold(verb, "-", *options)

    return run


def test_standard_input_is_described_before_the_run(piped):
    code, output, error = piped(gzip.compress(TEXT), "evaluate", "--target", "label", "--json")
    assert (code, json.loads(output)["n_rows"]) == (0, 40)
    counts, towns = FRAME["label"].value_counts(), FRAME["town"].nunique()
    for line in (
        "Table       standard input (gzip, UTF-8 text, separated by commas)",
        "Task        classification of label",
        f"Classes     2: {', '.join(f'{label} ({n})' for label, n in counts.items())}",
        "Numbers     3 columns: size, rooms, is new",
        f"Categories  1 column: town ({towns})",
        "Missing     size (5)",
        "Left out    column 'id', which numbers the rows",
    ):
        assert line in error.splitlines()


def test_one_column_is_enough_for_a_statistic(piped):
    code, output, error = piped(b"x\n1\n2\n6\n", "bootstrap", "--column", "x", "--json")
    assert (code, '"value": 3.0' in output, "Task" in error) == (0, True, False)


def test_the_description_stays_short_and_cannot_drive_the_terminal(tmp_path, capsys):

    names = [f"\x1b[2J{'long ' * 20}{at}" for at in range(200)]
    columns = {name: RNG.integers(0, 9, 600) for name in names[:100]} | dict.fromkeys(names[100:])
    words = [f"w{row % 300}" for row in range(600)]
    frame = pd.DataFrame({**columns, "word": words, "label": np.arange(600) // 2})
    describe(load_content(tmp_path, frame.to_csv(index=False)), "classification")
    error = capsys.readouterr().err
    assert len(error) < 1200
    assert "\x1b" not in error
    assert "all but the 99 commonest categories of word" in error


def test_a_point_in_a_sheets_text_may_mark_thousands(tmp_path):
    content = excel(pd.DataFrame({"price": ["4.847", 816, "1.205"], "label": list("xyx")}))
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        load_content(tmp_path, content)
    assert load_content(tmp_path, content, decimal=",").X["price"].tolist() == [4847, 816, 1205]
