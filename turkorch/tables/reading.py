"""Any supported file as a table."""

import io
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from turkorch.errors import InputError
from turkorch.files import read_bytes
from turkorch.tables.delimited import read_delimited
from turkorch.tables.formulas import unguarded
from turkorch.tables.records import read_json
from turkorch.tables.table import Table, check_names
from turkorch.tables.values import column_text


def read_table(path: Path, expected: Collection[str] = ()) -> Table:
    """Read a file by its extension. `expected` column names help to find the header."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        from turkorch.tables.workbook import read_workbook  # loads fastexcel

        table = read_workbook(path, expected)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        table = read_json(path)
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


def _read_parquet(path: Path) -> Table:
    try:
        table = from_frame(str(path), pl.read_parquet(io.BytesIO(read_bytes(path))))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from error
    return replace(table, frame=pl.DataFrame(list(map(column_text, table.frame))))
