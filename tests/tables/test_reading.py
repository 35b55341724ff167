import csv
import io
import json

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from turkorch import files
from turkorch.errors import InputError
from turkorch.files import read_text
from turkorch.tables import match_labels, read_table

ROWS = [("01", "café, s'il vous plaît"), ("1", "NA"), ("NA", None)]
CLEAN = 'id,text\n01,"café, s\'il vous plaît"\n1,NA\nNA,\n'
SEMICOLONS = "id;text\n01;café, s'il vous plaît\n1;NA\nNA;\n"


def read(folder, content, name="tasks.csv", expected=("id", "text")):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "€a", "““", "title = 'Größe'\r\n", "a§¤¤é×÷±\x01" * 200])
def test_short_and_odd_text_is_decoded_exactly(tmp_path, text, encoding):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "f") == text


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text())
def test_valid_utf8_is_never_taken_for_anything_else(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(f"id{text}".encode())
    assert read_text(path) == f"id{text}"


@pytest.mark.parametrize("expected", [("id", "text"), ()])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n , \n"),
        CLEAN.replace("NA,\n", "NA\n"),
        CLEAN.replace('01,"', '01, "'),
        CLEAN.replace("\n1,", "\nid,text\n1,"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "My tasks\n\n" + CLEAN,
        "My tasks,\n,\n" + CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        "Tasks, second draft\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", "|"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, content, expected):
    table = read(tmp_path, content, expected=expected)
    assert table.frame.columns == ["id", "text"]
    assert table.frame.rows() == ROWS


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.text('a é,;\t|"\r\n', max_size=6), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, texts, separator, quoting):
    rows = [(str(number), text or None) for number, text in enumerate(texts)]
    content = io.StringIO()
    csv.writer(content, delimiter=separator, quoting=quoting).writerows([("id", "text"), *rows])
    assert read(tmp_path_factory.getbasetemp(), content.getvalue()).frame.rows() == rows


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    table = read(tmp_path, 'Title\n\nid,text\na,"two\nlines"\n\nb,x\n')
    assert table.rows.to_list() == [4, 6]
    assert table.where(1).endswith("tasks.csv, row 6")


def test_a_quote_inside_a_cell_is_text(tmp_path):
    assert read(tmp_path, 'id,text\n1,5" nail\n2,6" nail\n').frame["text"][1] == '6" nail'
    table = read(tmp_path, 'id\ttext\n1\t"Hi," she said\n2\t"open\n3\t"a ""b"""\n')
    assert table.frame["text"].to_list() == ['"Hi," she said', '"open', 'a "b"']


def test_a_lone_column_may_hold_commas(tmp_path):
    assert read(tmp_path, "text\na, b\nc, d\n").frame["text"].to_list() == ["a, b", "c, d"]


def test_a_value_that_looks_like_a_column_name_is_not_the_header(tmp_path):
    assert len(read(tmp_path, "key,kind\n1,image\n2,text\n3,image\n")) == 3


def test_a_column_without_a_name_is_kept(tmp_path):
    assert read(tmp_path, ",id,text\n0,a,b\n").frame.columns == ["column_1", "id", "text"]


def test_columns_are_found_whatever_their_case_and_spacing(tmp_path):
    table = read(tmp_path, " Worker ID ,TEXT\n w1 ,x\n  ,y\n")
    assert table.cells("worker_id").to_list() == ["w1", None]
    assert table.find("image") is None
    with pytest.raises(InputError, match=r"no column 'id'. Its columns are 'Worker ID', 'TEXT'"):
        table.require("id")
    with pytest.raises(InputError, match="could mean any of 'ID', 'Id'"):
        read(tmp_path, "ID,Id\n1,2\n").find("id")


def test_a_workbook_is_read_from_the_sheet_with_the_expected_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_row(0, 0, ["Notes", "about this file"])
        book.add_worksheet()
        sheet = book.add_worksheet()
        sheet.write(1, 1, "Title")
        for number, row in enumerate([("id", "text"), ("01", 2.5), (1, "NULL"), ("NA", True)], 3):
            sheet.write_row(number, 1, row)
    table = read_table(tmp_path / "t.xlsx", ["id", "text"])
    assert table.frame.rows() == [("01", "2.5"), ("1", "NULL"), ("NA", "true")]
    assert table.rows.to_list() == [5, 6, 7]


