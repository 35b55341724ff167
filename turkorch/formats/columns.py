"""Which columns hold the task, the worker and the label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from turkorch.errors import InputError
from turkorch.formats.export import Export
from turkorch.tables import Table
from turkorch.tables.table import listing, name_key
from turkorch.tables.values import column_text, trimmed

NUMBER = "{n}"
KEY_SEPARATOR = "|"
ROWS_TO_SHARE_A_LABEL = 20  # in this many, columns that ask the same thing have a label in common


@dataclass(frozen=True)
class Columns:
    """Column names, or patterns with `{n}` where a row holds several answers."""

    task: tuple[str, ...] = ()
    worker: str | None = None
    label: str | None = None

    @classmethod
    def of(
        cls, task: str | Sequence[str] | None, worker: str | None, label: str | None
    ) -> "Columns":
        key = task if isinstance(task, list | tuple) else [] if task is None else [task]
        # pandas allows numbers as column names.
        worker, label = (None if name is None else str(name) for name in (worker, label))
        return cls(tuple(map(str, key)), worker, label)

    def names(self) -> list[str]:
        return [name for name in (*self.task, self.worker, self.label) if name]


@dataclass(frozen=True)
class Layout:
    """Each part has a column for every answer in a row. End to end, their cells are `places`."""

    columns: Columns
    numbers: list[int]  # empty where a row is one answer
    task: list[list[str]]  # for each column of the key
    worker: list[str]
    label: list[str]

    def key_parts(self, table: Table) -> dict[str, pl.Series]:
        """The key's cells by place, under names that do not clash with the output's."""
        names, parts = list(self.columns.task), list(map(table.stacked, self.task))
        if self.numbers and NUMBER not in "".join([*names, self.columns.worker or ""]):
            # Only its position in the row tells one task from another.
            names.append("n")
            parts.append(pl.Series(np.repeat(self.numbers, len(table))))
        named: dict[str, pl.Series] = {}
        for name, part in zip(names, parts, strict=True):
            name = name.replace(NUMBER, "").rstrip("_-. ")
            while name in (*named, "", "task", "label", "confidence", "answers"):
                name = f"key_{name}"
            named[name] = part
        return named


def choose_columns(export: Export, given: Columns) -> Layout:
    """Fill in what the user left open, and pair the numbered columns."""
    offered = {
        "task": given.task[:1] or export.tasks or export.inputs[:1],
        "worker": [given.worker] if given.worker else export.workers,
        "label": [given.label] if given.label else _questions(export, given.task),
    }
    if unclear := {role: names for role, names in offered.items() if len(names) != 1}:
        raise InputError(*(_ask(export, role, names) for role, names in unclear.items()))
    worker, label = offered["worker"][0], offered["label"][0]
    numbers = list(_numbered(export, label)) if NUMBER in label else []
    task = tuple(dict.fromkeys(given.task or export.tasks or _task_key(export, label, numbers)))
    columns = Columns(task, worker, label)
    if not numbers and any(NUMBER in name for name in columns.names()):
        raise InputError(f"{NUMBER} pairs columns, so --label needs it too.")
    resolved = [_resolve(export, name, numbers) for name in columns.names()]
    if len(set(map(tuple, resolved))) < len(resolved):
        raise InputError(f"One column is given two parts among {listing(columns.names())}.")
    return Layout(columns, numbers, resolved[:-2], resolved[-2], resolved[-1])


def task_ids(parts: Sequence[pl.Series]) -> pl.Series:
    """One id from the columns of a key, as in `left|right`; null where all are blank."""
    if len(parts) == 1:
        return parts[0]
    cells = [pl.lit(trimmed(column_text(part))) for part in parts]
    escaped = (cell.fill_null("").str.replace_all(r"[|\\]", r"\$0") for cell in cells)
    joined = pl.concat_str(escaped, separator=KEY_SEPARATOR)
    return pl.select(pl.when(pl.coalesce(cells).is_not_null()).then(joined)).to_series()


def bare_name(column: str) -> str:
    """`image` for `Input.image{n}`."""
    return re.sub(r"^[^.:]*[.:]|\.?\{n\}", "", column)


def _ask(export: Export, role: str, candidates: Sequence[str]) -> str:
    kind = "The candidates" if candidates else "Its columns"
    return (
        f"{export.table.source}: name the {role} column with --{role}. "
        f"{kind} are {listing(candidates or export.table.frame.columns)}."
    )


def _resolve(export: Export, name: str, numbers: Sequence[int]) -> list[str]:
    """The column that a name stands for in each slot."""
    table = export.table
    if NUMBER not in name:
        column = table.find(name, *(prefix + name for prefix in export.prefixes))
        return [column or table.require(name)] * max(len(numbers), 1)
    found = _numbered(export, name)
    if missing := [str(number) for number in numbers if number not in found]:
        raise InputError(
            f"{table.source}: the labels numbered {listing(missing)} have no column {name!r}. "
            f"There are {listing(found.values())}."
        )
    return [found[number] for number in numbers]


def _numbered(export: Export, pattern: str) -> dict[int, str]:
    """The columns that fit a pattern, by number."""
    for prefix in ("", *export.prefixes):
        if found := _fitting(export.table.frame.columns, prefix + pattern):
            return found
    raise InputError(
        f"{export.table.source} has no columns like {pattern!r}. "
        f"Its columns are {listing(export.table.frame.columns)}."
    )


def _fitting(columns: Sequence[str], pattern: str) -> dict[int, str]:
    # Spelled exactly first: `q1_{n}` must not take `q11` for `q1_1`.
    for spell in (str, name_key):
        shape = re.compile("([0-9]{1,9})".join(map(re.escape, spell(pattern).split(NUMBER))))
        found = {int(fit[1]): name for name in columns if (fit := shape.fullmatch(spell(name)))}
        if found:
            return dict(sorted(found.items()))
    return {}


def _families(columns: Sequence[str]) -> dict[str, dict[int, str]]:
    """Patterns that several columns fit, each with its columns by number."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for name in columns:
        for run in re.finditer("[0-9]{1,9}", name):
            families[name[: run.start()] + NUMBER + name[run.end() :]][int(run[0])] = name
    return {pattern: members for pattern, members in families.items() if len(members) > 1}


