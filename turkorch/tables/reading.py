"""Any supported file as a table."""

import io
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from turkorch.errors import InputError
from turkorch.tables.delimited import read_delimited
from turkorch.tables.files import read_bytes, read_text
from turkorch.tables.formulas import unguarded
from turkorch.tables.grid import SAMPLE_ROWS, find_header, from_grid
from turkorch.tables.table import Table, check_names
from turkorch.tables.values import column_text, parse_json, value_text


def read_table(path: Path, expected: Collection[str] = ()) -> Table:
    """Read a file by its extension. `expected` column names help to find the header."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        table = _read_workbook(path, expected)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        table = _read_json(path)
    elif suffix in (".parquet", ".pq"):
        table = _read_parquet(path)
    else:
        table = read_delimited(path, expected)
        table = replace(table, frame=unguarded(table.frame))
    if not table.frame.width:
        raise InputError(f"{path} is empty.")
    filled = table.frame.select(pl.when(pl.all() != "").then(pl.all()))
    return replace(table, frame=filled).without_empty_rows()


def from_frame(source: str, frame: pl.DataFrame) -> Table:
    check_names(source, frame.columns)
    return Table(source, frame, pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True))


def from_records(source: str, records: Iterable[tuple[int, object]]) -> Table:
    """A table of JSON objects, each given with its row number."""
    columns: dict[str, dict[int, str | None]] = {}
    rows: list[int] = []
    for row, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, row {row}: expected a JSON object, with named fields.")
        for name, value in record.items():
            columns.setdefault(name, {})[len(rows)] = value_text(value)
        rows.append(row)
    check_names(source, list(columns))
    try:
        frame = pl.DataFrame(
            pl.Series(name, list(map(cells.get, range(len(rows)))), pl.String)
            for name, cells in columns.items()
        )
    except UnicodeError as error:
        raise InputError(f"{source} holds half of a Unicode character: {error}.") from error
    return Table(source, frame, pl.Series(rows, dtype=pl.UInt32))


def _read_json(path: Path) -> Table:
    text = read_text(path)
    if re.match(r"\s*\[", text):
        return from_records(str(path), enumerate(parse_json(text, str(path)), 1))
    lines = enumerate(text.split("\n"), 1)
    return from_records(
        str(path),
        ((row, parse_json(line, f"{path}, row {row}")) for row, line in lines if line.strip()),
    )


def _read_parquet(path: Path) -> Table:
    try:
        table = from_frame(str(path), pl.read_parquet(io.BytesIO(read_bytes(path))))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from error
    return replace(table, frame=pl.DataFrame(list(map(column_text, table.frame))))


def _read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The first of the sheets whose header has most of the expected names."""
    import fastexcel

    try:
        book = fastexcel.read_excel(read_bytes(path))
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        ]
        grids = [sheet.to_polars() for sheet in sheets if sheet.height]
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a readable workbook: {reason}") from error
    if not grids:
        raise InputError(f"{path} is empty.")
    headers = [find_header(grid.head(SAMPLE_ROWS).rows(), expected) for grid in grids]
    grid, header = max(zip(grids, headers, strict=True), key=lambda sheet: sheet[1].matches)
    return from_grid(str(path), grid, header.position)
