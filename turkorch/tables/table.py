"""A table of text cells that remembers where each row came from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from turkorch.errors import InputError, suggestion
from turkorch.tables.values import column_text, trimmed

MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 300_000_000
NAMES_SHOWN = 60


def name_key(name: str) -> str:
    """The same for `Worker ID`, `worker_id` and `WorkerId`."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def listing(names: Iterable[str]) -> str:
    quoted = [repr(name[:80]) for name in names]
    hidden = len(quoted) - NAMES_SHOWN
    return ", ".join(quoted[:NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def check_size(source: str, width: int, height: int = 0) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns. The limit is {MAX_COLUMNS:,}.")
    if width * height > MAX_CELLS:
        raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells.")


def check_names(source: str, names: Sequence[str]) -> None:
    check_size(source, len(names))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{source} has more than one column named {listing(repeated)}.")
    # Polars takes such a name for a pattern that selects other columns.
    if patterns := [name for name in names if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL)]:
        raise InputError(f"{source}: a column cannot be named {listing(patterns)}. Rename it.")


@dataclass(frozen=True)
class Table:
    source: str  # what to call it in a message
    frame: pl.DataFrame  # a file's cells as text, as written and null where empty; or a caller's
    rows: pl.Series  # each row's number, as a spreadsheet shows it

    def __len__(self) -> int:
        return self.frame.height

    def find(self, *names: str) -> str | None:
        """The column for the first of these names that has one, whatever its case and spacing."""
        columns = self.frame.columns
        for name in names:
            if name in columns:
                return name
            key = name_key(name)
            alike = [column for column in columns if name_key(column) == key]
            if len(alike) > 1:
                raise InputError(f"{self.source}: {name!r} could mean any of {listing(alike)}.")
            if alike:
                return alike[0]
        return None

    def require(self, *names: str) -> str:
        """As `find`, but a missing column is an error."""
        column = self.find(*names)
        if column is None:
            wanted = " or ".join(map(repr, dict.fromkeys(names)))
            raise InputError(
                f"{self.source} has no column {wanted}. Its columns are "
                f"{listing(self.frame.columns)}.{suggestion(names[0], self.frame.columns)}"
            )
        return column

    def cells(self, *names: str) -> pl.Series:
        """A required column, trimmed for use as ids or labels; null where blank."""
        return trimmed(column_text(self.frame[self.require(*names)]))

    def stacked(self, columns: Sequence[str]) -> pl.Series:
        """Columns end to end, untrimmed."""
        if len(columns) == 1:
            return self.frame[columns[0]]
        return pl.concat(column_text(self.frame[column]) for column in columns)

    def where(self, index: int) -> str:
        """The start of a message about one of the frame's rows."""
        return f"{self.source}, row {self.rows[index]}"

    def without_empty_rows(self) -> "Table":
        filled = pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)
        keep = self.frame.select(filled).to_series()
        return Table(self.source, self.frame.filter(keep), self.rows.filter(keep))
