"""From a sheet of cells to a table: finding the header under any title rows."""

from collections.abc import Collection, Sequence
from statistics import median_high
from typing import NamedTuple

import polars as pl

from turkorch.errors import InputError
from turkorch.tables.table import Table, check_names, name_key

SAMPLE_ROWS = 100  # the header is looked for among this many

Row = Sequence[str | None]


class Header(NamedTuple):
    position: int
    matches: int  # how many of the expected names it holds


def extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return max((at for at, cell in enumerate(row, 1) if cell and cell.strip()), default=0)


def find_header(sample: Sequence[Row], expected: Collection[str]) -> Header:
    """The row with most expected names, or else the first that is as wide as the data."""
    wanted = {name_key(name) for name in expected}
    matches = [len(wanted & {name_key(cell) for cell in row if cell}) for row in sample]
    # One matching cell could be a value in the data; two are a header.
    if (most := max(matches, default=0)) >= 2:
        return Header(matches.index(most), most)
    widths = [width for row in sample if (width := extent(row))]
    usual = median_high(widths[len(widths) // 2 :] or [0])
    for position, row in enumerate(sample):
        if matches[position] or extent(row) >= usual:
            return Header(position, matches[position])
    return Header(0, 0)


def from_grid(source: str, grid: pl.DataFrame, header: int) -> Table:
    """The rows below the header. A column with no name is kept if it holds anything."""
    body = grid.slice(header + 1)
    rows = pl.int_range(header + 2, grid.height + 1, dtype=pl.UInt32, eager=True)
    written = dict(zip(grid.columns, grid.row(header), strict=True))
    names = {}
    for number, (column, cell) in enumerate(written.items(), 1):
        if name := (cell or "").strip():
            names[column] = name
        elif body[column].str.contains(r"\S").any():
            names[column] = f"column_{number}"
    if not names:
        raise InputError(f"{source} is empty.")
    check_names(source, list(names.values()))
    if len(names) > 1:
        # Files that were pasted together repeat their header, and may bring a byte-order mark.
        same = (pl.col(column).eq_missing(written[column]) for column in names)
        marked = pl.first().is_in([f"\ufeff{q}{grid[header, 0] or ''}{q}" for q in ("", '"')])
        keep = ~body.select(pl.all_horizontal(same) | marked.fill_null(False)).to_series()
        body, rows = body.filter(keep), rows.filter(keep)
    return Table(source, body.select(*names).rename(names), rows)
