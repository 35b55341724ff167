"""A caller's pandas or Polars DataFrame in, and results in the same kind and types out."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from turkorch.errors import InputError
from turkorch.tables.reading import from_frame
from turkorch.tables.table import Table, check_names
from turkorch.tables.values import value_text, whole_characters


def is_pandas(data: object, kind: str = "DataFrame") -> bool:
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], kind))


class CallersFrame:
    """pandas is no dependency of ours: it is used only when the caller has passed its objects."""

    def __init__(self, source: str, frame: Any) -> None:
        self._pandas = sys.modules["pandas"] if is_pandas(frame) else None
        if self._pandas:
            levels = [name for name in frame.index.names if name is not None and name not in frame]
            frame = frame.reset_index(levels) if levels else frame
            check_names(source, [str(name) for name in frame.columns])
            self._columns = {str(name): column for name, column in frame.items()}
            with whole_characters(source):
                frame = pl.DataFrame({name: _from_pandas(c) for name, c in self._columns.items()})
        elif isinstance(frame, pl.DataFrame | pl.LazyFrame):
            frame = frame.lazy().collect()
            self._columns = frame.to_dict()
        else:
            raise InputError(
                f"Expected a pandas or Polars DataFrame or a path, not {type(frame).__name__}."
            )
        self.table: Table = from_frame(source, frame)

    def values(self, columns: Sequence[str], places: NDArray[np.intp]) -> Any:
        """The caller's own values at these places in the columns, taken end to end."""
        sources = [self._columns[name] for name in columns if name in self._columns]
        if len(sources) < len(columns):  # the column is one that we made
            return None
        if self._pandas:
            return self._pandas.concat(sources).iloc[places].reset_index(drop=True)
        frames = (column.to_frame("cells") for column in sources)
        return pl.concat(frames, how="vertical_relaxed").to_series().gather(places)

    def build(self, columns: dict[str, Any]) -> Any:
        if not self._pandas:
            return pl.DataFrame(columns)
        return self._pandas.DataFrame(
            {
                name: column.to_numpy() if isinstance(column, pl.Series) else column
                for name, column in columns.items()
            }
        )


def _from_pandas(column: Any) -> pl.Series:
    """Without needing pyarrow."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
        return pl.Series(column.to_numpy())
    try:
        codes, values = column.factorize()
    except TypeError:  # lists and dicts have no hash
        return pl.Series(map(value_text, column), dtype=pl.String)
    texts = [value if type(value) is str else value_text(value) for value in values.tolist()]
    # A missing value has the code -1.
    return pl.Series([*texts, None], dtype=pl.Categorical).gather(codes)