def test_a_workbook_that_is_unclear_or_vast_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        for name in ("May", "June"):
            book.add_worksheet(name).write_row(0, 0, ["id", "text"])
    with pytest.raises(InputError, match="sheets 'May', 'June' all fit"):
        read_table(tmp_path / "two.xlsx", ["id", "text"])
    with xlsxwriter.Workbook(tmp_path / "vast.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD20000", "stray")
    with pytest.raises(InputError, match="up to cell XFD20000, has more than the limit"):
        read_table(tmp_path / "vast.xlsx")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_json_lines_may_differ_in_types_and_fields(tmp_path, end):
    lines = ['{"id": "01"}', "", '{"id": 1.0}', '{"id": 9007199254740993, "late": true}']
    table = read(tmp_path, end.join(lines), "t.jsonl")
    assert table.frame.rows() == [("01", None), ("1", None), ("9007199254740993", "true")]
    assert table.rows.to_list() == [1, 3, 4]


def test_json_values_of_any_type_become_text(tmp_path):
    records = [{"id": "01", "x": 1.0}, {"id": 1, "x": True}, {"id": 10**25 + 1, "y": {"a": [1]}}]
    rows = [("01", "1", None), ("1", "true", None), (str(10**25 + 1), None, '{"a": [1]}')]
    table = read(tmp_path, "\n\n".join(map(json.dumps, records)), "t.jsonl")
    assert table.frame.rows() == rows
    assert table.rows.to_list() == [1, 3, 5]
    assert read(tmp_path, json.dumps(records, indent=2), "t.json").frame.rows() == rows


def test_parquet_values_become_text(tmp_path):
    frame = pl.DataFrame({"id": [1, 2], "x": [1.0, float("nan")], "y": [[1], None]})
    frame.write_parquet(tmp_path / "t[1].parquet")
    rows = read_table(tmp_path / "t[1].parquet").frame.rows()
    assert rows == [("1", "1", "[1]"), ("2", None, None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "\ufeff\n \n", "is empty"),
        ("t.csv", ",,\n,,\n", "is empty"),
        ("t.jsonl", "\n", "is empty"),
        ("t.json", "[]", "is empty"),
        ("t.csv", "id,text,text\n1,a,b\n", "more than one column named 'text'"),
        ("t.csv", 'id,text\n1,a\n2,"b\n3,c\n', "row 3: a quote is not closed"),
        ("t.csv", "id,*\n1,a\n", "cannot be named"),
        ("t.csv", 'id,text\n1,"a\n2,"b"\n', "row 2: a quote is not closed"),
        ("t.csv", "id,text\n1,a\n2,b,c\n", "row 3: 3 cells, but the header has 2"),
        ("t.csv", "id,text\n1,a,x\n2,b,c", "row 2: 3 cells"),
        ("t.csv", "id,text\n" + "1,a\n" * 500 + "2,b,,c", "row 502: 4 cells"),
        ("t.csv", CLEAN.encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        ("t.csv", b"\x81\x8d\x8f", "is not text"),
        ("t.csv", ",".join(map(str, range(17_000))), "limit is 16,384"),
        ("t.jsonl", '{"id": 1}\n{"id": \n', "row 2: not valid JSON"),
        ("t.jsonl", '{"id": 1}\n7\n', "row 2: expected a JSON object"),
        ("t.jsonl", '{"id": "\\ud83d"}\n', "half of a Unicode character"),
        ("t.json", "[" * 100_000, "nests too deeply"),
        ("t.jsonl", '{"id":' + "[" * 100_000 + "]" * 100_000 + "}", "nests too deeply"),
        ("t.xlsx", CLEAN, "not a readable workbook"),
        ("t.parquet", CLEAN, "not a readable Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, name)


def test_what_is_no_file_or_too_large_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "none.csv")
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GB"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="limit of 300,000,000 cells"):
        read(tmp_path, "id,text" + "," * 10_000 + "\n1" * 40_000)


def test_labels_match_whatever_their_case_and_spacing_unless_that_is_ambiguous(tmp_path):
    table = read(tmp_path, "id,label\n1, NOT  sure\n2,\n3,a\n4,A\n")
    assert match_labels(table, "label", ["A", "a", "Not sure"]).to_list() == [2, None, 1, 0]
    with pytest.raises(InputError, match="row 2: 'us' is not one of the labels 'US', 'Us'"):
        match_labels(read(tmp_path, "id,label\n1,us\n"), "label", ["US", "Us"])
