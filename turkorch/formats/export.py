"""What every format is turned into, and the plain table that needs no turning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from turkorch.tables import Table
from turkorch.tables.table import name_key

# Of these, a column with the first name settles the matter; among the others the user chooses.
TASK_NAMES = ("task", "task_id", "item", "item_id", "question", "question_id", "id")
WORKER_NAMES = ("worker", "worker_id", "annotator", "annotator_id", "rater", "rater_id", "coder")
LABEL_NAMES = ("label", "answer", "response", "choice", "class", "category", "rating", "sentiment")


@dataclass(frozen=True)
class Export:
    """A table, and the columns that its format offers for each part of an answer."""

    format: str
    table: Table
    tasks: Sequence[str]
    workers: Sequence[str]
    labels: Sequence[str]
    inputs: Sequence[str] = ()  # what workers were shown; names the task where `tasks` is empty
    prefixes: Sequence[str] = ()  # of column names; users may leave them off
    rejected: pl.Series | None = None
    gold: Mapping[str, str] = field(default_factory=dict)  # by label column: its known answers
    rebuilt: bool = False  # the cells are no longer where the user's table has them


def plain_table(table: Table) -> Export:
    def named(names: Sequence[str]) -> list[str]:
        if usual := table.find(names[0]):
            return [usual]
        keys = set(map(name_key, names))
        return [column for column in table.frame.columns if name_key(column) in keys]

    tasks = named(TASK_NAMES)
    doubtful = len(tasks) > 1 or any(name_key(name) in ("id", "question") for name in tasks)
    if doubtful and table.frame.width > 3:
        # An `id` may only number the rows, and a `question` may be the same in all.
        tasks = [name for name in tasks if 1 < table.frame[name].n_unique() < len(table)]
    return Export("table", table, tasks, named(WORKER_NAMES), named(LABEL_NAMES))


def with_prefix(table: Table, prefix: str) -> list[str]:
    return [name for name in table.frame.columns if name_key(name).startswith(name_key(prefix))]


def has_value(table: Table, column: str, value: str) -> pl.Series:
    return table.cells(column).str.to_lowercase().eq_missing(value)
