"""Spreadsheets."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import fastexcel

from turkorch.errors import InputError
from turkorch.files import MAX_FILE_BYTES, read_bytes
from turkorch.tables.grid import SAMPLE_ROWS, find_header, from_grid
from turkorch.tables.table import Table, check_size, listing

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    """The visible sheet whose header has most of the expected names, or else the first."""
    content = read_bytes(path)
    try:
        if path.suffix.lower() != ".xls":
            _check_unpacked_size(path, content)
        book = fastexcel.read_excel(content)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        ]
        grids = {s.name: s.to_polars() for s in sheets if s.height and s.visible == "visible"}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a readable workbook: {reason}.") from error
    if not grids:
        raise InputError(f"{path} is empty.")
    headers = {
        name: find_header(grid.head(SAMPLE_ROWS).rows(), expected) for name, grid in grids.items()
    }
    most = max(header.matches for header in headers.values())
    best = [name for name, header in headers.items() if header.matches == most]
    if most and len(best) > 1:
        raise InputError(
            f"{path}: the sheets {listing(best)} all fit. Join them, or hide the rest."
        )
    return from_grid(str(path), grids[best[0]], headers[best[0]].position)


def _check_unpacked_size(path: Path, content: bytes) -> None:
    """A small file with one stray cell in the far corner would be loaded as billions of cells."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise InputError(
                f"{path} unpacks to more than the limit of {MAX_FILE_BYTES / 1e9:g} GB."
            )
        for name in archive.namelist():
            with archive.open(name) as member:
                last = _LAST_CELL.search(member.read(4096))
            if last:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(last[1][::-1]))
                check_size(
                    f"{path}, up to cell {(last[1] + last[2]).decode()},", width, int(last[2])
                )