def _questions(export: Export, task: Sequence[str]) -> list[str]:
    """The label columns on offer. Numbered ones that go with numbered inputs count as one."""
    numbered = {name for family in _families(export.inputs).values() for name in family.values()}
    paired = _families(export.labels) if numbered else {}
    one_slot = any(_resolve(export, name, [])[0] in numbered for name in task if NUMBER not in name)
    if one_slot or any(_ask_different_things(export.table, each) for each in paired.values()):
        return [*export.labels, *paired]
    return [*(paired or export.labels)]


def _ask_different_things(table: Table, family: dict[int, str]) -> bool:
    """`q1` and `q2` beside `sentence1` and `sentence2` may be two questions on one pair."""
    said = pl.concat(table.cells(name).drop_nulls().unique() for name in family.values())
    return len(table) >= ROWS_TO_SHARE_A_LABEL and said.is_unique().all()


def _other_slots(export: Export, label: str) -> set[str]:
    """The inputs that go with the other answers in a row, where `label` is one of several."""
    column, others = _resolve(export, label, [])[0], set[str]()
    for answers in _families(export.labels).values():
        if column in answers.values():
            for inputs in _families(export.inputs).values():
                others |= {name for n, name in inputs.items() if answers.get(n) != column}
    return others


def _task_key(export: Export, label: str, numbers: Sequence[int]) -> list[str]:
    """The user's id if it is among the inputs, else one that tells all tasks apart, else all."""
    table, barred = export.table, set() if numbers else _other_slots(export, label)
    if numbers:
        families = _families(export.inputs)
        paired = {name: found for name, found in families.items() if set(numbers) <= set(found)}
        if not paired:
            raise InputError(_ask(export, "task", [*families] or export.inputs))
        inputs = {
            name: trimmed(table.stacked([paired[name][n] for n in numbers])) for name in paired
        }
    else:
        inputs = {name: table.cells(name) for name in export.inputs}
    shown = pl.DataFrame(inputs).unique()
    filled = shown.filter(pl.any_horizontal(pl.all().is_not_null()))
    for name in sorted((name for name in inputs if name not in barred), key=_id_first):
        own_id = _id_first(name) == 0 and filled[name].n_unique() > 1
        if not filled[name].has_nulls() and (own_id or filled[name].is_unique().all()):
            return [name]
    return list(inputs)


def _id_first(column: str) -> int:
    name = name_key(bare_name(column))
    return 0 if name in ("id", "taskid", "itemid") else 1 if name.endswith("id") else 2
