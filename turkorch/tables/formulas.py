"""Keeping text in a CSV file from being run as a formula by a spreadsheet.

Such text gains a leading apostrophe, which the reader removes. Text that already has apostrophes
there gains one too, so that the round trip is exact.
"""

from collections.abc import Callable

import polars as pl

_RISKY = r"'*(?:\s*[=+@-]|[\t\r])"
_HARMLESS = r"^'*(?:[+-]+|[+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)$"


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    return _rewrite(frame, f"^{_RISKY}", lambda cells: "'" + cells)


def unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    return _rewrite(frame, f"^'{_RISKY}", lambda cells: cells.str.slice(1))


def _rewrite(
    frame: pl.DataFrame, pattern: str, change: Callable[[pl.Series], pl.Series]
) -> pl.DataFrame:
    def rewritten(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String or not (risky := cells.str.contains(pattern)).any():
            return cells
        return change(cells).zip_with(risky & ~cells.str.contains(_HARMLESS), cells)

    names = rewritten(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame({name: rewritten(cells) for name, cells in zip(names, frame, strict=True)})
