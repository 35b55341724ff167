"""Labels as people type them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import polars as pl

from turkorch.errors import PROBLEMS_SHOWN, InputError, suggestion
from turkorch.tables.table import Table, listing


def label_key(label: str) -> str:
    """The same for `Not sure`, ` not  sure` and `NOT SURE`."""
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


def class_codes(cells: pl.Series, classes: Sequence[str]) -> pl.Series:
    """Each cell's index among the classes; null where it is blank, unknown or ambiguous."""
    exact = {name: code for code, name in enumerate(classes)}
    sharing = Counter(map(label_key, classes))
    loose = {key: code for name, code in exact.items() if sharing[key := label_key(name)] == 1}
    spellings = cells.drop_nulls().unique()
    codes = [exact.get(text, loose.get(label_key(text))) for text in spellings]
    return cells.replace_strict(
        spellings, pl.Series(codes, dtype=pl.Int32), default=None, return_dtype=pl.Int32
    )


def match_labels(table: Table, column: str, classes: Sequence[str]) -> pl.Series:
    """Each row's index among the classes, or null if blank. Any other label is an error."""
    cells = table.cells(column)
    codes = class_codes(cells, classes)
    wrong = (cells.is_not_null() & codes.is_null()).arg_true()
    problems = [
        f"{table.where(index)}: {cells[index][:80]!r} is not one of the labels "
        f"{listing(classes)}.{suggestion(cells[index][:80], classes)}"
        for index in wrong[: PROBLEMS_SHOWN - 1]
    ]
    if hidden := len(wrong) - len(problems):
        problems.append(f"{table.source}: {hidden:,} more rows have such labels.")
    if problems:
        raise InputError(*problems)
    return codes
