"""JSON Lines, and JSON arrays of objects."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from turkorch.errors import InputError
from turkorch.files import read_text
from turkorch.tables.table import Table, check_names, check_size
from turkorch.tables.values import parse_json, value_text, whole_characters

# Lines that may nest deeply or hold half of a character, neither of which Polars reports.
_DOUBTFUL = r"(?:[\[{][^\[{\n]*){50}|\\u[dD]"


def read_json(path: Path) -> Table:
    source, text = str(path), read_text(path)
    if re.match(r"\s*\[", text):
        return from_records(source, enumerate(parse_json(text, source), 1))
    split = pl.Series("line", [text]).str.split("\n" if "\n" in text else "\r")[0]
    lines = (
        split.to_frame("line").with_row_index("row", 1).filter(pl.col("line").str.contains(r"\S"))
    )
    if not lines["line"].str.contains(_DOUBTFUL).any():
        frame = _parse_flat(source, text.encode(), lines.height)
        if frame is not None:
            return Table(source, frame, lines["row"])
    return from_records(
        source, ((row, parse_json(line, f"{path}, row {row}")) for row, line in lines.iter_rows())
    )


def _parse_flat(source: str, content: bytes, height: int) -> pl.DataFrame | None:
    """Many times faster than the json module, which is left to place any fault."""
    with suppress(pl.exceptions.PolarsError):
        schema = pl.scan_ndjson(content, infer_schema_length=None).collect_schema()
        check_names(source, schema.names())
        check_size(source, len(schema), height)
        if not any(dtype.is_nested() for dtype in schema.dtypes()):
            frame = pl.read_ndjson(content, schema=dict.fromkeys(schema, pl.String))
            return frame if frame.height == height else None
    return None


def from_records(source: str, records: Iterable[tuple[int, object]]) -> Table:
    """A table of JSON objects, each given with its row number."""
    columns: dict[str, list[str | None]] = {}
    rows: list[int] = []
    for row, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}, row {row}: expected a JSON object, with named fields.")
        for name in record:
            if name not in columns:
                columns[name] = [None] * len(rows)
                check_size(source, len(columns), len(rows))
        for name, cells in columns.items():
            value = record.get(name)
            cells.append(value if type(value) is str else value_text(value))
        rows.append(row)
        check_size(source, len(columns), len(rows))
    check_names(source, list(columns))
    with whole_characters(source):
        frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Table(source, frame, pl.Series(rows, dtype=pl.UInt32))
