"""A column of ids as small whole numbers. Text is handled once a value, not once a row."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from turkorch.inference.answers import Codes, Mask
from turkorch.tables.values import column_text, trimmed

BLANK = -1

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Coded:
    codes: Codes  # by cell: an index into `names`, or BLANK
    names: pl.Series  # trimmed text; whole numbers in order of value, then the rest sorted
    origins: Places  # by name: a cell that holds it

    @property
    def filled(self) -> Mask:
        filled: Mask = self.codes != BLANK
        return filled

    def select(self, cells: Places) -> "Coded":
        """Some cells that are not blank, without the names that they do not use."""
        codes = self.codes[cells]
        used = np.zeros(len(self.names), dtype=bool)
        used[codes] = True
        if used.all():
            return Coded(codes, self.names, self.origins)
        return Coded(_renumbering(used)[codes], self.names.filter(used), self.origins[used])


def encode(cells: pl.Series) -> Coded:
    """The codes depend on the values only, not on their order or type."""
    tokens = _tokens(cells)
    holder = np.full(tokens.max() + 1, BLANK)
    holder[tokens] = np.arange(len(tokens))
    present = np.flatnonzero(holder != BLANK)
    texts = trimmed(column_text(cells.gather(holder[present])))
    values = (
        pl.DataFrame(
            {"token": present, "name": texts, "number": texts.cast(pl.Int64, strict=False)}
        )
        .drop_nulls("name")
        .sort("name")  # twice as fast as one sort by both
        .sort("number", nulls_last=True, maintain_order=True)
    )
    token, names = values["token"].to_numpy(), values["name"]
    new = names.ne_missing(names.shift()).to_numpy()  # trimming can make two values one
    code_of = np.full(len(holder), BLANK, dtype=np.int32)
    code_of[token] = _renumbering(new)
    return Coded(code_of[tokens], names.filter(new), holder[token[new]])


def _tokens(cells: pl.Series) -> Places:
    """Numbers from 0, equal where the cells are, and with few enough gaps to index an array."""
    if cells.dtype.is_integer():
        numbers = cells.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        if numbers.min() >= 0 and numbers.max() <= 4 * len(cells):
            return numbers
    if cells.dtype not in (pl.Categorical, pl.Enum):
        cells = column_text(cells).cast(pl.Categorical)
    return (cells.to_physical().cast(pl.Int64) + 1).fill_null(0).to_numpy()


def _renumbering(kept: Mask) -> Codes:
    return np.cumsum(kept, dtype=np.int32) - 1
