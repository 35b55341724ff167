"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from turkorch.errors import InputError
from turkorch.files import MAX_FILE_BYTES, read_text
from turkorch.tables.grid import SAMPLE_ROWS, extent, find_header, from_grid
from turkorch.tables.table import Table, check_size

SEPARATORS = ",\t;|"
SAMPLE_CHARACTERS = 2_000_000
BATCH_ROWS = 50_000

_DECLARED = re.compile(r'\A"?sep=([\t -!#-~])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


class Dialect(NamedTuple):
    score: tuple[float, ...]
    separator: str
    header: int
    width: int


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    content, dialect = _examine(path, expected)
    grid = _parse_regular(content, dialect)
    if grid is None:
        grid = _parse_irregular(path, content.decode(), dialect)
    return from_grid(str(path), grid, dialect.header)


def _examine(path: Path, expected: Collection[str]) -> tuple[bytes, Dialect]:
    """The content in UTF-8, without any `sep=`, and how it is laid out."""
    csv.field_size_limit(MAX_FILE_BYTES)
    text = read_text(path)
    declared = _DECLARED.match(text)
    text = text[declared.end() :] if declared else text
    if "\0" in text[:SAMPLE_CHARACTERS].partition("\n")[0]:
        raise InputError(
            f"{path} holds NUL bytes: it is not text, or is UTF-16 with no byte-order mark. "
            "Save it as CSV in UTF-8."
        )
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    dialects = (
        _try_separator(text[:SAMPLE_CHARACTERS], separator, expected)
        for separator in (declared[1] if declared else SEPARATORS)
    )
    dialect = max(dialects, key=lambda dialect: dialect.score)
    check_size(str(path), dialect.width, text.count("\n") or text.count("\r"))
    return text.encode(), dialect


def _try_separator(start: str, separator: str, expected: Collection[str]) -> Dialect:
    lines = io.StringIO(start, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    sample = list(islice(reader, SAMPLE_ROWS))
    header = find_header(sample, expected)
    names = sample[header.position]
    width = max(len(names), 1)
    below = [row for row in sample[header.position + 1 :] if extent(row)]
    fitting = sum(len(row) >= min(width, 2) and extent(row) <= width for row in below)
    plausible = header.matches > 0 or width > 1
    score = (header.matches, plausible, fitting / max(len(below), 1), -header.position, width)
    return Dialect(score, separator, header.position, width)


def _parse_regular(content: bytes, dialect: Dialect) -> pl.DataFrame | None:
    """Polars is many times faster than the csv module, but only well-formed text is safe in it."""
    edge = re.escape(dialect.separator)
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{edge}]*)'
    if b'"' in content or b"\r" in content:
        well_formed = rf"\A{cell}(?:(?:{edge}|\r?\n){cell})*\z"
        if not pl.Series([content]).cast(pl.String).str.contains(well_formed).item():
            return None
    # Polars takes the width from the first line, which must not be a title.
    ruler = dialect.separator.join("x" * dialect.width) + "\n" if dialect.header else ""
    try:
        grid = pl.read_csv(
            ruler.encode() + content,
            has_header=False,
            separator=dialect.separator,
            infer_schema=False,
        )
    except pl.exceptions.PolarsError:  # a row is too long
        return None
    return grid.slice(1 if ruler else 0) if grid.width == dialect.width else None


def _parse_irregular(path: Path, text: str, dialect: Dialect) -> pl.DataFrame:
    schema = {f"c{number}": pl.String for number in range(dialect.width)}
    rows = _checked_rows(path, text, dialect)
    batches = iter(lambda: list(islice(rows, BATCH_ROWS)), [])
    return pl.concat(pl.DataFrame(batch, schema, orient="row") for batch in batches)


def _checked_rows(path: Path, text: str, dialect: Dialect) -> Iterator[list[str]]:
    width = dialect.width
    for number, row in enumerate(_rows(path, text, dialect), 1):
        if len(row) > width and number > dialect.header and extent(row) > width:
            raise InputError(
                f"{path}, row {number}: {extent(row)} cells, but the header has {width}. "
                f"Put quotes around any cell that holds {dialect.separator!r}."
            )
        yield row[:width] + [""] * (width - len(row))


def _rows(path: Path, text: str, dialect: Dialect) -> Iterator[list[str]]:
    def lines() -> Iterator[str]:
        return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))

    # Programs often write TSV with no quoting. If each line is a whole row, a stray quote is text.
    if dialect.separator == "\t" and all(
        line.count("\t") == dialect.width - 1 or line.isspace()
        for line in islice(lines(), dialect.header, None)
    ):
        for line in lines():
            yield [_unquoted(cell) for cell in line.rstrip("\r\n").split("\t")]
        return
    done = 0
    try:
        for row in csv.reader(
            lines(), delimiter=dialect.separator, skipinitialspace=True, strict=True
        ):
            yield row
            done += 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {done + 1}: a quote is not closed, or text follows the closing quote. "
            'Inside a quoted cell, write " as "".'
        ) from error


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*+"', cell) else cell
