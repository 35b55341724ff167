"""Typed values as text, spelled the same whichever format they came from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from turkorch.errors import InputError

# Spaces, and what shows as nothing: zero-width space, byte-order mark and NUL.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\u200b\ufeff\0"


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column" if error.lineno > 1 else "column"
        raise InputError(f"{where}: not valid JSON. {error.msg}: {place} {error.colno}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{where}: the JSON nests too deeply, or a number is too long.") from error


@contextmanager
def whole_characters(source: str) -> Iterator[None]:
    """Around handing Python's text to Polars, which cannot hold a lone surrogate."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{source} holds half of a Unicode character: {error}.") from error


def value_text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float):
        # A column of whole numbers turns into floats as soon as one is missing.
        return None if value != value else str(int(value) if value.is_integer() else value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def trimmed(cells: pl.Series) -> pl.Series:
    """Without outer spaces, and null where nothing is left."""
    return cells.str.strip_chars(_PADDING).replace("", None)


def column_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, map(value_text, column.to_list()), pl.String)
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)
