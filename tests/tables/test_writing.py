import csv
import errno
import os
import zipfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turkorch.errors import InputError, TurkorchError
from turkorch.tables import read_table, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
PLAIN = ["-1", "+1", "-0.5", "-1e-3", "-", "01", "NA", "it's", "1234567890123456789", "{=A1}"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "json", "parquet"])
def test_ids_survive_the_round_trip(tmp_path, suffix):
    frame = pl.DataFrame({"id": [*FORMULAS, *PLAIN, "'=1", 'a\n"é"']}).with_columns(
        pl.lit("x").alias("=label"), pl.lit(None, pl.String).alias("none")
    )
    write_table(frame, tmp_path / f"new/out.{suffix}")
    assert read_table(tmp_path / f"new/out.{suffix}").frame.equals(frame)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("'=+-@ \t\r\n1a\",", min_size=1, max_size=5), min_size=1, max_size=5))
def test_any_text_survives_the_round_trip(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(pl.DataFrame({"id": ids, "n": 1}), path)
    assert read_table(path, ["id", "n"]).frame["id"].to_list() == ids


def test_text_is_no_formula_and_numbers_stay_as_they_are(tmp_path):
    frame = pl.DataFrame({"=id": FORMULAS + PLAIN})
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as lines:
        cells = [row[0] for row in csv.reader(lines)]
    assert cells == ["'=id", *(f"'{text}" for text in FORMULAS), *PLAIN]
    write_table(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [("write_bytes", errno.ENOSPC, "No space left"), ("replace", errno.EACCES, "close it")],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, step, code, message):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(Path, step, fail)
    with pytest.raises(TurkorchError, match=message):
        write_table(pl.DataFrame({"id": ["a"]}), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_what_cannot_be_written_is_refused(tmp_path):
    frame = pl.DataFrame({"id": ["a" * 40_000]})
    for name, message in {"": "folder", "out.pdf": "use .csv", "out.xlsx": "32,767"}.items():
        with pytest.raises(InputError, match=message):
            write_table(frame, tmp_path / name)
