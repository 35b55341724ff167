"""A table to a file, in the format that its extension names."""

import io
from collections.abc import Callable
from pathlib import Path

import polars as pl

from turkorch.errors import InputError
from turkorch.files import replacing
from turkorch.tables.formulas import guarded

EXCEL_ROWS = 1_048_575  # below the header
EXCEL_CHARACTERS = 32_767


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Replace the file whole, or leave it as it was."""
    content = io.BytesIO()
    writer_for(path)(frame, content)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def writer_for(path: Path) -> Callable[[pl.DataFrame, io.BytesIO], object]:
    match path.suffix.lower():
        case ".csv" | ".txt" | "":
            return lambda frame, out: guarded(frame).write_csv(out)
        case ".tsv":
            return lambda frame, out: guarded(frame).write_csv(out, separator="\t")
        case ".jsonl" | ".ndjson":
            return pl.DataFrame.write_ndjson
        case ".json":
            return pl.DataFrame.write_json
        case ".parquet" | ".pq":
            return pl.DataFrame.write_parquet
        case ".xlsx":
            return _write_workbook
    raise InputError(f"Cannot write {path}: use .csv, .tsv, .xlsx, .jsonl, .json or .parquet.")


def _write_workbook(frame: pl.DataFrame, out: io.BytesIO) -> None:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    lengths = (cells.str.len_chars() for cells in frame if cells.dtype == pl.String)
    if frame.height > EXCEL_ROWS or any((each > EXCEL_CHARACTERS).any() for each in lengths):
        raise InputError(
            f"An xlsx file holds {EXCEL_ROWS:,} rows and {EXCEL_CHARACTERS:,} characters a cell. "
            "This table is larger: write .csv or .parquet."
        )
    with Workbook(out, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        # Left to itself, the library makes formulas and links of some strings.
        sheet.add_write_handler(str, type(sheet).write_string)
        for number, row in enumerate([frame.columns, *frame.iter_rows()]):
            sheet.write_row(number, 0, row)
