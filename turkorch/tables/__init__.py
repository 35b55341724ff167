"""The one reader and writer of users' files."""

from turkorch.tables.labels import match_labels
from turkorch.tables.reading import read_table
from turkorch.tables.table import Table
from turkorch.tables.writing import write_table

__all__ = ["Table", "match_labels", "read_table", "write_table"]
